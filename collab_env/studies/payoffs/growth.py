"""How a payoff table grew, as it is printed and saved."""

from typing import Any, Literal

from pydantic import Field

from collab_env.records import Record
from collab_env.reports.parts import Plot, Series, Table
from collab_env.reports.summary import COLUMNS, Summary
from collab_env.stats.estimate import Estimate
from collab_env.studies.audit.notes import left_out_notes
from collab_env.studies.audit.wording import figure


class Step(Record):
    """An equilibrium of the table so far, and an audit of it in the real game."""

    mixture: dict[str, float]
    regret: float  # per agent, when all draw from the mixture
    regret_se: float | None = None
    response: str  # the best deviation found
    agent: int = 0  # who plays it
    gain: Estimate  # its gain over drawing from the mixture, on fresh worlds
    verdict: Literal["profitable", "none-found", "inconclusive"]
    added: str | None  # the strategy that then joined the table
    searches: tuple[str, ...] = ()  # those that ran in the audit
    left_out: dict[str, float] = Field(default_factory=dict)  # the usual ones that did not, and the budgets they need


class Growth(Record):
    steps: list[Step]
    stopped: Literal["no-gain", "nothing-new", "limit"]
    table_players: int  # fewer than the result's `players` if the table was reduced
    # The rest are of the last mixture, on fresh worlds, as means over all agents.
    final: Summary
    honest: Summary
    alone: Summary | None  # if the game has a form with no sharing
    over_honest: Estimate  # in utility
    over_alone: Estimate | None

    def headline(self, tolerance: float, random_seats: bool = False) -> str:
        last, count = self.steps[-1], sum(step.added is not None for step in self.steps)
        gains = f"{last.response}, {'loses' if last.gain.mean < 0 else 'gains'} {figure(abs(last.gain.mean))}"
        gains += f" for agent_{last.agent}" * random_seats
        ending = {
            "no-gain": f"No deviation tried gains more than the tolerance of {figure(tolerance)} there."
            if last.verdict == "none-found"
            else f"There the best deviation found, {gains}. That is within the tolerance of {figure(tolerance)}, but "
            "the bounds do not rule out more.",
            "nothing-new": f"That is not settled: a strategy of the table, {gains} there. "
            + (
                "It may pay in that seat only, which no mixture for all can settle."
                if random_seats
                else "Raise the budget."
            ),
            "limit": f"That is not yet an equilibrium: the next best response, {gains}. Grow the table further."
            if last.verdict == "profitable"
            else f"That may not be an equilibrium: the next best response, {gains} in the episodes played, but the "
            "bounds do not settle it. Raise the budget.",
        }[self.stopped]
        if self.stopped == "no-gain":
            ending = " ".join([ending, *left_out_notes([last.left_out])])
        alone = f", and {figure(self.alone.utility)} when each learns alone" if self.alone else ""
        return (
            f"With {count} best response{'s' * (count != 1)} added, play ends at {mixture_name(last.mixture)}. "
            f"{ending} Utility per agent is {figure(self.final.utility)}, against {figure(self.honest.utility)} when "
            f"all are honest{alone}."
        )

    def tables(self) -> list[Table]:
        steps = [
            {"step": number, "mixture": mixture_name(step.mixture), "regret": step.regret}
            | {"regret_se": step.regret_se, "response": step.response}
            | step.gain.columns("gain")
            | {"verdict": step.verdict, "added_as": step.added}
            for number, step in enumerate(self.steps)
        ]
        shares = [{"strategy": name, "share": share} for name, share in self.steps[-1].mixture.items()]
        rows = ("the final mixture", self.final, None), ("all honest", self.honest, self.over_honest)
        welfare = [_welfare(*row) for row in (*rows, ("each alone", self.alone, self.over_alone)) if row[1]]
        return [
            Table("steps", "Each step's equilibrium, and the best response to it", steps),
            Table("mixture", "The final mixture", shares),
            Table("welfare", "Welfare per agent, and the final mixture's lead in utility", welfare),
        ]

    def plots(self, tolerance: float) -> list[Plot]:
        x, gains = range(len(self.steps)), [step.gain for step in self.steps]
        y, low, high = ([getattr(gain, part) for gain in gains] for part in ("mean", "low", "high"))
        shares = [
            Series(name=name, x=x, y=[step.mixture.get(name, 0) for step in self.steps])
            for name in self.steps[-1].mixture
        ]
        return [
            Plot(
                name="gain_by_step",
                title="The best response's gain at each step",
                x_label="strategies added",
                y_label="gain",
                series=[Series(name="best response", x=x, y=y, low=low, high=high)],
                style="points",
                reference=tolerance,
                reference_label="tolerance",
            ),
            Plot(
                name="mixture_by_step", title="The mixture", x_label="strategies added", y_label="share", series=shares
            ),
        ]


def mixture_name(mixture: dict[str, float]) -> str:
    used = {name: share for name, share in mixture.items() if share}
    if len(used) == 1:
        return f"all {next(iter(used))}"
    return " + ".join(f"{100 * share:.3g}% {name}" for name, share in used.items())


def _welfare(name: str, summary: Any, lead: Estimate | None) -> dict[str, Any]:
    leads = lead.columns("lead") if lead else dict.fromkeys(["lead", "lead_low", "lead_high"])
    columns = dict.fromkeys(["regret", "regret_se", *COLUMNS])
    return {"play": name, **{column: getattr(summary, column) for column in columns}, **leads}
