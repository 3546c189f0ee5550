"""The kinds of player: scripted strategies, batched NumPy policies, plain functions, and learners."""

import dataclasses
import math
import os
import threading
from collections import UserDict
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from collab_env.core.block import Block, Index, NumpyBlock, call_with_memory, read_only
from collab_env.core.compiled.control import REPORT, WAIT
from collab_env.core.compiled.draws import POLICY
from collab_env.core.random import KeyedRandom
from collab_env.core.settings import SATURATION
from collab_env.errors import InputError, unknown
from collab_env.values import parse_value

Observation = Mapping[str, Any]
Action = Mapping[str, Any]

SEED = "private_seed"  # the key of an observation from which a policy's randomness comes


class Outside(Enum):
    LEARNER = "learner"


LEARNER = Outside.LEARNER  # a seat whose actions the engine's caller supplies


def choice(*options: str) -> Any:
    """A knob that takes one of some names, the first by default."""
    return dataclasses.field(default=options[0], metadata={"options": options})


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Strategy:
    """A point in a game's family of scripted strategies. The defaults are the honest strategy.

    Called on an observation, it returns an action. In an engine the same compiled rule runs with no call to Python.
    """

    game: ClassVar[str | None]
    knob_names: ClassVar[tuple[str, ...]]

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if getattr(type(self), field.name, field.default) != field.default:
                raise InputError(
                    f"{type(self).__name__}.{field.name} would be ignored. To change a default, annotate it and mark "
                    "the class with @dataclass(frozen=True, kw_only=True)."
                )
        for field in _parameters(type(self)):
            value, options = getattr(self, field.name), field.metadata.get("options")
            if options and value not in options:
                raise unknown(field.name, value, options)
            if not options and not (isinstance(value, int | float | np.number) and -SATURATION <= value <= SATURATION):
                raise InputError(f"{field.name} must be a finite number within ±{SATURATION:g}, not {value!r:.60}.")

    @cached_property
    def knobs(self) -> np.ndarray:
        """The parameters as the compiled rules read them."""
        options = {field.name: field.metadata.get("options") for field in _parameters(type(self))}
        values = [(getattr(self, name), options[name]) for name in self.knob_names]
        return read_only(np.array([names.index(value) if names else value for value, names in values], float))

    @cached_property
    def deviates(self) -> bool:
        return bool(self.changes())

    @cached_property
    def quiet_rounds(self) -> float:
        """For how many of the first penalties it is certain to have played honestly."""
        return 0 if self.deviates else math.inf

    def changes(self) -> dict[str, Any]:
        """The parameters that differ from the honest strategy's."""
        values = ((field, getattr(self, field.name)) for field in _parameters(type(self)))
        return {field.name: value for field, value in values if value != field.default}

    def replace(self, **changes: Any) -> Self:
        names = [field.name for field in dataclasses.fields(self)]
        for name in changes.keys() - names:
            raise unknown("strategy parameter", name, names)
        return dataclasses.replace(self, **changes)

    @property
    def name(self) -> str:
        """Such as "bonus=0,estimate=round". Wherever a policy is named, this text stands for the strategy."""
        return ",".join(f"{name}={value}" for name, value in self.changes().items()) or "honest"

    def with_text(self, text: str) -> Self:
        """This strategy with the changes in a text of the form that `name` has."""
        pairs = (part.partition("=") for part in text.split(","))
        return self.replace(**{name.strip(): parse_value(value) for name, _, value in pairs})

    def with_knobs(self, knobs: np.ndarray) -> Self:
        """The strategy whose `knobs` these are."""
        options = {field.name: field.metadata.get("options") for field in _parameters(type(self))}
        values = ((name, options[name], value) for name, value in zip(self.knob_names, knobs.tolist(), strict=True))
        return self.replace(**{name: names[int(value)] if names else value for name, names, value in values})

    def seat(self, env: Any) -> Callable[[Observation], Action]:
        """The strategy itself, since it is already a function of one agent's observations and has no memory."""
        return self

    def __call__(self, observation: Observation) -> Action:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.changes().items())})"


def _parameters(kind: type) -> list[dataclasses.Field]:
    """Each as it was first declared. A subclass may change a default, but not what counts as honest."""
    declared = (vars(base).get("__dataclass_fields__", {}) for base in kind.__mro__)
    first = {name: field for fields in declared for name, field in fields.items()}
    return [first[field.name] for field in dataclasses.fields(kind)]


def scratch_world(build: Callable[..., Block], *sizes: int) -> Block:
    """A reusable one-world block, in which a strategy's compiled rule is shown a single observation."""
    return _scratch_world(build, sizes, threading.get_ident())


@lru_cache(maxsize=16)
def _scratch_world(build: Callable[..., Block], sizes: tuple[int, ...], thread: int) -> Block:
    return build(*sizes)


