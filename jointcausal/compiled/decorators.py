"""The decorators that compile kernels, and where the compiled code is kept."""

import atexit
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
_PACKAGE = Path(__file__).parent.parent
_ALWAYS: dict[str, Any] = {"cache": True, "error_model": "numpy"}
_JIT: dict[str, Any] = {"nogil": True, "no_cfunc_wrapper": True}
_FEEDS_KERNELS = re.compile(rb"jointcausal\.compiled|numba|NamedTuple|IntEnum|Compiled code reads")


@cache
def _folder() -> str:
    """A folder for this version of the kernels.

    numba notices a change to a kernel's own file, but not to one that it calls. After an upgrade it would run
    old code, unless the folder changes.
    """
    sources = (path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
    digest = hashlib.sha256(b"".join(filter(_FEEDS_KERNELS.search, sources))).hexdigest()[:16]
    own, home = _PACKAGE / "__pycache__", os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for root in Path(os.environ.get("NUMBA_CACHE_DIR") or own), Path(home, "jointcausal"):
        folder = root / f"kernels-{digest}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        for outdated in set(own.glob("kernels-*")) - {folder} if root == own else ():
            shutil.rmtree(outdated, ignore_errors=True)
        return str(folder)
    # The cache holds pickles, so a lasting folder that other users could write to will not do.
    private = tempfile.mkdtemp(prefix="jointcausal-")
    atexit.register(shutil.rmtree, private, ignore_errors=True)
    return private


@contextmanager
def _own_cache() -> Iterator[None]:
    """numba reads this setting as it wraps a function, and never again."""
    config: Any = numba.config
    others, config.CACHE_DIR = config.CACHE_DIR, _folder()
    try:
        yield
    finally:
        config.CACHE_DIR = others


def _compiler(**options: Any) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        with _own_cache():
            return numba.njit(**_ALWAYS, **options, **_JIT)(function)

    return decorate


@cache
def callback(function: Callable[..., Any], signature: Any) -> Any:
    """A kernel that allocates nothing, with an `address` by which others can call it.

    numba optimises a kernel again for each level of callers above it, but not if they know only its address.
    """
    options: dict[str, Any] = {**_ALWAYS, "_nrt": False, "fastmath": _REORDERED}
    with _own_cache():
        return numba.cfunc(signature, **options)(function)


_REORDERED = {"reassoc", "contract"}  # lets sums vectorise

# These may not allocate. Without reference counting, passing arrays costs no atomic operations and compilation is
# about twice as quick.
lean = _compiler(_nrt=False)
lean_inline = _compiler(_nrt=False, forceinline=True)  # where a call would cost more than the work
summing = _compiler(_nrt=False, fastmath=_REORDERED)

# The same for kernels that only other kernels call. Calling one from Python crashes.
inner = _compiler(_nrt=False, no_cpython_wrapper=True)
inline = _compiler(_nrt=False, no_cpython_wrapper=True, forceinline=True)
reducing = _compiler(_nrt=False, no_cpython_wrapper=True, fastmath=_REORDERED)
elementwise = _compiler(_nrt=False, no_cpython_wrapper=True, forceinline=True, fastmath={"contract"})

allocating = _compiler(fastmath=_REORDERED)

# numba compiles a callee once for each constant or width of integer that it is given, unless that is cast.
as_int: Callable[[Any], int] = np.int64  # type: ignore[assignment]
