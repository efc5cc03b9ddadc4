"""A vector type for kernels: several lanes that every operator treats at once.

LLVM lowers it to whatever the CPU has, from AVX-512 down to scalar code. A scalar operand takes
the vector's element type. Indices count elements of a C-contiguous array, as if it were flat.

Each intrinsic is called in a kernel without its first argument. It is given the others' types,
and its `emit` writes the LLVM code for their `values`.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from mcsim.kernels.jit import helper

LANES = 16
"""Blocks of studies come in multiples of this, on every CPU."""

_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()
REGISTER_LANES = 16 if "+avx512f" in _FEATURES else 8
"""The lanes of 32 bits in one register, for kernels whose results do not depend on the width."""


def odd_vectors(studies: float) -> int:
    """The most studies, up to these, that fill an odd number of vectors; at least one vector.

    Rows whose length is an even number of vectors crowd into fewer of the cache's sets.
    """
    vectors = max(1, int(studies) // LANES)
    return LANES * (vectors if vectors % 2 else vectors - 1)


class Vector(types.Type):
    def __init__(self, element: Any, lanes: int) -> None:
        self.element = element
        self.lanes = lanes
        super().__init__(f"{element}x{lanes}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _broadcast(context: Any, builder: Any, value: Any, source: Any, vector: Vector) -> Any:
    if isinstance(source, Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), None)
    scalar = context.cast(builder, value, source, vector.element)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), vector.lanes)(None))


def _call_llvm(builder: Any, name: str, *operands: Any) -> Any:
    vector = operands[0].type
    signature = ir.FunctionType(vector, [vector] * len(operands))
    full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, signature, full_name)
    return builder.call(function, operands)


def _vector_among(*operands: Any) -> Any:
    return next((operand for operand in operands if isinstance(operand, Vector)), None)


def _define_operator(function: Any, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    def result_type(left, right):  # type: ignore[no-untyped-def]
        vector = _vector_among(left, right)
        return Vector(types.boolean, vector.lanes) if vector and gives_mask else vector

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _vector_among(*signature.args)
        pairs = zip(values, signature.args, strict=True)
        operands = [_broadcast(context, builder, *pair, vector) for pair in pairs]
        return emit(builder, vector.element, *operands)

    type_callable(function)(lambda context: result_type)
    for operands in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, *operands)(lower)


def _instruction(signed: str, unsigned: str, real: str = "") -> Callable[..., Any]:
    def emit(builder: Any, element: Any, left: Any, right: Any) -> Any:
        if isinstance(element, types.Float):
            return getattr(builder, real)(left, right)
        return getattr(builder, signed if getattr(element, "signed", 0) else unsigned)(left, right)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, element: Any, left: Any, right: Any) -> Any:
        if isinstance(element, types.Float):
            return builder.fcmp_ordered(symbol, left, right)
        compare = builder.icmp_signed if element.signed else builder.icmp_unsigned
        return compare(symbol, left, right)

    return emit


for _name, _instructions in {
    "add": ("add", "add", "fadd"),
    "sub": ("sub", "sub", "fsub"),
    "mul": ("mul", "mul", "fmul"),
    "truediv": ("", "", "fdiv"),
    "and": ("and_", "and_"),
    "or": ("or_", "or_"),
    "xor": ("xor", "xor"),
    "lshift": ("shl", "shl"),
    "rshift": ("ashr", "lshr"),
}.items():
    for _form in (f"__{_name}__", f"__i{_name}__"):
        _define_operator(getattr(operator, _form), _instruction(*_instructions))
for _name, _symbol in {"gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define_operator(getattr(operator, _name), _comparison(_symbol), gives_mask=True)


def pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any, lanes: int) -> Any:
    """For code generators: the address of the vector that starts at an element."""
    data = context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(Vector(array_type.dtype, lanes))
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The vector of so many lanes that starts at an index. Bounds are not checked."""
    if not isinstance(lanes, types.IntegerLiteral) or array.layout != "C":
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = pointer(context, builder, array, values[0], values[1], lanes.literal_value)
        return builder.load(address, align=1)

    return Vector(array.dtype, lanes.literal_value)(array, types.intp, lanes), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    if array.dtype != vector.element or array.layout != "C":
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = pointer(context, builder, array, values[0], values[1], vector.lanes)
        builder.store(values[2], address, align=1)

    return types.none(array, types.intp, vector), emit


