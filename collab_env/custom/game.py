"""The base of a user's game."""

import math
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cached_property, partial
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from collab_env.core.axes import Axis
from collab_env.core.catalog import GAMES
from collab_env.core.declarations import call_of, check_arguments
from collab_env.core.game import Game
from collab_env.core.limits import Limits, Workload
from collab_env.core.observations import Observed
from collab_env.core.policy import Player, Policy
from collab_env.core.random import KeyedRandom
from collab_env.core.settings import ARGUMENT_NAMES, Settings
from collab_env.core.state import own_fields
from collab_env.core.utility import TERMS
from collab_env.custom.conduct import StepwiseConduct
from collab_env.custom.engine import NumpyEngine
from collab_env.custom.interfaces import NumpyCompact, NumpyFull
from collab_env.custom.mechanism import NumpyMechanism
from collab_env.custom.situation import NumpySituation
from collab_env.custom.state import NumpyState, observed_in
from collab_env.custom.strategy import NumpyStrategy
from collab_env.errors import InputError

OPTIONAL_MEMBERS = ("mechanisms", "most_cost", "report_size", "treats_agents_alike", "without_sharing")
KEPT_BY_THE_ENGINE = {
    "__init__": "Put its parameters in the settings, and what follows from them in properties.",
    "mechanism": 'List its mechanisms as in `mechanisms = {"mine": Mine}`.',
    "settings": "Name the class of its settings as `settings_class`.",
}


