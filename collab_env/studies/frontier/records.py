"""The points of a frontier, and how they are put into words, tables and figures."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from collab_env.core.parameters import PREFIX
from collab_env.records import Record
from collab_env.reports.parts import Key, Plot, Points, Series, Table
from collab_env.reports.results import Setup
from collab_env.stats.estimate import Estimate
from collab_env.studies.audit.wording import figure, listing

LOG_RATIO = 10  # costs that differ by more than this factor get a logarithmic axis


class Point(Record):
    """One mechanism with one choice of parameters. Figures are means per agent and episode."""

    mechanism: str
    parameters: dict[str, Any]  # the swept ones that it has
    setup: Setup
    honest_cost: Estimate  # regret, the cost of taking part, and any net penalty
    regret: float
    penalty: float
    gain: Estimate  # of the best deviation found, on worlds that played no part in choosing it
    deviation: str
    agent: int
    verdict: Literal["profitable", "none-found", "inconclusive"]
    searches: tuple[str, ...] = ()  # those that ran in its audit

    @property
    def name(self) -> str:
        changes = [f"{name.removeprefix(PREFIX)}={value}" for name, value in self.parameters.items()]
        return f"{self.mechanism} with {listing(changes)}" if changes else self.mechanism

    @property
    def best_gain(self) -> Estimate:
        """An agent can always stay honest, so a loss counts as no gain."""
        ends = {
            name: max(end, 0.0) for name in ("mean", "low", "high") if (end := getattr(self.gain, name)) is not None
        }
        return self.gain.model_copy(update=ends)

    @property
    def place(self) -> tuple[float, float]:
        return self.honest_cost.mean, self.best_gain.mean

    @property
    def span(self) -> tuple[float, float]:
        """The least and the most that its two intervals allow for the sum of cost and gain."""
        low, high = np.maximum(self.honest_cost.interval, 0) + np.maximum(self.gain.interval, 0)
        return low, high

    def beats(self, other: "Point") -> bool:
        return self.place != other.place and all(a <= b for a, b in zip(self.place, other.place, strict=True))

    def row(self) -> dict[str, Any]:
        return {
            **self.honest_cost.columns("honest_cost"),
            **self.best_gain.columns("gain"),
            **{"verdict": self.verdict, "deviation": self.deviation + f", by agent_{self.agent}" * bool(self.agent)},
            "deviation_loss": -self.gain.mean if self.gain.mean < 0 else None,
        }


class Frontier(Record):
    """The points that share one game."""

    swept: dict[str, Any]  # any settings of the game that were swept too
    points: list[Point]
    unbeaten: list[int]  # the places in `points` of those that no other beats, by the means
    recommended: int
    confirmation: Point  # the recommended point again, on fresh worlds

    @property
    def where(self) -> str:
        changes = [f"{name}={value}" for name, value in self.swept.items()]
        return self.confirmation.setup.scenario + (f" with {listing(changes)}" if changes else "")

    def headline(self) -> str:
        best, count, unbeaten = self.confirmation, len(self.points), len(self.unbeaten)
        gain, choice = best.best_gain, f"the only point is {best.name}"
        if count > 1:
            choice = (
                f"{unbeaten} of the {count} points {'are' if unbeaten > 1 else 'is'} unbeaten, which means that no "
                "other is as good on both honest cost and gain, and better on one. The recommended point, with the "
                f"least sum of the two, is {best.name}"
            )
        found = f"the best deviation found gains {figure(gain.mean) if gain.mean else 'nothing'}"
        if gain.low is not None and gain.high:
            found += f" (95% interval: {figure(gain.low)} to {figure(gain.high)})"
        is_vague = best.verdict == "inconclusive" and gain.interval[1] - gain.mean > sum(best.place)
        return (
            f"On {self.where}, {choice}. On fresh worlds its honest cost is {figure(best.honest_cost.mean)}, {found}, "
            f"and its audit's verdict is {best.verdict}."
        ) + f" That gain is too uncertain to recommend the point with confidence. {_remedy(best)}" * is_vague

    def warnings(self) -> Iterator[str]:
        for name in dict.fromkeys(point.mechanism for point in self.points):
            points = [point for point in self.points if point.mechanism == name]
            if idle := [parameter for parameter in points[0].parameters if _is_idle(parameter, points)]:
                yield f"On {self.where}, the values of {listing(idle)} made no difference to any figure of {name}."
        chosen = self.points[self.recommended]
        rivals = [point for point in self.points if point.place != chosen.place]
        if close := sum(point.span[0] < chosen.span[1] for point in rivals):
            yield (
                f"On {self.where}, the intervals do not show that the recommended point is better than {close} of the "
                f"others, so that choice rests on the means. {_remedy(chosen)}"
            )
        first = chosen.gain
        if first.high is not None and (self.confirmation.gain.low or 0) > max(first.high, 0):
            yield (
                f"The second audit found a larger gain than the sweep's {figure(first.mean)}, so the other points' "
                "gains may be too low as well. A larger budget strengthens their searches."
            )
        if rivals and sum((rival := min(rivals, key=lambda point: sum(point.place))).place) < sum(
            self.confirmation.place
        ):
            yield f"On fresh worlds the recommended point did worse than {rival.name} did in the sweep."

    def plot(self) -> Plot:
        marked = [(point, number in self.unbeaten) for number, point in enumerate(self.points)]
        series: list[Series] = [
            _points(name, [pair for pair in marked if pair[0].mechanism == name])
            for name in dict.fromkeys(point.mechanism for point in self.points)
        ]
        costs, gains = zip(*sorted(self.points[number].place for number in self.unbeaten), strict=True)
        every = [point.honest_cost.mean for point in self.points]
        return Plot(
            name="frontier",
            title=f"Honest cost against the best gain found, on {self.where}",
            x_label="honest cost",
            y_label="best gain found",
            series=[*series, Series(name="unbeaten", x=costs, y=gains, dashed=True)],
            style="points",
            log_x=max(every) > LOG_RATIO * min(every) > 0,
            caption="Lower and further left is better. Bars are 95% intervals, labels are the swept values, and a ring "
            "marks a point that no other beats on both means.",
        )


def frontier_tables(frontiers: list[Frontier]) -> list[Table]:
    swept = dict.fromkeys(name for each in frontiers for point in each.points for name in point.parameters)

    def named(frontier: Frontier, point: Point) -> dict[str, Any]:
        values = frontier.swept | {name: point.parameters.get(name) for name in swept}
        cells = {name: each if isinstance(each, int | float | None) else str(each) for name, each in values.items()}
        return {"mechanism": point.mechanism, **{Key(name): cell for name, cell in cells.items()}}

    points = [
        named(each, point) | {"unbeaten": "yes" if number in each.unbeaten else "no"} | point.row()
        for each in frontiers
        for number, point in enumerate(each.points)
    ]
    confirmed = [named(each, each.confirmation) | each.confirmation.row() for each in frontiers]
    return [
        Table("frontier", "Honest cost and the best gain found (per agent and episode)", points),
        Table("recommended", "The recommended point, audited again on fresh worlds", confirmed),
    ]


def _is_idle(parameter: str, points: list[Point]) -> bool:
    """Whether it varies, and yet all points that differ only in it have the same figures."""
    alike = defaultdict(list)
    for point in points:
        others = repr([value for name, value in point.parameters.items() if name != parameter])
        alike[others].append([point.honest_cost.mean, point.regret, point.penalty, point.gain.mean])
    return all(len(rows) > 1 and np.allclose(rows, rows[0], rtol=1e-9, atol=0) for rows in alike.values())


def _remedy(point: Point) -> str:
    if point.gain.method == "none":
        return "No budget would bound the gain until the mechanism declares a payment_range or finite_variance."
    return "Raise --budget, or --episodes if you set it, or sweep fewer points."


def _points(name: str, marked: list[tuple[Point, bool]]) -> Points:
    costs, gains = [point.honest_cost for point, _ in marked], [point.best_gain for point, _ in marked]
    return Points(
        name=name,
        x=[cost.mean for cost in costs],
        y=[gain.mean for gain in gains],
        low=[gain.low for gain in gains],
        high=[gain.high for gain in gains],
        x_bounds=[(cost.low, cost.high) for cost in costs],
        labels=[", ".join(map(str, point.parameters.values())) for point, _ in marked],
        ringed=[is_unbeaten for _, is_unbeaten in marked],
    )
