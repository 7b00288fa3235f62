"""Random numbers for kernels, from a state that the caller owns."""

import numpy as np
from numpy.typing import NDArray

from jointcausal.compiled.decorators import inline


@inline
def uniform(state: NDArray[np.uint64]) -> float:
    """Strictly between 0 and 1, by Steele, Lea and Flood's SplitMix64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    mixed = (state[0] ^ state[0] >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return (np.float64((mixed ^ mixed >> np.uint64(31)) >> np.uint64(12)) + 0.5) / 2.0**52
