"""What the commands say on standard error: errors, warnings and progress."""

import io
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.text import Text

from jointcausal.errors import InputError


def print_in_any_encoding() -> None:
    """Write what the output's encoding lacks as an escape."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@contextmanager
def plain_messages() -> Iterator[None]:
    """Show warnings and faults in the input as sentences, without source lines or tracebacks."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: print(f"warning: {message}", file=sys.stderr)  # type: ignore[assignment]
        try:
            yield
        except (InputError, OSError) as error:
            sys.exit(f"error: {error}")
        except MemoryError:
            sys.exit("error: out of memory. Try fewer columns or rules with fewer variables.")


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yield a function that names the current stage on a terminal. Says so if kernels need compiling."""
    from jointcausal.compiled.notice import on_first_compilation

    notice = partial(print, "compiling for this machine; later runs skip this", file=sys.stderr, flush=True)
    console = Console(stderr=True)
    spinner = "line" if console.options.ascii_only else "dots"
    with on_first_compilation(notice), console.status("starting", spinner=spinner) as status:
        yield lambda stage: status.update(Text(stage))
