"""The linear game: its sizes, how its worlds are drawn, and its named strategies."""

import math
from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from collab_env import data
from collab_env.core.game import Game
from collab_env.core.policy import Player, Strategy
from collab_env.core.random import KeyedRandom
from collab_env.data.rated import RatedGame
from collab_env.errors import InputError
from collab_env.linear import library
from collab_env.linear.baselines import EpsilonGreedy, LinearThompson, LinUCB
from collab_env.linear.conduct import LinearConduct
from collab_env.linear.engine import LinearEngine
from collab_env.linear.equations import log_confidence
from collab_env.linear.interfaces import LinearCompact, LinearFull
from collab_env.linear.limits import least_regret, nominal_workload, proven_limits
from collab_env.linear.mechanisms.protocol import LinearMechanism
from collab_env.linear.mechanisms.solitary import Solitary
from collab_env.linear.observations import OBSERVED
from collab_env.linear.search_space import AXES
from collab_env.linear.settings import LinearSettings
from collab_env.linear.situation import LinearSituation
from collab_env.linear.state import LinearState
from collab_env.linear.strategy import LinearStrategy


class LinearGame(RatedGame):
    name = "linear"
    env_name = "linear_bandit_v0"
    settings_class = LinearSettings
    engine_class = LinearEngine
    mechanism_class = LinearMechanism
    state_class = LinearState
    observed = OBSERVED
    state_fields = (
        *("phase", "time", "round", "theta", "context", "items", "prescribed_arm", "design", "results"),
        *("round_design", "own_design", "own_results", "received_design", "received_results"),
    )
    has_rounds = True
    treats_agents_alike = True
    honest = LinearStrategy()
    axes = AXES
    interfaces = {"compact": LinearCompact, "full": LinearFull}  # noqa: RUF012
    situation_class = LinearSituation
    conduct = LinearConduct()
    limits = cached_property(proven_limits)  # type: ignore[assignment]
    least_regret = cached_property(least_regret)  # type: ignore[assignment]
    workload = cached_property(nominal_workload)  # type: ignore[assignment]

    settings: LinearSettings
    mechanism: LinearMechanism
    users = np.empty((0, 1))  # the contexts that a step draws from, if any

    def _factor_sizes(self) -> tuple[int, ...]:
        return math.isqrt(self.settings.dim), self.settings.n_arms

    def _factorise(self, ratings: Any, *sizes: int) -> Any:
        return data.linear_factors(ratings, *sizes)

    def _use_factors(self) -> None:
        users, self._movies, self._theta = self.factors
        self.users = np.ascontiguousarray(users)
        self.settings = self.settings.model_copy(update={"n_arms": len(self._movies)})

    @property
    def report_size(self) -> int:
        return self.settings.dim

    @property
    def trigger_weight(self) -> int:
        """How many agents' pulls count toward closing a round."""
        return self.settings.n_agents if (self.mechanism.trigger or self.settings.trigger) == "pooled" else 1

    @cached_property
    def c1(self) -> float:
        """The setting, or what the mechanism puts in its place."""
        c1 = self.mechanism.c1_for(self.settings)
        if not (isinstance(c1, Real) and float(c1) > 0):
            raise InputError(f"The c1_for of {self.mechanism_name} must return a positive number, not {c1!r:.60}.")
        return float(c1)

    @cached_property
    def declared_rounds(self) -> int:
        """The most rounds that the mechanism allows for. There is at most one for each pull."""
        declared = self.mechanism.max_rounds(self.settings)
        if declared is not None and not (isinstance(declared, Real) and float(declared) >= 0):
            raise InputError(f"The max_rounds of {self.mechanism_name} must be a number or None, not {declared!r:.60}.")
        return int(min(math.inf if declared is None else declared, self.settings.horizon))

    def sizes(self) -> dict[str, int]:
        dim, rank = self.settings.dim, self.users.shape[1]
        return super().sizes() | {"d": dim, "r": rank, "f": dim // rank}

    def initial_state(self) -> Mapping[str, Any]:
        settings = self.settings
        return {
            "context": 1,
            "offered_at": -1,
            "design": settings.ridge * np.eye(settings.dim),
            "horizon": settings.horizon,
            "ridge": settings.ridge,
            "noise_sd": math.sqrt(settings.noise_var),
            "assumed_sd": math.sqrt(settings.assumed_noise_var),
            "log_confidence": log_confidence(settings.horizon * settings.n_agents),
            "fixed_radius": -1 if settings.radius is None else settings.radius,
            "radius_scale": self.mechanism.radius_scale_for(settings),
            "closing_round": self.mechanism.closing_round,
            "fresh_arms": settings.arms == "fresh",
            "arm_scale": settings.arm_scale if settings.source == "uniform" else 0,
            "trigger_weight": self.trigger_weight,
            "c1": self.c1,
        }

    def draw_truth(self, random: KeyedRandom) -> Mapping[str, np.ndarray]:
        """A fixed truth is rotated and shuffled in each world, so that a learner cannot memorise the answer."""
        settings = self.settings
        theta = 2 * random.uniform(settings.dim) - 1
        if settings.source == "uniform":
            return {"theta": theta}
        items = self._movies if settings.source == "ratings" else np.array(settings.features)
        rotation = random.rotation(items.shape[1])
        drawn = {"items": rotation @ items[random.permutation(len(items))].swapaxes(1, 2)}
        if settings.source == "arrays":
            theta = theta if settings.theta is None else np.array(settings.theta)
            return drawn | {"theta": (rotation @ theta[..., None])[..., 0]}
        user_rotation = random.rotation(items.shape[1])
        table = user_rotation.swapaxes(1, 2) @ self._theta.reshape(rotation.shape[1:]) @ rotation.swapaxes(1, 2)
        return drawn | {"user_rotation": user_rotation, "theta": table.reshape(theta.shape)}

    def library(self) -> dict[str, Strategy]:
        return dict(library.deviations(self.settings))

    def deviation(self, name: str) -> Strategy | None:
        return library.parse(name)

    def baselines(self) -> dict[str, Player]:
        return {"lshon": self.honest} | {kind.label: kind() for kind in (LinUCB, LinearThompson, EpsilonGreedy)}

    def without_sharing(self) -> Game:
        return self.variant(Solitary(self.mechanism), "none", n_agents=1)
