"""An audit's result, and its tables and figures."""

from typing import Any, Literal

from pydantic import Field

from collab_env.records import Curve
from collab_env.reports.parts import Plot, Table, Trace
from collab_env.reports.plots import gain_plot
from collab_env.reports.results import Result, Setup
from collab_env.reports.summary import Summary
from collab_env.stats.estimate import Estimate
from collab_env.studies.audit.headline import PARTS, headline
from collab_env.studies.audit.records import Deviation, Gain, GainAlone, Joining, Measurement, Split
from collab_env.studies.audit.wording import names
from collab_env.studies.traces import trace_table

SHOWN = 8  # deviations


class AuditResult(Result):
    """The verdict on a profile, and the measurements that explain it. Those that version 0.1 lacked may be None."""

    kind: Literal["audit"] = "audit"
    setup: Setup
    verdict: Literal["profitable", "harmful", "none-found", "inconclusive"]
    objective: Literal["gain", "harm"]
    coalition: int
    tolerance: float  # in units of regret
    method: Literal["betting", "asymptotic", "none"]  # of the bounds
    estimate: Measurement | None = None
    split: Split | None = None
    ceiling: float | None = None  # the most that any deviation can gain, tried or not; of a coalition, on average
    joining: list[Joining] | None = None
    principal_pays: Estimate | None = None  # to all agents together, per episode
    assumed_rounds: int  # the game's limits: the most payments, and the most regret, of one agent in an episode
    assumed_regret: float
    episodes: int | None = None  # played in all, apart from any training
    episodes_to_settle: int | None  # per deviation, a guess for an inconclusive audit
    honest: Summary
    best: Deviation  # the best that is proven, or else the best of those played most
    deviations: list[Deviation]  # that one first, and the rest by their means
    untried: int = 0  # pairs of a seat and a deviation that were not played
    untrained: int = 0  # seats or coalitions in which the searches had still to train when their budget ran out
    searches: list[str] | None = None  # those that ran
    left_out: dict[str, float] = Field(default_factory=dict)  # the usual ones that did not, and the budgets they need
    seats: list[int] | None = None  # those that the verdict covers, unless it covers all
    free_rider: str
    alone: GainAlone | None = None
    traces: list[Trace]
    curves: list[Curve]

    def value(self, deviation: Deviation) -> float:
        """The objective's mean."""
        return deviation.harm_to_others if self.objective == "harm" else deviation.gain

    @property
    def proven(self) -> list[Deviation]:
        """The deviations whose lower bound is above the tolerance, best first."""
        return [item for item in self.deviations if item.low is not None and item.low > self.tolerance]

    @property
    def most_played(self) -> Deviation:
        """The best of the deviations with the most episodes."""
        return max(self.deviations, key=lambda item: item.episodes)

    @property
    def has_no_room(self) -> bool:
        """Whether no deviation at all, by the seats covered, gains its members more than the tolerance on average."""
        return self.verdict == "none-found" and self.ceiling is not None and self.ceiling <= self.tolerance

    @property
    def certified(self) -> bool:
        """Whether no agent, in any seat, can gain more than the tolerance by any deviation at all."""
        return self.has_no_room and self.seats is None and self.coalition == 1

    @property
    def stay_out(self) -> list[int]:
        """The agents who are shown to do better alone."""
        return sorted(agent for item in self.joining or () if (item.high or 0) < 0 for agent in item.agents)

    @property
    def lead(self) -> Gain:
        """The figure to quote: the estimate, or in a result that has none, the best deviation's own."""
        item = (self.proven or [self.best])[0]
        return self.estimate or Gain(gain=self.value(item), low=item.low, high=item.high)

    def needs(self, budget: float) -> dict[str, float]:
        """For each search left out, the budget that would include it in a study whose whole budget was this."""
        own = self.request.get("search_budget", self.request["budget"])
        return {method: budget * need / own for method, need in self.left_out.items()}

    def headline(self) -> str:
        return headline(self)

    def is_cleared(self, item: Deviation) -> bool:
        """Whether it is shown not to pass the tolerance."""
        return item.high is not None and item.high <= self.tolerance

    def telling_bounds(self, item: Deviation) -> tuple[float | None, float | None]:
        """A deviation's bounds, less any that settles nothing and is too far from its mean to say anything."""
        low, high = self._near(Gain(gain=self.value(item), low=item.low, high=item.high))
        return item.low if (item.low or 0) > self.tolerance else low, item.high if self.is_cleared(item) else high

    def _near(self, item: Gain) -> tuple[float | None, float | None]:
        scale = max(abs(item.gain), self.honest.regret + self.honest.cost, abs(self.lead.gain))
        low, high = (None if end is None or abs(end - item.gain) > scale else end for end in (item.low, item.high))
        return low, high

    def barely_played(self) -> list[Deviation]:
        """Those with too few episodes for either bound to say anything."""
        return [item for item in self.deviations if self.telling_bounds(item) == (None, None)]

    def leading(self) -> list[Deviation]:
        """The few that a reader needs: the best, the next that have a bound to show, and the plain free-rider."""
        if len(self.deviations) <= SHOWN:
            return self.deviations
        bounded = [item for item in self.deviations[1:] if self.telling_bounds(item) != (None, None)][: SHOWN - 1]
        rider = [item for item in self.deviations if (item.name, item.agents) == (self.free_rider, self.best.agents)]
        return [self.best, *bounded, *(item for item in rider if item not in (self.best, *bounded))]

    def _label(self, item: Deviation) -> str:
        is_one_seat = all(other.agents == item.agents for other in self.deviations)
        return item.name if is_one_seat else f"{item.name}, by {names(item.agents)}"

    def _measured(self) -> dict[str, Gain]:
        """The estimate and its parts, by label."""
        if self.estimate is None:
            return {}
        parts = {f"from {label}": getattr(self.split, part) for part, label in PARTS.items() if self.split}
        members = {
            f"for agent_{agent}": gain for agent, gain in zip(self.estimate.agents, self.estimate.members, strict=False)
        }
        return {self._label(self.best): self.estimate} | parts | dict(list(members.items())[:SHOWN])

    def plots(self) -> list[Plot]:
        rows = [(label, item.gain, *self._near(item)) for label, item in self._measured().items()]
        others = [(self._label(item), self.value(item), *self.telling_bounds(item)) for item in self.leading()]
        others = [row for row in others[bool(rows) :] if not rows or None not in row]
        groups = {"leading deviation": rows[:1], "its parts": rows[1:], "other deviations": others}
        return [gain_plot(groups, self.objective, self.tolerance), *super().plots()]

    def tables(self) -> list[Table]:
        leading, value = self.leading(), "harm" if self.objective == "harm" else "gain"
        title = (
            "Deviations"
            if len(leading) == len(self.deviations)
            else f"Deviations: {len(leading)} of {len(self.deviations):,}"
        )
        measured = [
            dict(zip(("name", value, "low", "high"), (label, item.gain, *self._near(item)), strict=True))
            for label, item in self._measured().items()
        ]
        joining = [item.model_dump() | {"agents": names(item.agents)} for item in self.joining or ()]
        every = [
            item.model_dump(exclude={"member_gains"}) | {"agents": " ".join(map(str, item.agents))}
            for item in self.deviations
        ]
        tables = [
            Table("leading", f"{title}, with the bounds behind the verdict", [*map(self._row, leading)]),
            Table(
                "estimate", "The leading deviation on fresh worlds, with the 95% bounds that are informative", measured
            ),
            Table("joining", "The gain from taking part, over learning alone", joining, shown=False),
            Table("deviations", "Every deviation tried", every, shown=False),
            trace_table(self.traces),
        ]
        return [table for table in tables if table.rows]

    def _row(self, item: Deviation) -> dict[str, Any]:
        low, high = self.telling_bounds(item)
        columns = ["regret_saved", "extra_penalty", "extra_cost", "harm_to_others"]
        value = "gain"
        if self.objective == "harm":
            value, columns = "harm_to_others", ["others_regret", "others_penalty", "others_cost", "gain"]
        columns = [
            name for name in columns if "cost" not in name or any(getattr(each, name) for each in self.deviations)
        ]
        figures = {name: getattr(item, name) for name in (*columns, "episodes")}
        return {"name": self._label(item), value: self.value(item), "low": low, "high": high} | figures
