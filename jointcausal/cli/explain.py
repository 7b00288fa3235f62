"""`jointcausal explain`."""

import codecs
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from jointcausal.errors import InputError


def explain(
    result: Annotated[Path, typer.Argument(help="A result saved by `discover --out RESULT.json`.")],
    a: Annotated[str, typer.Argument(help="One column.")],
    b: Annotated[str, typer.Argument(help="Another column.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")] = False,
    all_rules: Annotated[bool, typer.Option("--all-rules", help="List the method's own rules too.")] = False,
    effect: Annotated[
        bool, typer.Option("--effect", help="Say instead what to adjust for to estimate A's effect on B.")
    ] = False,
) -> None:
    """Say why two columns are adjacent or not, and why their edge is directed or not."""
    from jointcausal.result.export.stored import plain
    from jointcausal.result.result import load

    if effect and as_json:
        raise InputError("Give only one of --effect and --json.")
    if effect:
        print(load(result).adjustment(a, b))
        return
    explanation = load(result).explain(a, b, all_rules)
    is_utf8 = codecs.lookup(sys.stdout.encoding or "utf-8").name == "utf-8"  # as JSON must be
    print(json.dumps(plain(explanation.to_dict()), ensure_ascii=not is_utf8) if as_json else explanation)
