"""`jointcausal rules`."""

from typing import Annotated

import typer

from jointcausal.errors import InputError, suggestion
from jointcausal.reasoning.predicates import OBSERVED, Builtin, inferred_by, rule_file
from jointcausal.shipped import shipped


def rules(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help="joint (the default), cn-psl, pc-psl, or an example."),
    ] = None,
    method: Annotated[str | None, typer.Option(help="The same as NAME.")] = None,
    examples: Annotated[bool, typer.Option("--examples", help="List the example rule files.")] = False,
) -> None:
    """Print a method's rules and the predicates they may use, as a rule file to copy and edit."""
    files = {path.stem: path for path in sorted(shipped("rules/examples").glob("*.psl"))}
    if sum([name is not None, method is not None, examples]) > 1:
        raise InputError("Give only one of NAME, --method and --examples.")
    name = name or method or "joint"
    if examples:
        for stem, path in files.items():
            title = path.read_text(encoding="utf-8").splitlines()[0].lstrip("# ")
            print(f"{stem:<{max(map(len, files))}}  {title}")
    elif name in files:
        print(files[name].read_text(encoding="utf-8"), end="")
    elif name in OBSERVED:
        print(f"# Method {name}. Pass an edited copy with --rules, or further rules with --extra-rules.\n#")
        print(_listing("Inferred", inferred_by(name)))
        print(_listing("Observed, and 0 where not listed", OBSERVED[name]))
        print("# Any other predicate comes from your own facts. A constant is a column name in quotes.\n")
        print(shipped(rule_file(name)).read_text(encoding="utf-8"), end="")
    else:
        choices = [*OBSERVED, *files]
        raise InputError(
            f"There are no rules for {name!r}. Choose from {', '.join(choices)}.{suggestion(name, choices)}"
        )


def _listing(title: str, predicates: dict[str, Builtin]) -> str:
    lines = (f"#   {f'{name}({builtin.arguments})':<24} {builtin.meaning}" for name, builtin in predicates.items())
    return "\n".join([f"# {title}:", *lines, "#"])
