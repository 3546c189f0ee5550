"""Arithmetic on several numbers at once, in the processor's vector registers.

    for run in runs(len(out)):
        out[run] += weight * source[run]

A run is a stretch of neighbouring indices, and `source[run]` holds one number in each of its lanes. Lanes past the end
read as zero and are never written. Operators, `abs`, `min`, `max` and `math.sqrt` act on every lane.

The rules' loops are so short that the compiler's own vector code spends most of its time on remainders and on tests of
overlap. Sums over runs also have the same order on every processor.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, registry
from numba.core.imputils import RefType, iternext_impl
from numba.core.typeconv import Conversion
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model, type_callable

from collab_env.core.compiled.jit import rule
from collab_env.core.compiled.views import WORD

LANES = 8  # one 512-bit register
WIDE = 4 * LANES  # for long sums: four at once keep the processor busy while each waits for its last term
# AVX-512 masks lanes for nothing. AVX masks them at a price, and other processors test them one by one.
_FEATURES = registry.cpu_target.target_context.codegen().magic_tuple()[2].split(",")
_MASKS_ARE_FREE, _MOST_MASKED = "+avx512f" in _FEATURES, WIDE if "+avx" in _FEATURES else 4
_SHORT, _SHORT_UP_TO = (WIDE // 2, WIDE // 2) if _MASKS_ARE_FREE else (LANES, WIDE - 1)
INDEX, REAL, _BIT = ir.IntType(32), ir.DoubleType(), ir.IntType(1)
_PAIR = ir.LiteralStructType([WORD, WORD])


def padded(length: int) -> int:
    return -(-length // LANES) * LANES


class _Kind(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"{type(self).__name__}{width}")


class Run(_Kind):
    stored = _PAIR  # its first index, and how many are left from there


class Numbers(_Kind):
    stored = property(lambda self: ir.VectorType(REAL, self.width))

    def can_convert_from(self, _: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Float | types.Integer) else None


class _Flags(_Kind):
    stored = property(lambda self: ir.VectorType(_BIT, self.width))


class _Runs(_Kind, types.IteratorType):
    stored = _PAIR.as_pointer()  # the next run
    yield_type = property(lambda self: Run(self.width))


class _Which(_Kind, types.IteratorType):
    stored = _PAIR.as_pointer()  # a run's first index, and a bit for each lane that is still to come
    yield_type = types.int64


for _kind in Run, Numbers, _Flags, _Runs, _Which:
    register_model(_kind)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.stored))


def spread(builder: Any, value: Any, width: int) -> Any:
    """A single value in every lane."""
    first = builder.insert_element(ir.VectorType(value.type, width)(None), value, INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INDEX, width)(None))


@lower_cast(types.Number, Numbers)
def _spread_number(context: Any, builder: Any, given: Any, wanted: Numbers, value: Any) -> Any:
    return spread(builder, context.cast(builder, value, given, types.float64), wanted.width)


def _pick(builder: Any, left: Any, right: Any, lanes: range) -> Any:
    """Some lanes of two vectors, laid end to end."""
    return builder.shuffle_vector(left, right, ir.VectorType(INDEX, len(lanes))(list(lanes)))


def _suffix(kind: Any) -> str:
    """What LLVM adds to the name of a built-in function for this type of vector."""
    return f"v{kind.count}{'f' if kind.element == REAL else 'i'}64"


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), args)


def _keep_loop(builder: Any) -> None:
    """LLVM neither unrolls nor vectorises a loop that holds even an empty instruction."""
    builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)


@intrinsic
def keep_loop(_: Any) -> Any:
    """Have the loop that calls this compiled as it is written, one number at a time."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _keep_loop(builder)
        return context.get_dummy_value()

    return types.none(), generate


# Going through indices