class Policy:
    """A policy in NumPy that decides for many worlds at once. Keep state in `memory`, never on the object."""

    def memory(self, settings: Any) -> Mapping[str, Any]:
        """The arrays that one agent starts an episode with."""
        return {}

    def act(self, observations: Observation, memory: Any) -> Action:
        """Map observations with a leading axis to {"arm": (n,), "report": (n, size)}. No report means an honest one.

        Rows may be in different phases. In place of an action, {"knobs": (n, P), "decisions": (n,)} leaves that many
        decisions to a scripted strategy (see `Engine.delegate`). Given both, a row with no decisions takes the action.
        """
        raise NotImplementedError(f"{type(self).__name__} must define act(observations, memory).")

    def begin(self, settings: Any, n_rows: int) -> "Playing":
        """This policy at play in so many seats. Only a policy whose state is more than arrays need replace it."""
        return Playing(self, settings, n_rows)

    def decisions(self, asked: int) -> int:
        """About how often `act` runs in an episode in which an agent has `asked` decisions. Budgets go by it."""
        return asked

    @staticmethod
    def random(observations: Observation) -> KeyedRandom:
        """Draws private to each row's agent and decision, and fixed by the seed. A second call draws afresh."""
        kept = getattr(observations, "__dict__", {})  # starting again would repeat the draws, and so correlate them
        if "random" not in kept:
            moments = 4 * observations["time"][:, 0].astype(np.int64) + observations["phase"]
            kept["random"] = KeyedRandom(observations[SEED], POLICY, moments)
        return kept["random"]

    def seat(self, env: Any) -> Callable[[Observation], Action]:
        """This policy as a function of one agent's observations in an environment, with a memory of its own."""
        return Seated(self, env.unwrapped.game)


class Playing:
    """A batched policy, with a numbered row of memory for each seat that it holds in each world."""

    def __init__(self, policy: Policy, settings: Any, n_rows: int) -> None:
        self.policy, self.memory = policy, NumpyBlock.from_values(policy.memory(settings), n_rows)

    def reset(self, rows: Index) -> None:
        self.memory.reset(rows)

    def act(self, observations: Observation, rows: np.ndarray) -> Action:
        return call_with_memory(self.policy.act, observations, self.memory, self.memory.index(rows))


def as_batch(observation: Observation) -> Observation:
    """One observation as a batch of one."""
    batch = UserDict({name: np.asarray(value)[None] for name, value in observation.items()})
    if (seed := observation.get(SEED)) is not None:  # the raw interface does not list it
        batch[SEED] = np.asarray(seed)[None]
    return batch


class Seated:
    """A batched policy, shown one agent's observations in turn. It acts as it would in an engine."""

    def __init__(self, policy: Policy, game: Any) -> None:
        self._playing, self._rows = policy.begin(game.settings, 1), np.zeros(1, np.int64)
        self._report_size = game.report_size
        self._last_moment = (math.nan, math.inf)
        self._strategy, self._delegated = game.honest, 0
        self._has_rounds = game.has_rounds

    def __call__(self, observation: Observation) -> Action:
        action = {"arm": 0, "report": np.zeros(self._report_size)}
        if observation["phase"] == WAIT:
            return action
        seed, time = observation[SEED][0], observation["time"][0]
        if seed != self._last_moment[0] or time < self._last_moment[1]:  # a new episode
            self._playing.reset(self._rows)
            self._delegated = 0
        self._last_moment = seed, time
        closes_round = self._has_rounds and observation["phase"] == REPORT  # which ends any delegation
        if closes_round or not self._delegated:
            chosen = self._playing.act(as_batch(observation), self._rows)
            if "knobs" not in chosen or ("arm" in chosen and not np.any(chosen["decisions"])):
                self._delegated = 0
                own = chosen.keys() - {"knobs", "decisions"}
                return action | {name: np.asarray(chosen[name])[0] for name in own}
            self._strategy = self._strategy.with_knobs(np.ravel(chosen["knobs"]))
            self._delegated = 1 if closes_round else int(np.ravel(chosen["decisions"])[0])
        self._delegated -= 1
        return self._strategy(observation)


@dataclasses.dataclass(frozen=True)
class Truthful:
    """Pulls as the player does, but always reports the truth."""

    player: Any

    @property
    def name(self) -> str:
        return f"{player_name(self.player)}, reporting truthfully"


class Mixture:
    """At the start of each episode, every agent who plays this draws one of the policies, and keeps to it.

    Args:
        weights: Each policy's share, as a dict such as `{"honest": 0.7, "greedy": 0.3}` or as a list of pairs.
    """

    def __init__(self, weights: Mapping[Any, float] | Sequence[tuple[Any, float]]) -> None:
        pairs = list(weights.items() if isinstance(weights, Mapping) else weights)
        shares = [share for _, share in pairs]
        if not all(isinstance(share, Real) and 0 <= float(share) < math.inf for share in shares) or not sum(shares):
            raise InputError(f"A mixture needs weights of zero or more, not all of them zero, but has {shares!r:.80}.")
        self.parts = [(player, share / sum(shares)) for player, share in pairs if share]

    @property
    def name(self) -> str:
        return " + ".join(f"{100 * share:.3g}% {player_name(player)}" for player, share in self.parts)


Player = Strategy | Policy | Callable[[Observation], Action] | Truthful | Mixture | Outside


def is_same_player(first: Any, second: Any) -> bool:
    """Scripted strategies are compared by value. Other players may hold arrays, which `==` cannot compare."""
    return first is second or (isinstance(first, Strategy) and first == second)


class Option(NamedTuple):
    """One of the plain players that a seat may get in an episode."""

    player: Any
    chance: float
    is_truthful: bool


def options_of(player: Player, chance: float = 1.0, is_truthful: bool = False) -> list[Option]:
    if isinstance(player, Truthful):
        return options_of(player.player, chance, True)
    if isinstance(player, Mixture):
        return [option for part, share in player.parts for option in options_of(part, chance * share, is_truthful)]
    return [Option(player, chance, is_truthful)]


def player_name(given: Any) -> str:
    """What results call a policy."""
    if isinstance(given, str | os.PathLike):
        return os.fspath(given)
    if isinstance(given, Strategy) and given.game and not type(given).__module__.startswith("collab_env."):
        return type(given).__name__  # a user's subclass of a shipped family
    return str(getattr(given, "name", None) or getattr(given, "__name__", type(given).__name__))
