"""Figures and seats, as an audit's sentences give them."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from collab_env.stats.estimate import Estimate
from collab_env.studies.audit.records import Gain

MOST_NAMED = 8  # runs of neighbouring seats


def figure(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value + 0.0:.3g}"


def interval(item: Gain, label: str = "") -> str:
    """In brackets, after a space. It is empty if there are no bounds."""
    if item.low is None or item.high is None:
        return ""
    return f" ({label}{figure(item.low)} to {figure(item.high)})"


def unexplained_proofs(audits: Iterable[tuple[str, Estimate]]) -> list[str]:
    """A note for a table of audits' verdicts and gains, if some row seems to contradict itself."""
    if not any(verdict == "profitable" and gain.interval[0] <= 0 for verdict, gain in audits):
        return []
    return [
        "A verdict can be profitable beside an interval that includes zero. The gain was proven on one set of worlds, "
        "and its size was then measured on others, with the budget that was left. A larger budget narrows the interval."
    ]


def listing(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def names(agents: Sequence[int]) -> str:
    """Such as "agent_0 to agent_5 and agent_9"."""
    runs = [[agent for _, agent in run] for _, run in groupby(enumerate(agents), lambda pair: pair[1] - pair[0])]
    parts = []
    for run in runs[:MOST_NAMED]:
        parts += [f"agent_{run[0]} to agent_{run[-1]}"] if len(run) > 3 else [f"agent_{agent}" for agent in run]
    rest = sum(map(len, runs[MOST_NAMED:]))
    return listing([*parts, f"{rest} more"] if rest else parts)
