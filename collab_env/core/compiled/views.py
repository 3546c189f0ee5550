"""Typed access to one world's row of a `Block` from compiled code.

A view is a single pointer, so passing it costs nothing, and `view.name` reads a scalar or an array from the row. A view
that lacks a field cannot name it: that is how mechanisms and strategies are kept from what they may not know.

A row starts with a header of 8-byte words. A scalar takes one; an array takes its offset and then its shape.
"""

import hashlib
from collections.abc import Container, Iterable, Mapping
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, models, register_model
from numba.np.arrayobj import populate_array

Row = Any  # annotates a view of a mechanism's memory, whose fields are not known in advance
WORD = ir.IntType(64)


class Placement(NamedTuple):
    position: int
    is_integer: bool
    ndim: int
    is_locked: bool = False


class View(types.Type):
    """The Numba type of a row with the given fields."""

    def __init__(self, label: str, fields: Mapping[str, Placement]) -> None:
        self.fields = dict(fields)
        super().__init__(f"{label}_{hashlib.sha256(repr(self.fields).encode()).hexdigest()[:8]}")

    @classmethod
    def of(cls, label: str, kinds: Mapping[str, tuple[type, int]]) -> "View":
        """Lay out fields given as (int or float, number of axes)."""
        fields, position = {}, 0
        for name, (kind, ndim) in kinds.items():
            fields[name] = Placement(position, kind is int, ndim)
            position += 1 + ndim
        return cls(label, fields)

    def only(self, label: str, names: Iterable[str], writable: Container[str]) -> "View":
        """A view of the same rows with just these fields, of which only some can be written."""
        return View(label, {name: self.fields[name]._replace(is_locked=name not in writable) for name in names})

    def type_of(self, name: str) -> Any:
        field = self.fields[name]
        item = types.int64 if field.is_integer else types.float64
        return types.Array(item, field.ndim, "C", readonly=field.is_locked) if field.ndim else item


@register_model(View)
class _ViewModel(models.PrimitiveModel):
    def __init__(self, manager: Any, view: View) -> None:
        super().__init__(manager, view, WORD.as_pointer())


@infer_getattr
class _ViewAttributes(AttributeTemplate):
    key = View

    def generic_resolve(self, view: View, name: str) -> Any:
        return view.type_of(name) if name in view.fields else None


@lower_getattr_generic(View)
def _get(context: Any, builder: Any, view: View, row: Any, name: str) -> Any:
    field, kind = view.fields[name], view.type_of(name)
    if not field.ndim:
        return builder.load(_pointer(context, builder, row, WORD(field.position), kind))
    header = [builder.load(builder.gep(row, [WORD(field.position + i)])) for i in range(1 + field.ndim)]
    for word in header:  # lets LLVM move the loads out of loops
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
    return _array(context, builder, kind, _pointer(context, builder, row, header[0], kind.dtype), header[1:])


@lower_setattr_generic(View)
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    view, given = signature.args
    if view.fields[name].ndim:
        raise TypingError(f"{name} is an array: assign to its elements")
    if view.fields[name].is_locked:
        raise TypingError(f"{name} is read-only")
    kind = view.type_of(name)
    pointer = _pointer(context, builder, args[0], WORD(view.fields[name].position), kind)
    builder.store(context.cast(builder, args[1], given, kind), pointer)


def _pointer(context: Any, builder: Any, row: Any, offset: Any, item: Any) -> Any:
    return builder.bitcast(builder.gep(row, [offset]), context.get_data_type(item).as_pointer())


def _array(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    strides = [WORD(8)]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    populate_array(array, data=data, shape=shape, strides=strides, itemsize=WORD(8), meminfo=None)
    return array._getvalue()


@intrinsic
def view_as(_: Any, view: Any, source: Any) -> Any:
    """`view_as(VIEW, source)` sees an address, or another view's row, as a VIEW."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return args[1] if isinstance(source, View) else builder.inttoptr(args[1], WORD.as_pointer())

    return view.instance_type(view, source), generate


@intrinsic
def flat(_: Any, array: Any) -> Any:
    """A contiguous array with one axis. `ravel` would call into Numba's runtime."""
    kind = array.copy(ndim=1)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = context.make_array(array)(context, builder, args[0])
        return _array(context, builder, kind, source.data, [source.nitems])

    return (kind(array), generate) if array.layout == "C" else None


@intrinsic
def reshaped(_: Any, array: Any, n_rows: Any, n_columns: Any) -> Any:
    """The start of a contiguous array, as a matrix."""
    kind = array.copy(ndim=2)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _array(context, builder, kind, context.make_array(array)(context, builder, args[0]).data, args[1:])

    return (kind(array, types.int64, types.int64), generate) if array.layout == "C" else None


@intrinsic
def call_address(_: Any, function: Any, row: Any, memory: Any) -> Any:
    """Call the C function at an address with a row and the address of another."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = WORD.as_pointer()
        target = builder.inttoptr(args[0], ir.FunctionType(cgutils.voidptr_t, [pointer, pointer]).as_pointer())
        builder.call(target, [args[1], builder.inttoptr(args[2], pointer)])
        return context.get_dummy_value()

    return types.none(types.int64, row, types.int64), generate
