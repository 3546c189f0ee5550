"""A game: a scenario's settings and data, under one mechanism."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from collab_env.core.block import Shapes, check_size, row_words
from collab_env.core.compiled.views import View
from collab_env.core.engine import Engine
from collab_env.core.mechanism import Mechanism, compiled
from collab_env.core.observations import Entry
from collab_env.core.policy import Player, Strategy
from collab_env.core.random import KeyedRandom
from collab_env.core.settings import SATURATION, Settings
from collab_env.errors import InputError


class Game(ABC):
    """Everything needed to play episodes. It pickles with its data, so workers need no files."""

    name: ClassVar[str]
    env_name: ClassVar[str]  # its version moves only when behaviour does
    settings_class: ClassVar[type[Settings]]
    engine_class: ClassVar[type[Engine]]
    world: ClassVar[View]
    observed: ClassVar[Mapping[str, Entry]]
    state_fields: ClassVar[tuple[str, ...]]  # what a PettingZoo env's `state()` shows
    honest: ClassVar[Strategy]
    free_rider: ClassVar[str] = "greedy"  # the deviation that an audit always shows
    _factored_for: tuple[int, ...] = ()
    _factors: Any = None

    def __init__(
        self,
        scenario: str,
        defaults: Mapping[str, Any],
        given: Mapping[str, Any],
        mechanism: Mechanism,
        mechanism_name: str,
        like: "Game | None" = None,
    ) -> None:
        """`like` is a game with the same ratings, whose factors are kept if they fit."""
        self.scenario, self.mechanism, self.mechanism_name = scenario, mechanism, mechanism_name
        self._defaults, self._given = dict(defaults), dict(given)
        ratings = given.get("ratings")
        if hasattr(ratings, "columns"):
            given = {**given, "ratings": "<DataFrame>"}
        self.settings: Any = self.settings_class.build(defaults, given)
        self.data_hash: str | None = None
        if self.settings.source == "ratings":
            self._factored_for = self._factor_sizes()
            if like is not None and like._factored_for == self._factored_for:
                self.data_hash, self._factors = like.data_hash, like._factors
            else:
                from collab_env.data import load_ratings  # loads pandas

                table = load_ratings(self.settings.ratings if ratings is None else ratings)
                self.data_hash, self._factors = table.digest, self._factorise(table, *self._factored_for)
            self._use_factors()
        check_size(8 * row_words(self.world, self.shapes), "One world of this size")

    def variant(self, mechanism: Mechanism | None = None, mechanism_name: str = "", **settings: Any) -> Self:
        """The same scenario with other settings or another mechanism."""
        return type(self)(
            self.scenario,
            self._defaults,
            self._given | settings,
            mechanism or self.mechanism,
            mechanism_name or self.mechanism_name,
            None if "ratings" in settings else self,
        )

    def without_table(self) -> Self:
        """This game without a DataFrame that it was given. Only a `variant` with other factors would need it."""
        if not hasattr(self._given.get("ratings"), "columns"):
            return self
        game = copy.copy(self)
        game._given = self._given | {"ratings": self.settings.ratings}
        return game

    def engine(self, profile: Sequence[Player] | None = None, n_worlds: int = 1) -> Engine:
        return self.engine_class(self, profile or [self.honest] * self.settings.n_agents, n_worlds)

    @cached_property
    def world_bytes(self) -> int:
        memory = self.mechanism.memory(self.settings).values()
        return 8 * (row_words(self.world, self.shapes) + sum(np.size(value) for value in memory))

    @cached_property
    def payment_range(self) -> tuple[float, float]:
        """The range of one penalty after the cap. An unbounded end is infinite."""
        declared = self.mechanism.payment_range(self.settings)
        try:
            low, high = map(float, declared)
        except (TypeError, ValueError):
            low = high = math.nan
        if not low <= high:
            raise InputError(f"The payment_range of {self.mechanism_name} must be (low, high), not {declared!r:.60}.")
        high = min(high, self.mechanism.cap(self.settings))
        return min(low, high) if low > -SATURATION else -math.inf, high if high < SATURATION else math.inf

    @cached_property
    def payment_limits(self) -> tuple[float, float]:
        """The range that the engine enforces: finite, with room for rounding."""
        low, high = (min(max(end, -SATURATION), SATURATION) for end in self.payment_range)
        return low - 1e-9 * (1 + abs(low)), high + 1e-9 * (1 + abs(high))

    def runs_compiled(self, player: Player) -> bool:
        """Whether the player is a scripted strategy. A subclass that changes how it acts is not."""
        return isinstance(player, Strategy) and type(player).__call__ is type(self.honest).__call__

    @property
    def steps_in_python(self) -> bool:
        """Whether the mechanism has a NumPy hook, which stops the compiled loop at every step."""
        hooks = (getattr(self.mechanism, name) for name in self.engine_class.hooks if name != "open")
        return any(hook is not None and not isinstance(hook, compiled) for hook in hooks)

    @property
    def assumes_a_round_per_pull(self) -> bool:
        """Whether `most_rounds` is the horizon only because the mechanism declares no limit."""
        return False

    @property
    def shared_cost(self) -> float:
        """The part of `episode_cost` that runs of one world pay just once, after `Engine.share_draws`."""
        return 0.0

    @property
    @abstractmethod
    def report_size(self) -> int: ...

    @property
    @abstractmethod
    def n_steps(self) -> int:
        """The value of `time` at the end of an episode."""

    @property
    @abstractmethod
    def episode_cost(self) -> float:
        """Nominal seconds for a scripted episode, by a formula. Budgets use it, so that a seed repeats anywhere."""

    @property
    @abstractmethod
    def shapes(self) -> Shapes:
        """The shape of each array in a world."""

    @abstractmethod
    def initial_state(self) -> Mapping[str, Any]:
        """The fields that every world starts with. The rest start at zero."""

    @abstractmethod
    def draw_truth(self, random: KeyedRandom) -> Mapping[str, np.ndarray]:
        """The fields that differ from world to world at the start."""

    @abstractmethod
    def library(self) -> dict[str, Strategy]:
        """The scripted deviations that an audit tries, by name."""

    def deviation(self, name: str) -> Strategy | None:
        """The scripted deviation of that name, if there is one."""
        return self.library().get(name)

    @abstractmethod
    def baselines(self) -> dict[str, Player]:
        """The named policies that are not deviations."""

    @abstractmethod
    def without_sharing(self) -> "Game":
        """The game that one agent would face alone."""

    @abstractmethod
    def most_rounds(self, seen: int) -> int:
        """How many penalties an audit assumes that one agent can face in an episode, given the most it has seen."""

    @abstractmethod
    def _factor_sizes(self) -> tuple[int, ...]:
        """The settings that `_factorise` takes."""

    @abstractmethod
    def _factorise(self, ratings: Any, *sizes: int) -> Any: ...

    def _use_factors(self) -> None:  # noqa: B027
        """Derive what follows from `_factors`."""
