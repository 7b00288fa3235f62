"""Arithmetic that LLVM can do on many rows at once, which it cannot with the C library's exp and log."""

import math

import numpy as np

from jointcausal.arrays import Floats, Singles
from jointcausal.compiled.decorators import elementwise, reducing

LANES = 64  # rows come in multiples of this, so that no loop has a remainder
_LOG_2, _ROOT_HALF = math.log(2), int(np.float64(0.5**0.5).view(np.int64))
_EXP = tuple(1 / math.factorial(power) for power in range(9, -1, -1))
_LOG = tuple(2 / power for power in range(17, 0, -2))


def aligned(count: int, length: int) -> Singles:
    """Zeros whose rows start on cache lines, if their length is a multiple of 16."""
    room = np.zeros(count * length + 16, np.float32)
    return room[-room.ctypes.data // 4 % 16 :][: count * length].reshape(count, length)


@elementwise
def exp(x: float) -> float:
    """To 11 digits. It is level beyond ±300."""
    x = min(max(x, -300.0), 300.0)
    twos = np.floor(x * (1 / _LOG_2) + 0.5)
    r, c = x - twos * _LOG_2, _EXP
    series = ((((((((c[0] * r + c[1]) * r + c[2]) * r + c[3]) * r + c[4]) * r + c[5]) * r + c[6]) * r + c[7]) * r) + 1
    return (series * r + 1) * np.int64(np.int64(np.int32(twos)) + 1023 << 52).view(np.float64)


@elementwise
def log(x: float) -> float:
    """Of a positive number, to 15 digits."""
    bits = np.float64(x).view(np.int64)
    twos = bits - _ROOT_HALF >> 52
    rest = np.int64(bits - (twos << 52)).view(np.float64)
    s, c = (rest - 1) / (rest + 1), _LOG
    q = s * s
    series = (((((((c[0] * q + c[1]) * q + c[2]) * q + c[3]) * q + c[4]) * q + c[5]) * q + c[6]) * q + c[7]) * q + c[8]
    return np.int32(twos) * _LOG_2 + s * series


@reducing
def dot(left: Singles, right: Singles, count: int) -> float:
    """Of the first `count` entries."""
    total = np.float32(0)
    for at in range(count):
        total += left[at] * right[at]
    return np.float64(total)


@reducing
def multiply(left: Singles, right: Singles, out: Singles, count: int) -> None:
    for at in range(count):
        out[at] = left[at] * right[at]


@reducing
def add_multiple(amount: float, source: Singles, out: Singles, count: int) -> None:
    factor = np.float32(amount)
    for at in range(count):
        out[at] += factor * source[at]


@reducing
def fill(out: Singles, value: float, count: int) -> None:
    for at in range(count):
        out[at] = value


@reducing
def dots(left: Singles, rights: Singles, first: int, end: int, count: int, out: Floats) -> None:
    """With each of the rows `first:end`, into the same places of `out`. Four at a time, to load `left` less often."""
    while first + 1 < end:
        a, b, c, d = rights[first], rights[first + 1], rights[min(first + 2, end - 1)], rights[min(first + 3, end - 1)]
        with_a = with_b = with_c = with_d = np.float32(0)
        for at in range(count):
            with_a += left[at] * a[at]
            with_b += left[at] * b[at]
            with_c += left[at] * c[at]
            with_d += left[at] * d[at]
        out[first], out[first + 1], out[min(first + 2, end - 1)], out[min(first + 3, end - 1)] = (
            with_a,
            with_b,
            with_c,
            with_d,
        )
        first += 4
    if first < end:
        out[first] = dot(left, rights[first], count)
