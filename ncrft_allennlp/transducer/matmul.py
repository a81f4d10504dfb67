"""The matrix product inside the compiled loops.

An LSTM step multiplies a few rows by one matrix. BLAS repacks that matrix on each call, and the order of
its sums depends on the number of rows. This product reads the matrix in place and always sums in one
order, so a row's result does not depend on its batch.
"""

from itertools import chain
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from ncrft_allennlp.transducer.compiled import CPU_FEATURES, inner, kernel
from ncrft_allennlp.transducer.pairs import emit_pair_products
from ncrft_allennlp.transducer.simd import (
    LANES,
    copy,
    emit_broadcast,
    emit_load,
    emit_multiply_add,
    emit_store,
    matrix,
)

# Six rows of this many sums fill the vector registers.
_WIDE = 4 * LANES if "+avx512f" in CPU_FEATURES else LANES
_LONG = 4 * _WIDE
# A block of the right-hand matrix stays in the first-level cache while these rows pass over it.
_BLOCK_DEPTH, _BLOCK_ROWS = 128, 192


@intrinsic(prefer_literal=True)
def _tile(_: Any, rows: Any, lanes: Any, out: Any, left: Any, right: Any, row: Any, column: Any) -> Any:
    """Add to the `rows` x `lanes` tile of `out` at (row, column), keeping its sums in registers."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        def address(argument: int, *indices: ir.Value) -> ir.Value:
            kind = signature.args[argument]
            array = context.make_array(kind)(context, builder, values[argument])
            return cgutils.get_item_pointer(context, builder, kind, array, indices)

        width, first_row, first_column = lanes.literal_value, values[5], values[6]
        shape = context.make_array(right)(context, builder, values[4]).shape
        depth, columns = cgutils.unpack_tuple(builder, shape)
        count = builder.sub(columns, first_column) if width == LANES else columns.type(LANES)
        tile_rows = [builder.add(first_row, first_row.type(offset)) for offset in range(rows.literal_value)]
        starts = [builder.add(first_column, first_column.type(offset)) for offset in range(0, width, LANES)]
        targets = [[address(2, index, start) for start in starts] for index in tile_rows]
        sums = [
            [cgutils.alloca_once_value(builder, emit_load(builder, at, count)) for at in line]
            for line in targets
        ]
        multiply_add = emit_multiply_add if right.dtype == types.float32 else emit_pair_products
        with cgutils.for_range(builder, depth) as loop:
            weights = [emit_load(builder, address(4, loop.index, start), count) for start in starts]
            for index, totals in zip(tile_rows, sums):
                factor = emit_broadcast(builder, builder.load(address(3, index, loop.index)))
                for weight, total in zip(weights, totals):
                    builder.store(multiply_add(builder, factor, weight, builder.load(total)), total)
        for target, total in zip(chain(*targets), chain(*sums)):
            emit_store(builder, target, count, builder.load(total))

    return types.void(rows, lanes, out, left, right, types.intp, types.intp), emit


def _column_strip(lanes: int) -> Any:
    def strip(out: np.ndarray, left: np.ndarray, right: np.ndarray, column: int) -> None:
        row = 0
        while row + 6 <= len(out):
            _tile(6, lanes, out, left, right, row, column)
            row += 6
        if row + 4 <= len(out):
            _tile(4, lanes, out, left, right, row, column)
            row += 4
        if row + 2 <= len(out):
            _tile(2, lanes, out, left, right, row, column)
            row += 2
        if row < len(out):
            _tile(1, lanes, out, left, right, row, column)

    # Cached code is linked by name, so two widths with one name could be taken for each other.
    strip.__qualname__ += f"_{lanes}"
    return inner(strip)


_wide_strip, _narrow_strip = _column_strip(_WIDE), _column_strip(LANES)


@intrinsic
def _any_layout(_: Any, array: Any) -> Any:
    """One array type for every caller, so that the strips are compiled once."""
    kind = types.Array(array.dtype, 2, "A")
    return kind(kind), lambda context, builder, signature, values: values[0]


@inner
def add_product(out: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """`out += left @ right` for floats or `pairs`, which must be adjacent in a row of `out` or `right`."""
    out, left, right = _any_layout(out), _any_layout(left), _any_layout(right)
    depth, columns = right.shape
    wide_columns, first_column = columns - columns % _WIDE, 0
    if len(out) == 1:
        # One row's time goes into reading the matrix, which is quickest in long runs.
        while first_column + _LONG <= columns:
            _tile(1, _LONG, out, left, right, 0, first_column)
            first_column += _LONG
    for start in range(0, depth, _BLOCK_DEPTH):
        weights = right[start : start + _BLOCK_DEPTH]
        for row in range(0, len(out), _BLOCK_ROWS):
            sums = out[row : row + _BLOCK_ROWS]
            factors = left[row : row + _BLOCK_ROWS, start : start + _BLOCK_DEPTH]
            for column in range(first_column, wide_columns, _WIDE):
                _wide_strip(sums, factors, weights, column)
            for column in range(wide_columns, columns, LANES):
                _narrow_strip(sums, factors, weights, column)


@kernel
def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    out = matrix(len(left), right.shape[1])
    out[:] = 0
    add_product(out, left, right)
    return out


@kernel
def affine(inputs: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """`inputs @ weight + bias`."""
    out = matrix(len(inputs), len(bias))
    for start in range(0, len(inputs), 48):
        block = out[start : start + 48]
        for row in range(len(block)):
            copy(block[row], bias)
        add_product(block, inputs[start : start + 48], weight)
    return out


@kernel
def transpose(source: np.ndarray) -> np.ndarray:
    """A transposed copy whose rows each start on a cache line."""
    rows, columns = source.shape
    out = matrix(columns, rows + -rows % LANES).view(source.dtype)
    for start in range(0, rows, LANES):
        block = source[start : start + LANES]
        for column in range(columns):
            target = out[column, start:]
            for row in range(len(block)):
                target[row] = block[row, column]
    return out[:, :rows]
