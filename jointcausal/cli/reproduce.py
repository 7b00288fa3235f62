"""`jointcausal reproduce`."""

import sys
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from jointcausal.cli.terminal import progress
from jointcausal.errors import InputError

reproduce = Typer(help="Run the experiment of one of the two papers.", no_args_is_help=True)


@reproduce.command()
def lucas(
    data: Annotated[Path | None, Option(help="A sample of LUCAS, in place of ours.", metavar="FILE")] = None,
    shuffles: Annotated[int, Option(help="Repeats of the 3-fold cross-validation.", min=1)] = 20,
    fresh: Annotated[int | None, Option(help="Average over N new samples.", metavar="N", min=2)] = None,
) -> None:
    """Table 1 of Sridhar and Getoor: PC against PC-PSL on the LUCAS network."""
    from jointcausal.experiments import lucas as experiment

    if data and fresh:
        raise InputError("--data and --fresh cannot be used together.")
    with progress() as stage:
        stage("running the methods")
        table = experiment.on_fresh_samples(fresh, shuffles) if fresh else experiment.reproduce(data, shuffles)
    print(experiment.as_text(table))


@reproduce.command()
def cn(
    full: Annotated[bool, Option("--full", help="The paper's whole grid. It takes hours.")] = False,
    variables: Annotated[list[int] | None, Option(help="In place of 100. Repeatable.")] = None,
    degree: Annotated[list[int] | None, Option(help="Average degree, in place of 4. Repeatable.")] = None,
    rows: Annotated[list[int] | None, Option(help="In place of 500. Repeatable.")] = None,
    graphs: Annotated[int | None, Option(help="Graphs a cell: 5, or 50 with --full.", min=1)] = None,
    out: Annotated[
        Path | None,
        Option(help="A folder for the runs, their means and the figure. A later call resumes from it."),
    ] = None,
    seed: Annotated[int, Option(help="Seed of the graphs and their data.", min=0)] = 0,
    jobs: Annotated[int, Option("--jobs", "--n-jobs", help="Processes; -1 for one a core.")] = -1,
    dask: Annotated[str | None, Option(help="A Dask scheduler to run on.", metavar="ADDRESS")] = None,
) -> None:
    """The experiment of Fucello and others: PC-Stable, Triangle, Connected Neighbors and FGES.

    By default, the five cells of the paper's Figures 2 and 3. With --full, --out defaults to cn-results.
    """
    from jointcausal.api import arguments
    from jointcausal.experiments import cn as experiment
    from jointcausal.experiments import cn_summary

    arguments.threads(jobs)
    graphs = graphs or (experiment.GRAPHS if full else experiment.SLICE_GRAPHS)
    if full or variables or degree or rows:
        usual = (experiment.VARIABLES, experiment.DEGREES, experiment.ROWS) if full else ([100], [4], [500])
        trials = experiment.grid(variables or usual[0], degree or usual[1], rows or usual[2], graphs, seed)
    else:
        trials = experiment.main_figures(graphs, seed)
    out = out or (Path("cn-results") if full else None)
    with progress() as stage, ExitStack() as stack:
        if dask:
            _connect(dask, stack)
        runs = experiment.reproduce(trials, out / "runs" if out else None, jobs, stage)
    if out:
        cn_summary.means(runs).to_csv(out / "means.csv", index=False)
        if find_spec("matplotlib"):
            cn_summary.figure(runs).savefig(out / "figure.png", dpi=80)
        else:
            print("For the figure, install matplotlib and run this again.", file=sys.stderr)
    print(cn_summary.as_text(runs))


def _connect(address: str, stack: ExitStack) -> None:
    if not find_spec("distributed"):
        raise InputError("--dask needs the extra of that name: pip install 'jointcausal[dask]'.")
    from distributed import Client
    from joblib import parallel_config

    try:
        stack.enter_context(Client(address, timeout=10))
    except ValueError as error:
        raise InputError(f"--dask takes an address such as tcp://host:8786, not {address!r}.") from error
    stack.enter_context(parallel_config(backend="dask"))
