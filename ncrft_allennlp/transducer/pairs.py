"""Operands of a product that are rounded to bfloat16, which some CPUs multiply twice as fast.

A uint32 holds two such numbers, from places half of the product's depth apart. So an operand has half as
many columns on the left, or half as many rows on the right. Sums stay in float32.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic, overload

from ncrft_allennlp.transducer.compiled import CPU_FEATURES, inner, kernel
from ncrft_allennlp.transducer.simd import LANES, copy, emit_call, load, matrix, store

# sse4a marks AMD's CPUs. Intel's have the instruction too, but are not known to gain from it.
ARE_QUICKER = "+avx512bf16" in CPU_FEATURES and "+sse4a" in CPU_FEATURES
_WORDS = ir.VectorType(ir.IntType(32), LANES)


def emit_pair_products(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, term: ir.Value) -> ir.Value:
    """In each lane, `term` plus the products of the low halves and of the high halves."""
    pairs = [builder.bitcast(vector, _WORDS) for vector in (left, right)]
    return emit_call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", term.type, term, *pairs)


@intrinsic
def _pair(_: Any, low: Any, high: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        first, second = (
            builder.add(builder.bitcast(each, _WORDS), _WORDS([0x8000] * LANES)) for each in values
        )
        halves = builder.lshr(first, _WORDS([16] * LANES)), builder.and_(second, _WORDS([-0x10000] * LANES))
        return builder.bitcast(builder.or_(*halves), values[0].type)

    return low(low, high), emit


@inner
def _pair_up(target: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    """Where `high` is the shorter, zeros stand in."""
    for at in range(0, len(low), LANES):
        count = len(low) - at
        store(target, at, count, _pair(load(low, at, count), load(high, at, len(high) - at)))


def set_row(target: np.ndarray, source: np.ndarray) -> None:
    """In compiled code, fill a row of a left operand, be it of floats or of pairs."""
    raise TypeError("set_row is for compiled code")


@overload(set_row, jit_options={"_nrt": False})
def _(target, source):  # type: ignore[no-untyped-def]  # numba wants the lambda's very signature
    if target.dtype == types.float32:
        return lambda target, source: copy(target, source)
    return lambda target, source: _pair_up(target, source[: len(target)], source[len(target) :])


@kernel
def on_the_left(source: np.ndarray) -> np.ndarray:
    out = matrix(len(source), (source.shape[1] + 1) // 2).view(np.uint32)
    for row in range(len(out)):
        set_row(out[row], source[row])
    return out


@kernel
def on_the_right(source: np.ndarray) -> np.ndarray:
    rows, columns = source.shape
    # An odd number of cache lines to a row spreads a column over the whole cache.
    out = matrix((rows + 1) // 2, LANES * ((columns + LANES - 1) // LANES | 1)).view(np.uint32)
    for row in range(len(out)):
        other = row + len(out)
        _pair_up(out[row], source[row], source[other] if other < rows else source[row, :0])
    return out[:, :columns]
