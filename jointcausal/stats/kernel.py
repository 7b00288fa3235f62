"""Decorators for inner loops that allocate nothing.

Without reference counting, passing arrays costs no atomic operations and compilation is about twice as quick.
"""

from typing import Any

from numba import njit

_LEAN: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": False}
_HIDDEN: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}

lean = njit(**_LEAN)
lean_inline = njit(**_LEAN, forceinline=True)  # where a call would cost more than the work

# The same for kernels that only other kernels call. Calling one from Python crashes.
inner = njit(**_LEAN, **_HIDDEN)
inline = njit(**_LEAN, **_HIDDEN, forceinline=True)