@intrinsic
def add_to(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Add a vector to the elements that start at an index."""
    if array.dtype != vector.element or array.layout != "C":
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = pointer(context, builder, array, values[0], values[1], vector.lanes)
        add = builder.fadd if isinstance(vector.element, types.Float) else builder.add
        builder.store(add(builder.load(address, align=1), values[2]), address, align=1)

    return types.none(array, types.intp, vector), emit


@intrinsic(prefer_literal=True)
def full(typing: Any, value: Any, lanes: Any) -> Any:
    """A vector with the same value in every lane."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(types.unliteral(value), lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _broadcast(context, builder, values[0], value, vector)

    return vector(value, lanes), emit


@intrinsic
def convert(typing: Any, vector: Any, dtype: Any) -> Any:
    """The same values as another type. Real numbers stay real."""
    source = vector.element
    target = dtype.dtype
    result = Vector(target, vector.lanes)
    if isinstance(source, types.Float):
        instruction = "fpext" if target.bitwidth > source.bitwidth else "fptrunc"
    elif isinstance(target, types.Float):
        instruction = "sitofp" if source.signed else "uitofp"
    else:
        widen = "sext" if source.signed else "zext"
        instruction = widen if target.bitwidth > source.bitwidth else "trunc"

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(values[0], context.get_value_type(result))

    return result(vector, dtype), emit


@intrinsic
def view(typing: Any, vector: Any, dtype: Any) -> Any:
    """The same bits as another type."""
    result = Vector(dtype.dtype, vector.lanes * vector.element.bitwidth // dtype.dtype.bitwidth)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return result(vector, dtype), emit


@intrinsic
def is_double(typing: Any, vector: Any) -> Any:
    """Whether it holds float64. That is known when compiling, so a branch on it costs nothing."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.get_constant(types.boolean, vector.element == types.float64)

    return types.boolean(vector), emit


@intrinsic
def halves(typing: Any, vector: Any) -> Any:
    lanes = vector.lanes // 2
    result = types.UniTuple(Vector(vector.element, lanes), 2)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        picks = (range(first, first + lanes) for first in (0, lanes))
        parts = [_shuffle(builder, values[0], values[0], pick) for pick in picks]
        return context.make_tuple(builder, result, parts)

    return result(vector), emit


def _shuffle(builder: Any, first: Any, second: Any, picks: Iterable[int]) -> Any:
    indices = list(picks)
    return builder.shuffle_vector(
        first, second, ir.VectorType(ir.IntType(32), len(indices))(indices)
    )


@intrinsic
def load_rows(typing: Any, table: Any, rows: Any, first: Any) -> Any:
    """The four columns of table[rows[first + lane]], as four vectors.

    Each row is one load, and shuffles then transpose them. That is several times as quick as four
    gathers.
    """
    result = types.UniTuple(Vector(table.dtype, LANES), 4)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        numbers = context.make_array(rows)(context, builder, values[1]).data
        loaded = []
        for lane in range(LANES):
            row = builder.load(builder.gep(numbers, [builder.add(values[2], values[2].type(lane))]))
            start = builder.shl(builder.zext(row, values[2].type), values[2].type(2))
            address = pointer(context, builder, table, values[0], start, 4)
            loaded.append(builder.load(address, align=4))

        def joined(parts: list[Any]) -> Any:
            low, high = (_shuffle(builder, parts[i], parts[i + 1], range(8)) for i in (0, 2))
            return _shuffle(builder, low, high, range(16))

        def mixed(first: Any, second: Any, pattern: tuple[int, ...]) -> Any:
            return _shuffle(builder, first, second, (4 * q + i for q in range(4) for i in pattern))

        # Each quarter of these four vectors is a 4 × 4 block, transposed in two steps.
        a, b, c, d = (joined(loaded[start::4]) for start in range(4))
        columns = []
        for interleaved in ((0, 16, 1, 17), (2, 18, 3, 19)):
            upper = mixed(a, b, interleaved)
            lower = mixed(c, d, interleaved)
            columns.append(mixed(upper, lower, (0, 1, 16, 17)))
            columns.append(mixed(upper, lower, (2, 3, 18, 19)))
        return context.make_tuple(builder, result, columns)

    return result(table, rows, types.intp), emit


@intrinsic
def lane_bits(typing: Any, mask: Any) -> Any:
    """A comparison's outcome as a number, with one bit for each lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def sum_lanes(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        add = builder.fadd if isinstance(vector.element, types.Float) else builder.add
        parts = [builder.extract_element(values[0], ir.IntType(32)(i)) for i in range(vector.lanes)]
        while len(parts) > 1:
            half = len(parts) // 2
            parts = list(map(add, parts[:half], parts[half:], strict=True))
        return parts[0]

    return vector.element(vector), emit


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    vector = _vector_among(chosen, otherwise)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _broadcast(context, builder, values[1], chosen, vector)
        second = _broadcast(context, builder, values[2], otherwise, vector)
        return builder.select(values[0], first, second)

    return vector(mask, chosen, otherwise), emit


@intrinsic
def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    vector = _vector_among(left, right, addend)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        operands = [_broadcast(context, builder, *pair, vector) for pair in pairs]
        return _call_llvm(builder, "fmuladd", *operands)

    return vector(left, right, addend), emit


def _unary(name: str) -> Any:
    def typed(typing: Any, vector: Any) -> Any:
        return vector(vector), lambda context, builder, _, args: _call_llvm(builder, name, *args)

    typed.__name__ = name
    return intrinsic(typed)


sqrt = _unary("sqrt")
count_bits = _unary("ctpop")


@intrinsic
def _align_stack(typing: Any) -> Any:
    """Unless one slot demands it, LLVM spills registers across cache lines and pages."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        slot = cgutils.alloca_once(builder, ir.IntType(8))
        slot.align = 64
        builder.asm(ir.FunctionType(ir.VoidType(), [slot.type]), "", "r", [slot], side_effect=True)

    return types.none(), emit


@helper
def aligned(size: int, dtype: Any) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    _align_stack()
    spare = np.empty(size + LANES, dtype)
    start = (-np.intp(spare.ctypes.data) & 63) // spare.itemsize
    return spare[start : start + size]
