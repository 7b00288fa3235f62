"""`jointcausal learn`."""

from pathlib import Path
from typing import Annotated

import typer

from jointcausal.cli.terminal import progress
from jointcausal.errors import InputError


def learn(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="TABLE DAG [TABLE DAG]...",
            help="Each table, then a file of its true cause, effect pairs.",
        ),
    ],
    method: Annotated[str, typer.Option(help="cn-psl or pc-psl.")] = "cn-psl",
    rules: Annotated[Path | None, typer.Option(help="A rule file, in place of the method's own.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write the rules to this .psl file instead of printing.")] = None,
) -> None:
    """Learn the weights of a method's rules from tables whose graphs are known."""
    from jointcausal.api.training import learn_weights
    from jointcausal.result.export.writing import check_destination, write_whole

    if len(files) % 2:
        raise InputError(f"Files come in pairs, a table and then its DAG; {files[-1]} has no partner.")
    if out is not None:
        check_destination(out, [".psl"])
    with progress() as stage:
        text = learn_weights(zip(files[::2], files[1::2], strict=True), method, rules=rules, progress=stage)
    if out is None:
        print(text, end="")
    else:
        write_whole(out, text)
