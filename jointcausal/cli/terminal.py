"""What the commands say on standard error: errors, warnings and progress."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from jointcausal.errors import InputError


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
    from numba.core import event

    class CompileNotice(event.Listener):
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                self.said = True
                print("compiling for this machine; later runs skip this", file=sys.stderr, flush=True)

        def on_end(self, _: object) -> None:
            pass

    with (
        event.install_listener("numba:compile", CompileNotice()),
        Console(stderr=True).status("starting") as status,
    ):
        yield lambda stage: status.update(Text(stage))
