"""All that touches numba's internals."""