def _runs_of(width: int) -> Any:
    """A function that gives the runs that cover the indices below a length."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, [WORD(0), args[0]]))

    return intrinsic(lambda _, length: (_Runs(width)(types.int64), generate))


runs, _short_runs, wide_runs = _runs_of(LANES), _runs_of(_SHORT), _runs_of(WIDE)


@rule
def sweep(length: int, work: Any, *args: Any) -> None:
    """Call `work(run, *args)` for runs that cover a length, of the width that is quickest on this processor.

    So that results are the same on all, `work` must not combine the lanes of a run.
    """
    if length <= _SHORT_UP_TO:
        for run in _short_runs(length):
            work(run, *args)
    else:
        for wide in wide_runs(length):
            work(wide, *args)


@lower_builtin("iternext", _Runs)
@iternext_impl(RefType.UNTRACKED)
def _next_run(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    run, width = builder.load(args[0]), WORD(signature.args[0].width)
    start, left = cgutils.unpack_tuple(builder, run, 2)
    result.set_valid(builder.icmp_signed(">", left, WORD(0)))
    result.yield_(run)
    following = [builder.add(start, width, flags=["nsw"]), builder.sub(left, width, flags=["nsw"])]
    builder.store(cgutils.make_anonymous_struct(builder, following), args[0])


def _below(builder: Any, limit: Any, lanes: range) -> Any:
    limits = spread(builder, limit, len(lanes))
    return builder.icmp_signed("<", limits.type(list(lanes)), limits)


def _inside(builder: Any, run: Any, width: int) -> Any:
    return _below(builder, builder.extract_value(run, 1), range(width))


def _bits(builder: Any, run: Any, flags: Any) -> Any:
    width = flags.type.count
    return builder.zext(builder.bitcast(builder.and_(flags, _inside(builder, run, width)), ir.IntType(width)), WORD)


@intrinsic
def inside(_: Any, run: Any) -> Any:
    """Which lanes are not past the end."""
    return _Flags(run.width)(run), lambda context, builder, signature, args: _inside(builder, args[0], run.width)


@intrinsic
def count(_: Any, run: Any, flags: Any) -> Any:
    """How many of the run's indices are flagged."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(_bits(builder, *args))

    return types.int64(run, _Flags(run.width)), generate


@intrinsic
def first(_: Any, run: Any, flags: Any, otherwise: Any) -> Any:
    """The lowest of the run's indices that is flagged, if any is."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = _bits(builder, *args[:2])
        index = builder.add(builder.extract_value(args[0], 0), builder.cttz(bits, _BIT(0)))
        return builder.select(builder.icmp_unsigned("!=", bits, WORD(0)), index, args[2])

    return types.int64(run, _Flags(run.width), types.int64), generate


@intrinsic
def which(_: Any, run: Any, flags: Any) -> Any:
    """The run's indices that are flagged, in order."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        state = [builder.extract_value(args[0], 0), _bits(builder, *args)]
        return cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, state))

    return _Which(run.width)(run, _Flags(run.width)), generate


