"""A set of jumps as one value: for each of the 8 directions, the squares that it starts from.

That is a vector of eight int64, so following every arc out of a set of squares takes a few SIMD
instructions. LLVM splits the vector on processors whose registers are narrower.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol

from llvmlite import ir
from numba.core import types
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin, models, register_model

from solver.jit.instructions import INT64, call, instruction

_VECTOR = ir.VectorType(INT64, 8)
_INT32 = ir.IntType(32)


class Arcs(Protocol):
    def __and__(self, other: "Arcs") -> "Arcs": ...
    def __or__(self, other: "Arcs") -> "Arcs": ...
    def __invert__(self) -> "Arcs": ...


class _ArcsType(types.Type):  # type: ignore[misc]
    pass


_ARCS = _ArcsType("Arcs")
register_model(_ArcsType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, 8)(lanes))


def _define_operator(function: Any, operands: int, emit: Any) -> None:
    """Gives compiled code one of Python's operators on arcs."""
    kinds = (_ARCS,) * operands

    @templates.infer_global(function)
    class Typing(templates.ConcreteTemplate):  # type: ignore[misc]
        cases = (_ARCS(*kinds),)

    lower_builtin(function, *kinds)(lambda _, builder, __, values: emit(builder, *values))


_define_operator(operator.and_, 2, ir.IRBuilder.and_)
_define_operator(operator.iand, 2, ir.IRBuilder.and_)
_define_operator(operator.or_, 2, ir.IRBuilder.or_)
_define_operator(operator.ior, 2, ir.IRBuilder.or_)
_define_operator(operator.invert, 1, lambda builder, arcs: builder.xor(arcs, _VECTOR([-1] * 8)))


def _address(context: Any, builder: Any, kind: Any, field: Any) -> Any:
    data = context.make_array(kind)(context, builder, field).data
    return builder.bitcast(data, _VECTOR.as_pointer())


def _load(_: Any, field: Any) -> Any:
    def emit(context: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, field, values[0]), align=8)

    return _ARCS(field), emit


def _store(_: Any, field: Any, arcs: Any) -> Any:
    def emit(context: Any, builder: Any, __: Any, values: Any) -> None:
        builder.store(values[1], _address(context, builder, field, values[0]), align=8)

    return types.void(field, arcs), emit


# To and from a record's field of eight int64.
load: Callable[[Any], Arcs] = intrinsic(_load)
store: Callable[[Any, Arcs], None] = intrinsic(_store)


def _leaving(builder: Any, squares: Any) -> Any:
    return _shuffle(builder, builder.insert_element(_VECTOR(None), squares, _INT32(0)), [0] * 8)


def _single(builder: Any, direction: Any, square: Any) -> Any:
    lane = builder.icmp_unsigned("==", _leaving(builder, direction), _VECTOR(list(range(8))))
    return builder.select(lane, _leaving(builder, builder.shl(INT64(1), square)), _VECTOR(None))


def _tails(builder: Any, arcs: Any) -> Any:
    return call(builder, "llvm.vector.reduce.or.v8i64", INT64, arcs)


def _lone_tails(builder: Any, arcs: Any) -> Any:
    once = twice = INT64(0)
    for direction in range(8):
        squares = builder.extract_element(arcs, _INT32(direction))
        once, twice = builder.or_(once, squares), builder.or_(twice, builder.and_(once, squares))
    return builder.xor(once, twice)


def _siblings(builder: Any, arcs: Any) -> Any:
    others = _VECTOR(None)
    for bit in 1, 2, 4:
        beside = _shuffle(builder, arcs, [direction ^ bit for direction in range(8)])
        arcs, others = builder.or_(arcs, beside), builder.or_(others, beside)
    return others


def _size(builder: Any, arcs: Any) -> Any:
    sizes = call(builder, "llvm.ctpop.v8i64", _VECTOR, arcs)
    return call(builder, "llvm.vector.reduce.add.v8i64", INT64, sizes)


def _directions(builder: Any, arcs: Any) -> Any:
    used = builder.icmp_unsigned("!=", arcs, _VECTOR(None))
    return builder.zext(builder.bitcast(used, ir.IntType(8)), INT64)


# Every jump from these squares, even off the board: for use as a mask.
leaving: Callable[[int], Arcs] = instruction(_ARCS, types.int64)(_leaving)
# The one arc in this direction from this square.
single: Callable[[int, int], Arcs] = instruction(_ARCS, types.int64, types.int64)(_single)
# The squares that the arcs start from.
tails: Callable[[Arcs], int] = instruction(types.int64, _ARCS)(_tails)
# The squares that exactly one of the arcs starts from.
lone_tails: Callable[[Arcs], int] = instruction(types.int64, _ARCS)(_lone_tails)
# The jumps that start where another of the arcs does, even off the board: for use as a mask.
siblings: Callable[[Arcs], Arcs] = instruction(_ARCS, _ARCS)(_siblings)
size: Callable[[Arcs], int] = instruction(types.int64, _ARCS)(_size)
# One bit for each direction that has an arc.
directions: Callable[[Arcs], int] = instruction(types.int64, _ARCS)(_directions)

# Rotating a direction's squares by its offset carries each jump's start to where it lands.
rotate_left: Callable[[Arcs, Arcs], Arcs] = instruction(_ARCS, _ARCS, _ARCS)(
    lambda builder, arcs, places: call(builder, "llvm.fshl.v8i64", _VECTOR, arcs, arcs, places)
)
rotate_right: Callable[[Arcs, Arcs], Arcs] = instruction(_ARCS, _ARCS, _ARCS)(
    lambda builder, arcs, places: call(builder, "llvm.fshr.v8i64", _VECTOR, arcs, arcs, places)
)
opposite_directions: Callable[[Arcs], Arcs] = instruction(_ARCS, _ARCS)(
    lambda builder, arcs: _shuffle(builder, arcs, [7 - direction for direction in range(8)])
)
