"""Single machine instructions, and the clock, for compiled code. None of these runs in Python."""

import time
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

INT64 = ir.IntType(64)


def instruction(result: Any, *parameters: Any) -> Callable[[Any], Callable[..., Any]]:
    """Turns `emit(builder, *values)`, which writes LLVM code, into a function for kernels."""

    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
        typed = result(*parameters), lambda _, builder, __, values: emit(builder, *values)
        # Numba reads the number of arguments from the typing function's own signature.
        typers = (
            lambda _: typed,
            lambda _, a: typed,
            lambda _, a, b: typed,
            lambda _, a, b, c: typed,
        )
        defined: Callable[..., Any] = intrinsic(typers[len(parameters)])
        return defined

    return define


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _first(builder: Any, cells: Any) -> Any:
    return builder.cttz(cells, cgutils.false_bit)


def _without_first(builder: Any, cells: Any) -> Any:
    return builder.and_(cells, builder.sub(cells, INT64(1)))


def _call_address(builder: Any, address: Any, *values: Any) -> Any:
    function = ir.FunctionType(INT64, [INT64] * len(values)).as_pointer()
    return builder.call(builder.inttoptr(address, function), values)


def _now(builder: Any) -> Any:
    timespec = cgutils.alloca_once(builder, ir.LiteralStructType([INT64, INT64]))
    call(builder, "clock_gettime", ir.IntType(32), ir.IntType(32)(time.CLOCK_MONOTONIC), timespec)
    seconds, nanoseconds = (
        builder.sitofp(builder.extract_value(builder.load(timespec), field), ir.DoubleType())
        for field in (0, 1)
    )
    return builder.fadd(seconds, builder.fmul(nanoseconds, ir.DoubleType()(1e-9)))


# The lowest member of a set.
first: Callable[[int], int] = instruction(types.int64, types.int64)(_first)
# Numba lets LLVM assume that + and - never overflow. These two may, as at cell 63.
without_first: Callable[[int], int] = instruction(types.int64, types.int64)(_without_first)
wrapping_add: Callable[[int, int], int] = instruction(types.int64, types.int64, types.int64)(
    ir.IRBuilder.add
)
# The size of a set.
count: Callable[[int], int] = instruction(types.int64, types.int64)(ir.IRBuilder.ctpop)
# Unlike >>, this does not copy the sign bit.
shift_right: Callable[[int, int], int] = instruction(types.int64, types.int64, types.int64)(
    ir.IRBuilder.lshr
)
# An index that Numba need not check for being negative.
unsigned: Callable[[int], int] = instruction(types.uint64, types.int64)(lambda _, value: value)
# Seconds on a clock that never steps back.
now: Callable[[], float] = instruction(types.float64)(_now)
# Calls the C function of two int64 that lies at an address.
call_address: Callable[[int, int, int], int] = instruction(*[types.int64] * 4)(_call_address)
# Room on the stack for 65 sets.
scratch_sets: Callable[[], Any] = instruction(types.CPointer(types.int64))(
    lambda builder: cgutils.alloca_once(builder, INT64, size=65)
)


def _copy_record(_: Any, target: Any, source: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, pointers: Any) -> None:
        cgutils.raw_memcpy(builder, *pointers, INT64(target.size), 1)

    return (types.void(target, source), emit) if target == source else None


# Overwrites the first record with the second.
copy_record: Callable[[Any, Any], None] = intrinsic(_copy_record)


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, __: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        read, keep, is_data = (ir.IntType(32)(flag) for flag in (0, 3, 1))
        call(builder, "llvm.prefetch.p0", ir.VoidType(), address, read, keep, is_data)

    return types.void(array, types.int64), emit


# Starts to bring an array's element into the cache.
prefetch: Callable[[Any, int], None] = intrinsic(_prefetch)