class NumpyGame(Game):
    """A game in which, at each of `horizon` steps, every agent pulls an arm and then reports.

    Define `start`, `pull` and `report`. Their arrays have a leading axis of independent worlds, and `self.settings`
    holds the settings.

    Attributes:
        settings_class: A subclass of `Settings`, with defaults for `n_agents`, `n_arms` and `horizon`.
        state_class: A subclass of `NumpyState`. It says who sees what, and so defines the observations.
        honest: An object of your `NumpyStrategy`, with its default knobs.
        deviations: The policies that an audit tries, by name. It always shows the first.
        mechanisms: Your `NumpyMechanism` classes or objects, by name. The first is the default.
        most_regret: The most regret that one pull can bring. It may be a property. The engine checks it.
        most_cost: The most that one report can cost its sender, apart from penalties.
        report_size: How many numbers a report has.
        treats_agents_alike: Declare it if no agent's number matters. An audit then needs to try only one seat.
    """

    deviations: Mapping[str, Player]
    mechanisms: ClassVar[Mapping[str, Any]] = {"none": NumpyMechanism}
    most_regret: float
    most_cost: float = 0.0
    report_size = 1

    honest: ClassVar[NumpyStrategy]
    mechanism_class = NumpyMechanism
    engine_class = NumpyEngine
    interfaces = {"compact": NumpyCompact, "full": NumpyFull}  # noqa: RUF012
    conduct = StepwiseConduct()
    situation_class = NumpySituation
    steps_in_python = True

    def start(self, state: Any, random: KeyedRandom) -> None:
        """Draw what is hidden in new worlds, and assign it to fields of `state`. Every field starts at zero."""
        raise NotImplementedError

    def pull(self, state: Any, arms: np.ndarray, random: KeyedRandom) -> np.ndarray:
        """Update `state` for the (worlds, agents) arms that were pulled, and return each pull's regret."""
        raise NotImplementedError

    def report(self, state: Any, reports: np.ndarray, random: KeyedRandom) -> np.ndarray | None:
        """Update `state` for the (worlds, agents, report_size) reports, in which zeros are the truth.

        It may return what each report cost its sender.
        """
        raise NotImplementedError

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)
        cls.env_name = vars(cls).get("env_name", f"{cls.name}_v0")

    @classmethod
    def check_class(cls) -> None:
        for part, base in ("settings_class", Settings), ("state_class", NumpyState):
            if not (isinstance(given := getattr(cls, part, None), type) and issubclass(given, base)):
                raise InputError(
                    f"{cls.name}.{part} must be a class that derives from collab_env.custom.{base.__name__}."
                )
        if not isinstance(honest := getattr(cls, "honest", None), NumpyStrategy) or honest.deviates:
            raise InputError(
                f"{cls.name}.honest must be an object of a NumpyStrategy with its defaults, such as Mine()."
            )
        _check_members(cls)
        for name, declared in cls.settings_class.model_fields.items():
            if name in ARGUMENT_NAMES:
                raise InputError(f"The setting {name!r} of {cls.name} has the name of an option. Choose another.")
            if declared.is_required():
                raise InputError(f"The setting {name!r} of {cls.name} needs a default, as in `{name}: int = 2`.")
        if cls.name in GAMES:
            raise InputError(f"{cls.name} is the name of a shipped game. Choose another.")
        if not (isinstance(cls.mechanisms, Mapping) and cls.mechanisms):
            raise InputError(f'{cls.name}.mechanisms must be a dict by name, such as {{"none": NumpyMechanism}}.')

    @classmethod
    def named_mechanisms(cls) -> Mapping[str, Any]:
        return cls.mechanisms

    def _prepare(self, like: Game | None) -> None:
        for name in "most_regret", "most_cost":
            if not (isinstance(most := getattr(self, name, None), Real) and 0 <= float(most) < math.inf):
                raise InputError(f"{self.name}.{name} must be a finite number, zero or more, not {most!r:.60}.")
        for name in "n_agents", "n_arms", "horizon":  # a subclass that gives them defaults replaces their checks
            Settings.build(dict.fromkeys(Settings.model_fields, 1), {name: getattr(self.settings, name)})
        if not (isinstance(self.report_size, int) and self.report_size >= 1):
            raise InputError(f"{self.name}.report_size must be a whole number, one or more.")
        deviations = getattr(self, "deviations", None)
        if not (isinstance(deviations, Mapping) and deviations):
            raise InputError(
                f'{self.name}.deviations must be a dict of at least one policy, such as {{"lazy": Mine(x=1)}}.'
            )
        for name, player in deviations.items():
            if isinstance(player, type) or not (isinstance(player, Policy) or callable(player)):
                raise InputError(
                    f"The deviation {name!r} of {self.name} must be a function, or an object such as Mine()."
                )

    @property
    def terms(self) -> tuple[str, ...]:  # type: ignore[override]
        return TERMS if self.most_cost else TERMS[:2]

    @property
    def observed(self) -> Mapping[str, Observed]:  # type: ignore[override]
        return observed_in(self.state_class)

    @property
    def state_fields(self) -> tuple[str, ...]:  # type: ignore[override]
        return "phase", "time", *own_fields(self.state_class)

    @property
    def free_rider(self) -> str:  # type: ignore[override]
        return next(iter(self.deviations))

    @property
    def axes(self) -> Mapping[str, Axis]:  # type: ignore[override]
        return {name: partial(_along, ends) for name, ends in self.honest.ranges().items()}

    @cached_property
    def limits(self) -> Limits:  # type: ignore[override]
        steps = np.full(self.settings.n_agents, float(self.n_steps))
        return Limits(steps * self.most_regret, steps, steps * self.most_cost)

    @cached_property
    def workload(self) -> Workload:  # type: ignore[override]
        return Workload(self.n_steps * 1e-9 * (400 * self.settings.n_agents + self.world_bytes / 8), 2 * self.n_steps)

    def sizes(self) -> dict[str, int]:
        whole = {name: value for name, value in self.settings if type(value) is int}
        return whole | super().sizes()

    def runs_compiled(self, player: Player) -> bool:
        return type(player) is type(self.honest)  # a subclass may have changed anything that `act` calls

    def draw_truth(self, random: KeyedRandom) -> Mapping[str, np.ndarray]:
        return {}  # the engine calls `start`

    def library(self) -> Mapping[str, Player]:
        return self.deviations


def _along(ends: tuple[float, float, float], coordinate: float, settings: Any) -> float:
    return float(np.interp(coordinate, (-1, 0, 1), ends))


def _check_members(game: type[NumpyGame]) -> None:
    """A misnamed member is never used, so every result would be about another game than its author's."""
    members = {name for base in game.__mro__ if base not in NumpyGame.__mro__ for name in vars(base)}
    for name in sorted(members & set(KEPT_BY_THE_ENGINE)):
        raise InputError(f"{game.name} must not define {name}. {KEPT_BY_THE_ENGINE[name]}")
    for name in sorted(members - set(dir(NumpyGame))):
        if close := get_close_matches(name, set(OPTIONAL_MEMBERS) - members, 1, 0.85):
            raise InputError(f"{game.name}.{name} looks like {close[0]}. Rename it to that, or to something else.")
    methods = [(game, NumpyGame, name) for name in ("start", "pull", "report")]
    for kind, base, name in [*methods, (type(game.honest), NumpyStrategy, "act")]:
        if getattr(kind, name) is getattr(base, name):
            raise InputError(f"{kind.__name__} must define the method {call_of(base, name)}.")
        check_arguments(kind, base, name)
    check_arguments(game, NumpyGame, "without_sharing")
