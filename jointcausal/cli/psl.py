"""`jointcausal psl`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jointcausal.cli.terminal import progress
from jointcausal.errors import InputError

if TYPE_CHECKING:
    from jointcausal.psl import Inference
    from jointcausal.psl.config import Job

_LEARNT = "learned.psl"


def psl(
    config: Annotated[Path, typer.Argument(metavar="CONFIG.json", help="A configuration of PSL 2.4.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help=f"Write PREDICATE.txt files, and {_LEARNT}, here instead of printing."),
    ] = None,
    solver: Annotated[str, typer.Option(help="admm or osqp.")] = "admm",
) -> None:
    """Run any PSL program: learn its weights if it has data for that, and infer its targets."""
    from jointcausal.psl import SOLVERS
    from jointcausal.psl.config import Job

    if solver not in SOLVERS:
        raise InputError(f"--solver must be {' or '.join(SOLVERS)}, not {solver!r}")
    job = Job(config)
    if out is not None:
        _prepare(out, job)
    if job.learns:
        with progress() as stage:
            stage("learning weights")
            rules = job.learn()
        _emit(out, _LEARNT, rules)
    if job.infers:
        with progress() as stage:
            stage("inferring")
            inference = job.infer(solver)
        for name, atoms in inference.atoms.items():
            if len(atoms):
                _emit(out, _file_name(name), _lines(inference, name, as_table=out is not None))
        print(
            f"{len(inference.program):,} potentials, {inference.solution.iterations:,} iterations, "
            f"objective {inference.objective:.8g}",
            file=sys.stderr,
        )
        for name, evaluation, scores in job.evaluate(inference):
            shown = ", ".join(f"{metric} {value:.6f}" for metric, value in scores.items())
            print(f"{evaluation.name} of {name}: {shown}", file=sys.stderr)


def _file_name(predicate: str) -> str:
    return f"{predicate.upper()}.txt"


def _prepare(out: Path, job: "Job") -> None:
    """Before any work, make the folder, and see that no result would replace an input."""
    names = [_file_name(declared.name) for declared in job.declarations if declared.has("targets", "infer")]
    for path in (out / name for name in names * job.infers + [_LEARNT] * job.learns):
        if path.exists() and any(os.path.isfile(file) and path.samefile(file) for file in job.inputs):
            raise InputError(f"{path} is an input, and a result would replace it. Choose another --out.")
    out.mkdir(parents=True, exist_ok=True)


def _lines(inference: "Inference", name: str, as_table: bool) -> str:
    from jointcausal.psl.tokens import quote

    *columns, values = (column.tolist() for _, column in inference[name].round(8).items())
    rows = zip(zip(*columns, strict=True), values, strict=True)
    if as_table:
        return "".join("\t".join(arguments) + f"\t{value}\n" for arguments, value in rows)
    return "".join(f"{name.upper()}({', '.join(map(quote, arguments))}) = {value}\n" for arguments, value in rows)


def _emit(out: Path | None, name: str, text: str) -> None:
    from jointcausal.result.export.writing import write_whole

    if out is None:
        print(text, end="")
    else:
        write_whole(out / name, text)
