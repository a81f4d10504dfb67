"""A vector of float32 lanes for numba, which LLVM maps to the CPU's own registers.

LLVM vectorises neither `exp` nor loops as short as an LSTM's rows by itself.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

from ncrft_allennlp.transducer.compiled import allocating, inner

LANES = 16
_INT32 = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)


class _Vector(types.Type):
    pass


_VECTOR = _Vector("float32_lanes")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def emit_call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def emit_broadcast(builder: ir.IRBuilder, scalar: ir.Value) -> ir.Value:
    empty = ir.VectorType(scalar.type, LANES)(ir.Undefined)
    first = builder.insert_element(empty, scalar, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT32, LANES)(None))


def emit_multiply_add(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, term: ir.Value) -> ir.Value:
    return emit_call(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, left, right, term)


def _emit_mask(builder: ir.IRBuilder, count: ir.Value) -> ir.Value:
    positions = ir.VectorType(_INT32, LANES)(list(range(LANES)))
    return builder.icmp_signed("<", positions, emit_broadcast(builder, builder.trunc(count, _INT32)))


def emit_load(builder: ir.IRBuilder, address: ir.Value, count: ir.Value) -> ir.Value:
    """Read `min(count, LANES)` floats; the other lanes are zero."""
    address = builder.bitcast(address, _FLOATS.as_pointer())
    result = cgutils.alloca_once(builder, _FLOATS)
    with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as (whole, part):
        with whole:
            builder.store(builder.load(address, align=4), result)
        with part:
            arguments = address, _INT32(4), _emit_mask(builder, count), _FLOATS(None)
            builder.store(emit_call(builder, f"llvm.masked.load.v{LANES}f32.p0", _FLOATS, *arguments), result)
    return builder.load(result)


def emit_store(builder: ir.IRBuilder, address: ir.Value, count: ir.Value, value: ir.Value) -> None:
    """Write the first `min(count, LANES)` lanes."""
    address = builder.bitcast(address, _FLOATS.as_pointer())
    with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as (whole, part):
        with whole:
            builder.store(value, address, align=4)
        with part:
            arguments = value, address, _INT32(4), _emit_mask(builder, count)
            emit_call(builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), *arguments)


def _address(context: Any, builder: ir.IRBuilder, kind: Any, row: ir.Value, start: ir.Value) -> ir.Value:
    return builder.gep(context.make_array(kind)(context, builder, row).data, [start])


@intrinsic
def load(_: Any, row: Any, start: Any, count: Any) -> Any:
    """The lanes `row[start : start + count]`. The row's floats must be adjacent in memory."""

    def emit(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        return emit_load(builder, _address(context, builder, row, *values[:2]), values[2])

    return _VECTOR(row, types.intp, types.intp), emit


@intrinsic
def store(_: Any, row: Any, start: Any, count: Any, vector: Any) -> Any:
    """Write lanes to `row[start : start + count]`."""

    def emit(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> None:
        emit_store(builder, _address(context, builder, row, *values[:2]), *values[2:])

    return types.void(row, types.intp, types.intp, _VECTOR), emit


def _define(operation: Callable, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
            operands = [v if v.type == _FLOATS else emit_broadcast(builder, v) for v in values]
            return getattr(builder, instruction)(*operands)

        return _VECTOR(*(kind if kind == _VECTOR else types.float32 for kind in (left, right))), emit

    @overload(operation, inline="always")
    def _(left, right):  # type: ignore[no-untyped-def]  # numba wants the lambda's very signature
        return (lambda left, right: apply(left, right)) if _VECTOR in (left, right) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        return builder.select(builder.fcmp_ordered("<", *values), values[1], values[0])

    return _VECTOR(_VECTOR, _VECTOR), emit


@intrinsic
def equal(_: Any, left: Any, right: Any) -> Any:
    """One in the lanes that are equal, and zero in the others."""

    def emit(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        return builder.uitofp(builder.fcmp_ordered("==", *values), _FLOATS)

    return _VECTOR(_VECTOR, _VECTOR), emit


@intrinsic
def exp(_: Any, vector: Any) -> Any:
    """e^x as 2^n * e^r, with a Taylor series for the small remainder r. NaN stays NaN."""

    def emit(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        def constant(value: float) -> ir.Value:
            return _FLOATS([value] * LANES)

        x = values[0]
        for beyond, limit in (("<", constant(-60.0)), (">", constant(60.0))):
            x = builder.select(builder.fcmp_ordered(beyond, x, limit), limit, x)
        # Adding 1.5 * 2^23 rounds to a whole number n, and leaves n + 127 in the lowest bits.
        rounder = constant(1.5 * 2**23 + 127)
        rounded = emit_multiply_add(builder, x, constant(1 / math.log(2)), rounder)
        remainder = emit_multiply_add(builder, builder.fsub(rounded, rounder), constant(-math.log(2)), x)
        series = constant(1 / math.factorial(6))
        for power in reversed(range(6)):
            series = emit_multiply_add(builder, series, remainder, constant(1 / math.factorial(power)))
        integers = ir.VectorType(_INT32, LANES)
        power_of_two = builder.shl(builder.bitcast(rounded, integers), integers([23] * LANES))
        return builder.fmul(series, builder.bitcast(power_of_two, _FLOATS))

    return _VECTOR(_VECTOR), emit


@allocating
def matrix(rows: int, columns: int) -> np.ndarray:
    """An uninitialised float32 matrix that starts on a cache line."""
    memory = np.empty(rows * columns + LANES, np.float32)
    start = -(np.int64(memory.ctypes.data) // 4) % LANES
    return memory[start : start + rows * columns].reshape(rows, columns)


@inner
def sigmoid(vector: Any) -> Any:
    return 1.0 / (1.0 + exp(0.0 - vector))


@inner
def tanh(vector: Any) -> Any:
    return 2.0 / (1.0 + exp(-2.0 * vector)) - 1.0


@inner
def copy(target: np.ndarray, source: np.ndarray) -> None:
    for start in range(0, len(source), LANES):
        count = len(source) - start
        store(target, start, count, load(source, start, count))


@inner
def add(target: np.ndarray, source: np.ndarray) -> None:
    for start in range(0, len(source), LANES):
        count = len(source) - start
        store(target, start, count, load(target, start, count) + load(source, start, count))


@inner
def log_sum_exp(row: np.ndarray, scratch: np.ndarray) -> float:
    top = row[0]
    for value in row:
        top = max(top, value)
    for start in range(0, len(row), LANES):
        count = len(row) - start
        store(scratch, start, count, exp(load(row, start, count) - top))
    total = np.float32(0)
    for index in range(len(row)):
        total += scratch[index]
    return top + np.log(total)
