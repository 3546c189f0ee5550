"""Searches in the other seats. A cheat that pays in one seat only is not found by training in another."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from collab_env.core.problem import Problem
from collab_env.execution.budget import LEAST_BUDGET
from collab_env.studies.audit.evidence import Evidence
from collab_env.studies.audit.pairs import Candidate

FURTHER_WORK = 4  # of all the other seats together, as a multiple of the first seat's
LEAST_WORK = 0.25  # of each, as a share of the first seat's, or of a budget of 1 if that is less


def train_elsewhere(
    evidence: Evidence, search: Callable[[Problem, float], list[Any]], budget: float
) -> tuple[list[Any], int]:
    """Add what the searches find in each other seat to the candidates. Also, how many seats the budget left out."""
    field = evidence.field
    waiting = [
        (number, problem)
        for number, problem in enumerate(field.problems)
        if set(problem.agents) != set(field.trained) and not evidence.has_no_room(problem)
    ]
    affordable, everything = waiting[: int(FURTHER_WORK * max(budget, 1) / LEAST_WORK)], []
    share = max(budget * min(FURTHER_WORK / max(len(affordable), 1), 1), LEAST_BUDGET)
    for position, (number, problem) in enumerate(affordable, 1):
        where = f"seat-{problem.agents[0]}" if problem.coalition == 1 else f"coalition-{number}"
        with evidence.search.runner.progress.remarking(f"in further seat {position} of {len(affordable)}"):
            found = [_renamed(item, where) for item in search(problem, share)]
        evidence.admit([Candidate(item.name, problem, item.policy) for item in found])
        everything += found
    return everything, len(waiting) - len(affordable)


def _renamed(found: Any, where: str) -> Any:
    name = f"{found.name}-{where}"
    curve = found.curve.model_copy(update={"name": name})
    return replace(found, name=name, curve=curve, saved=replace(found.saved, name=name))
