"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import gc

import typer

from jointcausal.cli.discover import discover
from jointcausal.cli.explain import explain
from jointcausal.cli.learn import learn
from jointcausal.cli.psl import psl
from jointcausal.cli.reproduce import reproduce
from jointcausal.cli.rules import rules
from jointcausal.cli.terminal import plain_messages, print_in_any_encoding

app = typer.Typer(
    help="Learn a causal graph from a table.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(discover)
app.command()(explain)
app.command()(rules)
app.add_typer(reproduce, name="reproduce")
app.command()(learn)
app.command()(psl)


@app.callback()
def _root() -> None:
    """Learn a causal graph from a table."""


def main() -> None:
    # Collections during the imports and at exit find next to nothing, and took a third of a short command.
    gc.set_threshold(100_000)
    print_in_any_encoding()
    try:
        with plain_messages():
            app(prog_name="jointcausal")
    finally:
        gc.freeze()