@lower_builtin("iternext", _Which)
@iternext_impl(RefType.UNTRACKED)
def _next_flagged(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    start, bits = cgutils.unpack_tuple(builder, builder.load(args[0]), 2)
    result.set_valid(builder.icmp_unsigned("!=", bits, WORD(0)))
    result.yield_(builder.add(start, builder.cttz(bits, _BIT(0)), flags=["nsw"]))
    rest = builder.and_(bits, builder.sub(bits, WORD(1)))
    builder.store(cgutils.make_anonymous_struct(builder, [start, rest]), args[0])


# Reading and writing. Bounds are not checked, and integers are read and written as floats.


def _is_indexed_by_run(row: Any, run: Any) -> bool:
    is_row = isinstance(row, types.Array) and (row.ndim, row.layout) == (1, "C")
    return is_row and isinstance(run, Run) and row.dtype in (types.float64, types.int64)


@type_callable(operator.getitem)
def _type_read(_: Any) -> Any:
    return lambda row, run: Numbers(run.width) if _is_indexed_by_run(row, run) else None


@type_callable(operator.setitem)
def _type_write(_: Any) -> Any:
    def typer(row: Any, run: Any, values: Any) -> Any:
        return types.none(row, run, Numbers(run.width)) if _is_indexed_by_run(row, run) and row.mutable else None

    return typer


@lower_builtin(operator.getitem, types.Array, Run)
def _read(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    def load(pointer: Any, first: int, mask: Any) -> Any:
        kind = pointer.type.pointee
        if mask is None:
            return builder.load(pointer, align=8)
        return _call(builder, f"masked.load.{_suffix(kind)}.p0", kind, pointer, INDEX(8), mask, kind(None))

    values = _access(context, builder, signature, args, load)
    return values if values.type.element == REAL else builder.sitofp(values, signature.return_type.stored)


@lower_builtin(operator.setitem, types.Array, Run, Numbers)
def _write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    def store(pointer: Any, first: int, mask: Any) -> Any:
        kind = pointer.type.pointee
        values = _pick(builder, args[2], args[2], range(first, first + kind.count))
        values = values if kind.element == REAL else builder.fptosi(values, kind)
        if mask is None:
            builder.store(values, pointer, align=8)
        else:
            _call(builder, f"masked.store.{_suffix(kind)}.p0", ir.VoidType(), values, pointer, INDEX(8), mask)
        return values

    _access(context, builder, signature, args, store)
    return context.get_dummy_value()


def _access(context: Any, builder: Any, signature: Any, args: Any, move: Callable[..., Any]) -> Any:
    """Have `move(pointer, first lane, mask or None)` load or store a run, and return the values that it gives."""
    (row, run), (start, left) = signature.args[:2], cgutils.unpack_tuple(builder, args[1], 2)
    data = builder.gep(context.make_array(row)(context, builder, args[0]).data, [start])

    def moved(first: int, width: int, is_masked: bool) -> Any:
        pointer = builder.bitcast(
            builder.gep(data, [WORD(first)]), ir.VectorType(data.type.pointee, width).as_pointer()
        )
        return move(pointer, first, _below(builder, left, range(first, first + width)) if is_masked else None)

    def halved(first: int, width: int) -> Any:
        """Split the lanes until each part is whole, empty or short enough to mask."""
        result = cgutils.alloca_once(builder, ir.VectorType(data.type.pointee, width))
        with builder.if_else(builder.icmp_signed(">=", left, WORD(first + width))) as (whole, part):
            with whole:
                builder.store(moved(first, width, False), result)
            with part:
                builder.store(result.type.pointee(None), result)
                with builder.if_then(builder.icmp_signed(">", left, WORD(first))):
                    if width <= _MOST_MASKED:
                        builder.store(moved(first, width, True), result)
                    else:
                        halves = [halved(each, width // 2) for each in (first, first + width // 2)]
                        builder.store(_pick(builder, halves[0], halves[1], range(width)), result)
        return builder.load(result)

    _keep_loop(builder)
    return moved(0, run.width, True) if _MASKS_ARE_FREE else halved(0, run.width)


# Arithmetic


def _extend(function: Any, takes: list[type], result: type, build: Callable[..., Any]) -> None:
    """Let a function take lanes. A single number may stand in for some of them."""

    def accept(*given: Any) -> Any:
        width = next((kind.width for kind in given if isinstance(kind, Numbers | _Flags)), None)
        return width and result(width)(*(kind(width) for kind in takes))

    typers = lambda a: accept(a), lambda a, b: accept(a, b), lambda a, b, c: accept(a, b, c)
    type_callable(function)(lambda _: typers[len(takes) - 1])
    lower_builtin(function, *takes)(lambda context, builder, signature, args: build(builder, *args))


def where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen if condition else otherwise`, for lanes as well as for single numbers."""
    return chosen if condition else otherwise


def _arithmetic(name: str, builder: Any, left: Any, right: Any) -> Any:
    return getattr(builder, name)(left, right, flags=["contract"])


def _compare(relation: str, builder: Any, left: Any, right: Any) -> Any:
    return (builder.fcmp_unordered if relation == "!=" else builder.fcmp_ordered)(relation, left, right)


def _extreme(relation: str, builder: Any, left: Any, right: Any) -> Any:
    return builder.select(_compare(relation, builder, right, left), right, left)


def _of_each(name: str, builder: Any, values: Any) -> Any:
    return _call(builder, f"{name}.{_suffix(values.type)}", values.type, values)


for _name, _operator in ("fadd", "add"), ("fsub", "sub"), ("fmul", "mul"), ("fdiv", "truediv"):
    for _function in getattr(operator, _operator), getattr(operator, f"i{_operator}"):
        _extend(_function, [Numbers] * 2, Numbers, partial(_arithmetic, _name))
for _name, _operator in ("<", "lt"), (">", "gt"), (">=", "ge"), ("!=", "ne"):
    _extend(getattr(operator, _operator), [Numbers] * 2, _Flags, partial(_compare, _name))
_extend(min, [Numbers] * 2, Numbers, partial(_extreme, "<"))
_extend(max, [Numbers] * 2, Numbers, partial(_extreme, ">"))
_extend(abs, [Numbers], Numbers, partial(_of_each, "fabs"))
_extend(math.sqrt, [Numbers], Numbers, partial(_of_each, "sqrt"))
_extend(operator.and_, [_Flags] * 2, _Flags, ir.IRBuilder.and_)
_extend(where, [_Flags, Numbers, Numbers], Numbers, ir.IRBuilder.select)
rule(where)  # for single numbers


def _folded(combine: Callable[..., Any]) -> Any:
    """A function that combines the two halves of the lanes until one number is left."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = args[0]
        while half := values.type.count // 2:
            values = combine(
                builder, *(_pick(builder, values, values, range(start, start + half)) for start in (0, half))
            )
        return builder.extract_element(values, INDEX(0))

    return intrinsic(lambda _, values: (types.float64(values), generate) if isinstance(values, Numbers) else None)


total, greatest = _folded(partial(_arithmetic, "fadd")), _folded(partial(_extreme, ">"))
