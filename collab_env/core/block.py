"""The state of a batch of worlds: one row each in a single array, so it copies, pickles and resets as a value."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from collab_env.core.compiled.views import View
from collab_env.errors import InputError

MAX_BYTES = 4 << 30
LINE = 8  # words in a cache line

Shapes = Mapping[str, tuple[int, ...]]
Index = Any  # an integer, a slice or an array of integers
ALL = slice(None)


def row_words(view: View, shapes: Shapes) -> int:
    return _offsets(view, shapes)[1]


def _offsets(view: View, shapes: Shapes) -> tuple[dict[str, int], int]:
    end = sum(1 + field.ndim for field in view.fields.values())
    offsets = {}
    for name, field in view.fields.items():
        if field.ndim:
            size = math.prod(shapes[name])
            offsets[name] = _round_up(end) if size >= LINE else end
            end = offsets[name] + size
        else:
            offsets[name] = field.position
    # With an odd number of lines to a row, one field of every row does not compete for the same few cache sets.
    return offsets, _round_up(end) | LINE


def _round_up(words: int) -> int:
    return -(-words // LINE) * LINE


def check_size(n_bytes: int, what: str) -> None:
    if n_bytes > MAX_BYTES:
        raise InputError(f"{what} would take about {n_bytes / 2**30:,.1f} GB, past the limit of {MAX_BYTES >> 30} GB.")


class Block:
    """Rows of named scalars and arrays. `block[name]` is a NumPy view with a leading axis of rows."""

    def __init__(self, view: View, shapes: Shapes, initial: Mapping[str, Any], n_rows: int) -> None:
        self.view, self.shapes, self.n_rows = view, dict(shapes), n_rows
        self._allocate()
        for name, value in initial.items():
            self._with_template[name][-1] = value
        self.reset(slice(None))

    @classmethod
    def from_values(cls, values: Mapping[str, Any], n_rows: int) -> "Block":
        """A block whose every row starts with these values. Integers and booleans become int64, the rest float64."""
        arrays = {name: np.asarray(value) for name, value in values.items()}
        for name, array in arrays.items():
            if array.dtype.kind not in "biuf":
                raise InputError(f"Memory must hold numbers, but {name!r} has the type {array.dtype}.")
        kinds = {name: (float if array.dtype.kind == "f" else int, array.ndim) for name, array in arrays.items()}
        return cls(View.of("Memory", kinds), {name: array.shape for name, array in arrays.items()}, arrays, n_rows)

    def _allocate(self) -> None:
        offsets, width = _offsets(self.view, self.shapes)
        size = width * (self.n_rows + 1)  # the extra row is the template that a reset copies
        check_size(8 * size, f"The state of {self.n_rows:,} worlds")
        words = np.zeros(size + LINE, np.int64)
        start = -words.ctypes.data // 8 % LINE
        self._rows = words[start : start + size].reshape(-1, width)
        self.address, self.stride = self._rows.ctypes.data, 8 * width
        self.all_rows = np.arange(self.n_rows)
        self._with_template = {}
        for name, field in self.view.fields.items():
            shape = self.shapes[name] if field.ndim else ()
            typed = self._place(field, offsets[name], shape).view(np.int64 if field.is_integer else np.float64)
            self._with_template[name] = typed.reshape(self.n_rows + 1, *shape)
        self.arrays = {name: array[:-1] for name, array in self._with_template.items()}

    def _place(self, field: Any, offset: int, shape: tuple[int, ...]) -> np.ndarray:
        """The words that hold a field. The head of each row tells compiled code where they are."""
        if field.ndim:
            self._rows[-1, field.position : field.position + 1 + field.ndim] = offset, *shape
        return self._rows[:, offset : offset + math.prod(shape)]

    def __getitem__(self, name: str) -> np.ndarray:
        return self.arrays[name]

    def index(self, rows: np.ndarray) -> Index:
        """An index for the rows that avoids copying when it can."""
        is_all = rows is self.all_rows or (len(rows) == self.n_rows and every(rows == self.all_rows))
        return ALL if is_all else rows

    def holds(self, array: Any) -> bool:
        """Whether an array is a view of this block."""
        return isinstance(array, np.ndarray) and np.may_share_memory(array, self._rows)

    def borrow(self, names: Iterable[str], lenders: np.ndarray) -> None:
        """Until its next reset, compiled code finds each row's named arrays in its lender's row. NumPy does not."""
        for name in names:
            position = self.view.fields[name].position
            self._rows[:-1, position] = self._rows[-1, position] + (lenders - self.all_rows) * self._rows.shape[1]

    def reset(self, rows: Index) -> None:
        self._rows[:-1][rows] = self._rows[-1].copy()

    def __getstate__(self) -> tuple[Any, ...]:
        return self.view.fields, self.view.name.rpartition("_")[0], self.shapes, self.n_rows, self._rows

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        fields, label, self.shapes, self.n_rows, rows = state
        self.view = View(label, fields)
        self._allocate()
        self._rows[:] = rows


class NumpyBlock(Block):
    """A block that no compiled code reads. It is stored field by field, so `Memory` need not copy a whole array."""

    def _place(self, field: Any, offset: int, shape: tuple[int, ...]) -> np.ndarray:
        return self._rows.reshape(-1, self.n_rows + 1)[offset : offset + math.prod(shape)]

    def reset(self, rows: Index) -> None:
        for array in self._with_template.values():
            array[:-1][rows] = array[-1]


class Gathered:
    """Named values for some worlds, each fetched on first use. Both `x.name` and `x["name"]` work."""

    def __init__(self, names: Any, fetch: Callable[[str], Any], at_hand: Mapping[str, Any] | None = None) -> None:
        if at_hand:
            self.__dict__.update(at_hand)
        self._names, self._fetch = names, fetch

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._names:
            known = ", ".join(self.__dict__.get("_names", ())) or "nothing"
            raise AttributeError(f"There is no {name!r} here. There is: {known}.")
        value = self.__dict__[name] = self._fetch(name)
        return value

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def __setitem__(self, name: str, value: Any) -> None:
        setattr(self, name, value)


class Memory(Gathered):
    """A block's arrays, or those with some `names`, for some rows. Changes are written back after a `with` block.

    Each array is C-contiguous. Otherwise `reshape` and `ravel` would return copies, and writes to those would be lost.
    """

    def __init__(self, block: Block, rows: Index, label: str = "memory", names: Iterable[str] | None = None) -> None:
        arrays = self._names = block.arrays if names is None else {name: block[name] for name in names}
        self._fetch = lambda name: np.ascontiguousarray(arrays[name] if rows is ALL else arrays[name][rows])
        self._block, self._rows, self._label = block, rows, label

    def __enter__(self) -> "Memory":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error is not None:
            return
        arrays, changed = self._names, []
        for name, value in vars(self).items():
            if name[0] != "_" and (name not in arrays or value is not arrays[name]):
                # One value may be a view of an array that another is about to overwrite.
                changed.append((name, _detached(value, self._block) if self._rows is ALL else value))
        for name, value in changed:
            self._store(name, np.asarray(value))

    def _store(self, name: str, value: np.ndarray) -> None:
        where = f"{self._label}.{name}"
        if name not in self._names:
            raise InputError(
                f"{where} was assigned, but is not declared. There is: {', '.join(self._names) or 'nothing'}."
            )
        array = self._names[name]
        if array.dtype.kind == "i" and value.dtype.kind == "f":
            raise InputError(f"{where} holds integers. To store fractions, declare it with floats.")
        array[self._rows] = value


def call_with_memory(method: Callable[[Any, Any], Any], shown: Any, block: Block, rows: Index) -> Any:
    """`method(shown, memory)`. With all the rows it may work on the block itself, to the same effect as on a copy."""
    with Memory(block, rows) as memory:
        result = method(shown, memory)
        return _detached(result, block) if rows is ALL and result is not None and block.arrays else result


def _detached(value: Any, block: Block) -> Any:
    """The value, with a copy in place of each view of the block."""
    if isinstance(value, np.ndarray):
        return value.copy() if value.base is not None and block.holds(value) else value
    if isinstance(value, dict):
        return {name: _detached(part, block) for name, part in value.items()}
    if isinstance(value, tuple | list):
        parts = [_detached(part, block) for part in value]
        return getattr(value, "_make", type(value))(parts)
    return value


def every(flags: np.ndarray) -> bool:
    """`flags.all()`, which for a small array takes several times as long. Checks at every step use this."""
    return np.count_nonzero(flags) == flags.size


def read_only(array: np.ndarray) -> np.ndarray:
    array.setflags(write=False)
    return array
