"""Find out whether an episode depends on anything but its seed and its world's number.

Every result assumes that it does not. Users' code can break that without any error, so it is tried before it is used.
"""

import copy
import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from collab_env.core.game import Game
from collab_env.core.plugins import is_ours
from collab_env.core.policy import Player, player_name
from collab_env.core.random import Worlds
from collab_env.errors import InputError
from collab_env.execution.costs import episode_cost, set_of, step_overhead
from collab_env.execution.fingerprint import Fingerprint

SPOT_WORLDS, SPOT_SECONDS, CLOSER_LOOK_SECONDS = 3, 0.1, 3.0  # the seconds are nominal, and for each play
MOST_SPOT_WORLDS = 24
ROUNDING = 1e-4  # the last digits of a product can depend on the size of the batch, more so in float32

_USE_KEYED = (
    "Draw from `round.random` or `view.random` in a mechanism, from the argument `random` in a game, from "
    '`self.random(observations)` in a Policy, or from a generator seeded with observation["private_seed"] in a '
    "function."
)
UNSEEDED = f"uses unseeded randomness, or state outside the object: the same seed gave different episodes. {_USE_KEYED}"
OWN_GENERATOR = f"uses unseeded randomness: it draws from a generator of its own, which ignores the seed. {_USE_KEYED}"
ACROSS_EPISODES = (
    "lets state leak between episodes: played again, the same worlds gave different episodes. Keep what changes in "
    "`memory`, or for a `Trained` agent in `state=`, not on the object."
)
ACROSS_WORLDS = (
    "lets state leak between worlds: a world played alone differed from the same world in a batch. The first axis of "
    "every array holds unrelated worlds, so never sum or average over it, and keep what changes in `memory`, "
    "or for a `Trained` agent in `state=`."
)

Snapshot = Mapping[str, np.ndarray]


def find_fault(game: Game, profile: Sequence[Player], n_worlds: int, steps: int, seed: int = 0) -> str | None:
    """What is wrong, to follow the culprit's name, if the first steps of some worlds do not repeat."""
    worlds = np.array(Worlds.REPLAY.first(n_worlds))

    def play(subject: tuple[Game, Sequence[Player]], rows: slice = slice(None)) -> Snapshot:
        return _play(*subject, seed, worlds[rows], steps)

    used = fresh_copy(game, profile)
    first = play(used)
    if not _agree(first, play(used)):
        if not _agree(first, play(fresh_copy(game, profile))):
            return UNSEEDED
        return OWN_GENERATOR if _generators_matter(game, profile, first, play) else ACROSS_EPISODES
    if _generators_matter(game, profile, first, play):
        return OWN_GENERATOR
    last = {name: values[-1:] for name, values in first.items()}
    return None if _agree(last, play(fresh_copy(game, profile), slice(-1, None)), ROUNDING) else ACROSS_WORLDS


def play_alike(subjects: Sequence[tuple[Game, Sequence[Player]]], n_worlds: int, steps: int, seed: int) -> bool:
    """Whether two games, each with its profile, give the same first steps."""
    first, second = (_play(*fresh_copy(*subject), seed, np.arange(n_worlds), steps) for subject in subjects)
    return _agree(first, second)


def affordable_steps(game: Game, profile: Sequence[Player], n_worlds: int, seconds: float) -> int:
    whole = n_worlds * episode_cost(game, profile) + step_overhead(game, profile)
    return max(1, int(game.n_steps * min(1.0, seconds / whole)))


class SpotChecks:
    """A brief trial of each of a user's objects, once with and once without a scripted deviator in the game."""

    def __init__(self) -> None:
        self._passed: dict[tuple[int, bool], Any] = {}  # holds each object, so that its id is not used again

    def vet(self, game: Game, profile: Sequence[Player], has_users_code: bool) -> None:
        """With `has_users_code`, one of our own objects may be wrapping a user's."""
        players = set_of(profile)
        named: list[tuple[Any, str]] = [(type(game), game.name), (game.mechanism, game.mechanism_name)]
        # A player that is only data, such as a rule, names the `logic` that plays it. That is tried once for all.
        in_python = (player for player in players if not game.runs_compiled(player))
        named += [(getattr(each, "logic", each) if is_ours(each) else each, player_name(each)) for each in in_python]
        is_mixed = len(players) > 1
        suspects = [
            (item, name)
            for item, name in named
            if (id(item), is_mixed) not in self._passed
            and (not is_ours(item) or (has_users_code and Fingerprint(item).has_users_code))
        ]
        if not suspects:
            return
        seconds = CLOSER_LOOK_SECONDS if _changes_in_play(game, profile) else SPOT_SECONDS
        # Where episodes are cheap, more worlds keep a few unseeded coin flips from agreeing by chance.
        count = int(min(max(seconds / episode_cost(game, profile), SPOT_WORLDS), MOST_SPOT_WORLDS))
        if fault := find_fault(game, profile, count, affordable_steps(game, profile, count, seconds)):
            names = [name for item, name in named if not is_ours(item)] or [name for _, name in suspects]
            raise InputError(f"{' or '.join(names)} {fault}")
        self._passed |= {(id(item), is_mixed): item for item, _ in suspects}


def _changes_in_play(game: Game, profile: Sequence[Player]) -> bool:
    """Whether play alters the objects or a global generator. That may be a harmless cache, or may tell only later."""
    game, profile = fresh_copy(game, profile)

    def state() -> str:
        return Fingerprint(game, profile, np.random.get_state(), hash(random.getstate())).digest  # noqa: NPY002

    before = state()
    _play(game, profile, 0, np.zeros(1), affordable_steps(game, profile, 1, SPOT_SECONDS))
    return state() != before


def _generators_matter(game: Game, profile: Sequence[Player], expected: Snapshot, play: Any) -> bool:
    """Each seat's copy of a callable starts from the same generator, so it repeats although the seed has no say."""
    others: dict[int, Any] = {}
    for generator in Fingerprint(game, profile).generators:
        other = others[id(generator)] = copy.deepcopy(generator)
        for _ in range(7):
            other.random()
    return bool(others) and not _agree(expected, play(fresh_copy(game, profile, others)))


def fresh_copy(game: Game, profile: Sequence[Player], replaced: Any = ()) -> tuple[Game, Sequence[Player]]:
    """The trial must not leave its own marks on the user's objects."""
    game = copy.copy(game)
    with suppress(TypeError):  # they hold a lock or an open file
        game.mechanism, profile = copy.deepcopy((game.mechanism, profile), dict(replaced))
    return game, profile


def _play(game: Game, profile: Sequence[Player], seed: int, worlds: np.ndarray, steps: int) -> Snapshot:
    engine = game.engine(profile, len(worlds))
    engine.reset(seed, worlds)
    engine.advance(until=steps)
    return {name: engine.state[name] for name in ("losses", *game.state_fields)}


def _agree(first: Snapshot, second: Snapshot, tolerance: float = 1e-9) -> bool:
    return all(
        np.allclose(values, second[name], tolerance, tolerance * np.median(abs(values)) + 1e-9, equal_nan=True)
        for name, values in first.items()
    )
