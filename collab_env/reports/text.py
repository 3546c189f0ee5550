"""Values as a reader sees them, in every output."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from collab_env.escaping import visible
from collab_env.reports.parts import Key

LONG = 70  # letters: too many for a table's cell to keep on one line
QUALIFIERS = {"se": "± se", "low": "low", "high": "high"}


def format_cell(value: Any) -> str:
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return visible(str(value))
    if isinstance(value, int) or 100 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    short = f"{value + 0.0:.3g}"  # adding zero drops the sign of −0
    return short if float(short) == value else f"{value:#.3g}".rstrip(".")  # a rounded number keeps its zeros


class Column(NamedTuple):
    heading: str
    cells: list[str]
    numeric: bool
    qualifies: bool  # whether it is a bound or the standard error of the column before it

    @property
    def is_long(self) -> bool:
        return any(len(cell) > LONG for cell in self.cells)

    @property
    def has_sentences(self) -> bool:
        return any(len(cell) > LONG and " " in cell for cell in self.cells)


def columns_of(rows: Sequence[dict[str, Any]]) -> list[Column]:
    """A table's columns, formatted. One that is empty throughout is left to the CSV file."""
    columns: list[Column] = []
    estimate = None  # the last key that qualifies no other
    for key in rows[0]:
        values = [row[key] for row in rows]
        qualifier = QUALIFIERS.get(key.removeprefix(f"{estimate}_")) if columns else None
        estimate = estimate if qualifier else key
        if not columns or any(value not in (None, "") for value in values):
            heading = qualifier or visible(key if isinstance(key, Key) else key.replace("_", " "))
            numeric = all(isinstance(value, int | float | None) for value in values)
            columns.append(Column(heading, [format_cell(value) for value in values], numeric, bool(qualifier)))
    return columns
