"""The parts that a result is described in, and that every output renders."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol, Self

import numpy as np
from pydantic import field_validator, model_validator

from collab_env.records import Record

RESULT_FILE, POLICY_FILE = "result.json", "policy.json"


class Trace(Record):
    """Running totals for one group of agents, as means over agents and episodes."""

    name: str
    episodes: int
    time: list[int]
    regret: list[float]
    penalty: list[float]
    cost: list[float] = []  # noqa: RUF012  # in a game where taking part has one
    z_edges: list[float]  # for a mechanism with `z_scores`; the end bins also hold what lies beyond them
    z_counts: list[int]


class Key(str):
    """The name of a column that users type, such as a setting's, and that is therefore shown as it is."""


class Table(NamedTuple):
    name: str  # of its CSV file
    title: str
    rows: list[dict[str, Any]]  # with the same keys, and numbers, text or None as values
    shown: bool = True  # if false it is saved but not printed


class Series(Record):
    """One line, or one set of points. Arrays are accepted, and what is not finite becomes None."""

    name: str
    x: Sequence[float] | Sequence[str]  # text for the categories of "intervals"; a histogram's edges, one more than y
    y: Sequence[float | None]
    low: Sequence[float | None] = []  # empty without intervals; None where there is no bound
    high: Sequence[float | None] = []
    dashed: bool = False  # a theoretical curve or a bound, drawn as a line in any style but "intervals"
    muted: bool = False  # in grey, so that the others stand out

    @field_validator("x", "y", "low", "high", mode="before")
    @classmethod
    def _finite(cls, values: Any) -> Any:
        if not isinstance(values, np.ndarray | list | tuple | range):
            return values
        values = [value.item() if isinstance(value, np.generic) else value for value in values]
        return [None if isinstance(value, float) and not math.isfinite(value) else value for value in values]

    @model_validator(mode="after")
    def _aligned(self) -> Self:
        if len(self.x) - len(self.y) not in (0, 1) or {len(self.low), len(self.high)} - {0, len(self.y)}:
            raise ValueError(f"the series {self.name!r} has lists of different lengths")
        return self


class Points(Series):
    """Points that are estimated in both directions, each with a label."""

    x_bounds: Sequence[tuple[float | None, float | None]]
    labels: Sequence[str]
    ringed: Sequence[bool]


class Plot(Record):
    """A figure, as data. A result may build it on demand or hold it in a field.

    "lines" joins the points and shades their intervals, and "points" gives each an error bar. "intervals" has one row
    per category, in the order given. "histogram" draws heights between edges.
    """

    name: str  # of its PDF file
    title: str
    x_label: str = ""
    y_label: str = ""  # what the values are, even in "intervals", which lays them out across the page
    series: list[Series]
    style: Literal["lines", "points", "intervals", "histogram"] = "lines"
    log_x: bool = False
    log_y: bool = False
    reference: float | None = None  # a value of y to mark with a line, such as the tolerance
    reference_label: str = ""
    caption: str = ""


class Reportable(Protocol):
    """What the outputs need of a result. `Result` calls them, so they cannot import it."""

    request: dict[str, Any]
    notes: list[str]

    @property
    def found_policies(self) -> dict[str, Any]: ...

    def headline(self) -> str: ...

    def tables(self) -> list[Table]: ...

    def plots(self) -> list[Plot]: ...

    def to_json(self, indent: int | None = None) -> str: ...
