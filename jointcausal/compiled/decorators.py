"""The decorators that compile kernels."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.ccallback import CFunc
from numba.core.compiler import Compiler
from numba.core.sigutils import normalize_signature

from jointcausal.compiled.cache import cache_for
from jointcausal.compiled.pipeline import Brief, ForLinking

Function = TypeVar("Function", bound=Callable[..., Any])
_ALWAYS: dict[str, Any] = {"error_model": "numpy"}
_JIT: dict[str, Any] = {"nogil": True, "no_cfunc_wrapper": True, "pipeline_class": Brief}


def _compiler(**options: Any) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        kernel: Any = numba.njit(**_ALWAYS, **_JIT | options)(function)
        if options.get("pipeline_class") is not ForLinking:
            kernel._cache = cache_for(function)
        return kernel

    return decorate


@cache
def callback(function: Callable[..., Any], *references: Any) -> Any:
    """A kernel that allocates nothing, with an `address` by which others can call it.

    It takes these types of references and then three integers, and returns a float.

    numba optimises a kernel again for each level of callers above it, but not if they know only its address.
    """
    options: dict[str, Any] = {**_ALWAYS, "_nrt": False, "fastmath": _REORDERED}
    signature = numba.float64(*references, *[numba.int64] * 3)
    kernel: Any = CFunc(function, normalize_signature(signature), {}, options, Brief)
    kernel._cache = cache_for(function)
    kernel.compile()
    return kernel


_REORDERED = {"reassoc", "contract"}  # lets sums vectorise

# These may not allocate. Without reference counting, passing arrays costs no atomic operations and compilation is
# about twice as quick.
lean = _compiler(_nrt=False)
lean_inline = _compiler(_nrt=False, forceinline=True)  # where a call would cost more than the work
summing = _compiler(_nrt=False, fastmath=_REORDERED)

# The same for kernels that only other kernels call. Calling one from Python crashes.
_INNER = {"_nrt": False, "no_cpython_wrapper": True, "pipeline_class": ForLinking}
inner = _compiler(**_INNER)
inline = _compiler(**_INNER, forceinline=True)
reducing = _compiler(**_INNER, fastmath=_REORDERED)
elementwise = _compiler(**_INNER, forceinline=True, fastmath={"contract"})

allocating = _compiler(fastmath=_REORDERED, pipeline_class=Compiler)

# numba compiles a callee once for each constant or width of integer that it is given, unless that is cast.
as_int: Callable[[Any], int] = np.int64  # type: ignore[assignment]
