"""Decorators for the inner loops."""

from numba import njit

# For kernels that allocate nothing. Without reference counting, passing a tuple of arrays costs no atomic
# operations, and compilation is about twice as quick.
lean = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)

# The same for kernels that only other kernels call, which need no Python entry point.
inner = njit(
    cache=True, nogil=True, error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True
)
