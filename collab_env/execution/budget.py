"""How much work a study may do. Seconds are nominal: they come from a formula, so that a seed repeats anywhere."""

import math
from numbers import Real
from typing import Any

from collab_env.errors import InputError

BUDGET_SECONDS = 1200.0  # a budget of 1: about ten minutes on two cores
LEAST_BUDGET, MAX_BUDGET, SEARCH_FAVOUR = 1e-6, 1000, 5
OVERRUN, ALWAYS_ALLOWED = 4, 60.0  # work is refused if it is past this many budgets, and past this many seconds


def check_number(name: str, value: Any, least: float, most: float) -> float:
    if not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}.")
    return float(value)


def check_budget(budget: Any, name: str = "budget") -> float:
    return check_number(name, budget, LEAST_BUDGET, MAX_BUDGET)


def budget_seconds(budget: Any) -> float:
    return BUDGET_SECONDS * check_budget(budget)


def audit_budgets(budget: float, share: float) -> dict[str, Any]:
    """For one of a study's many audits. A missed cheat is worse than a wide bound, so searches get more."""
    return {
        "budget": max(budget * share, LEAST_BUDGET),
        "search_budget": max(budget * min(SEARCH_FAVOUR * share, 1), LEAST_BUDGET),
    }


def refuse_overrun(work: str, seconds: float, budget: float, unit: float = BUDGET_SECONDS) -> None:
    """Refuse, before it starts, work that cannot be made smaller and is far past `budget` times `unit` seconds."""
    if seconds > max(OVERRUN * unit * budget, ALWAYS_ALLOWED):
        enough = rounded_up(seconds / unit)
        advice = f"pass a budget of {enough:g}" if enough <= MAX_BUDGET else "split the work"
        raise InputError(
            f"{work} would take about {_duration(seconds)} of CPU, far past the budget of "
            f"{_duration(unit * budget)}. Ask for a smaller game or fewer episodes, or {advice}."
        )


def rounded_up(value: float) -> float:
    """To two significant digits, which is all that a forecast has."""
    digits = 1 - math.floor(math.log10(value))
    return round(math.ceil(value * 10.0**digits) / 10.0**digits, digits)


def _duration(seconds: float) -> str:
    unit, size = next((each for each in (("hours", 3600), ("minutes", 60)) if seconds >= 2 * each[1]), ("seconds", 1))
    return f"{seconds / size:,.0f} {unit}" if seconds >= 10 else f"{seconds:.2g} {unit}"
