"""The deviations that an audit tries, by name."""

import re
from collections.abc import Mapping
from numbers import Integral
from typing import Any

from collab_env.core.game import Game
from collab_env.core.policy import player_name
from collab_env.core.problem import Problem
from collab_env.errors import InputError, unknown
from collab_env.execution.runner import Runner
from collab_env.learning.plan.explaining import parts_of
from collab_env.learning.players import make_player
from collab_env.learning.search import METHODS, search_in_turn
from collab_env.learning.trained.playing import TrainedPolicy

SEARCHES, USUAL = ("scripted", *METHODS), ("scripted", "cma", "plan")


def checked_searches(search: Any, deviations: Any) -> list[str]:
    """By default the usual ones, unless the deviations to try are given."""
    usual = USUAL if deviations is None else ["scripted"]
    searches = list(dict.fromkeys([search] if isinstance(search, str) else search or usual))
    for method in searches:
        if method not in SEARCHES:
            raise unknown("search", method, SEARCHES)
    return searches


def listed_deviations(game: Game, deviations: Any, searches: list[str]) -> dict[str, Any]:
    """Those that need no search: the user's own, or else the library or just its free-rider, and honest play."""
    if deviations is not None:
        return _given(game, deviations)
    library = {
        name: player for name, player in game.library().items() if "scripted" in searches or name == game.free_rider
    }
    return library | {"honest": game.honest}


def gather_deviations(
    problem: Problem, listed: dict[str, Any], searches: list[str], seed: int, runner: Runner, budget: float
) -> tuple[dict[str, Any], list[Any], dict[str, float]]:
    """Every deviation to try in every seat, what each search found, and the budgets that those left out need.

    `problem` is that of the seat with the most to gain, so it is the one in which searches train.
    """
    methods = [method for method in searches if method != "scripted"]
    left_out: dict[str, float] | None = {} if tuple(searches) == USUAL else None
    found = search_in_turn(methods, problem, seed, runner, budget, list(listed.values()), left_out)
    if clash := [item.name for item in found if item.name in listed]:
        raise InputError(f"{clash[0]!r} is the name of a search's result, so give your deviation another.")
    return listed | {item.name: item.policy for item in found}, found, left_out or {}


def found_in_words(game: Game, found: list[Any], name: str) -> list[str]:
    """What the deviation of that name does, if a search found it. Its name says nothing."""
    sentences = [part.sentence for item in found if item.name == name for part in parts_of(game, item.policy)]
    return [f"{name} is what a search found. {' '.join(sentences)}"] if sentences else []


def made_elsewhere(listed: dict[str, Any]) -> list[str]:
    """Notes on the deviations that were trained in another game."""
    players = (player for given in listed.values() for player in (given if isinstance(given, list) else [given]))
    return list(dict.fromkeys(note for each in players if isinstance(each, TrainedPolicy) for note in each.notes))


def _given(game: Game, deviations: Any) -> dict[str, Any]:
    if not isinstance(deviations, Mapping):
        listed = deviations if isinstance(deviations, list | tuple) else [deviations]
        deviations = {}
        for position, given in enumerate(listed, 1):
            name = " & ".join(map(player_name, given)) if isinstance(given, list) else player_name(given)
            is_new = name in deviations and deviations[name] != given
            deviations[f"{name} ({position})" if is_new else name] = given
    if not deviations:
        raise InputError("The list of deviations is empty.")
    for name in deviations:
        if isinstance(name, Integral) or re.fullmatch(r"agent_\d+|others", str(name)):
            raise InputError(
                f"The keys of deviations are labels, but {name!r} looks like a seat. Choose who deviates with agent=, "
                "as in audit(deviations=['greedy'], agent=3)."
            )
    return {
        str(name): [make_player(game, item) for item in given] if isinstance(given, list) else make_player(game, given)
        for name, given in deviations.items()
    }
