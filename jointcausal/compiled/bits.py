"""Sets of rows as bits."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from jointcausal.arrays import Bools

Bits = NDArray[np.uint64]
_LANES = 8
_operation: Any = intrinsic  # callers do not pass the first argument, so the signatures must not be checked


def pack(masks: Bools) -> Bits:
    """One set for each row of `masks`, padded to a whole number of vectors."""
    vectors = -(-masks.shape[1] // (64 * _LANES))
    packed = np.zeros((len(masks), vectors * _LANES * 8), np.uint8)
    packed[:, : -(-masks.shape[1] // 8)] = np.packbits(masks, axis=1, bitorder="little")
    return packed.view(np.uint64)


@_operation
def overlap(_: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
    """The number of rows in both `left[i]` and `right[j]`.

    The vectors are spelled out because LLVM leaves loops this short scalar, at a fifth of the speed.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        vector = ir.VectorType(word, _LANES)
        starts = []
        for at in (0, 2):
            array = context.make_array(signature.args[at])(context, builder, arguments[at])
            words = builder.extract_value(array.shape, 1)
            first = builder.gep(array.data, [builder.mul(arguments[at + 1], words)])
            starts.append(builder.bitcast(first, vector.as_pointer()))

        def llvm(name: str, returns: Any, value: Any) -> Any:
            kind = ir.FunctionType(returns, [vector])
            function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{_LANES}i64")
            return builder.call(function, [value])

        total = cgutils.alloca_once_value(builder, ir.Constant(vector, None))
        with cgutils.for_range(builder, builder.udiv(words, word(_LANES))) as loop:
            both = builder.and_(*(builder.load(builder.gep(start, [loop.index]), align=8) for start in starts))
            builder.store(builder.add(builder.load(total), llvm("ctpop", vector, both)), total)
        return llvm("vector.reduce.add", word, builder.load(total))

    return types.int64(left, types.int64, right, types.int64), generate


@_operation
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest bit that is set in a 64-bit integer."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(word), generate


@_operation
def count_bits(_: Any, word: Any) -> Any:
    """How many bits of a 64-bit integer are set."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(word), generate
