"""The linear game: its sizes, how its worlds are drawn, and its named strategies."""

import math
from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from collab_env.core.block import Shapes, shapes_of
from collab_env.core.game import Game
from collab_env.core.policy import Player, Strategy
from collab_env.core.random import KeyedRandom
from collab_env.errors import InputError
from collab_env.linear import library
from collab_env.linear.baselines import EpsilonGreedy, LinearThompson, LinUCB
from collab_env.linear.engine import LinearEngine
from collab_env.linear.mechanisms.protocol import LinearMechanism
from collab_env.linear.observations import OBSERVED
from collab_env.linear.rules.views import ARRAYS, WORLD
from collab_env.linear.settings import LinearSettings
from collab_env.linear.strategy import LinearStrategy

MANY_DRAWS = 2_000  # in one step; with fewer, switching between runs costs about what sharing them saves


class LinearGame(Game):
    name = "linear"
    env_name = "linear_bandit_v0"
    settings_class = LinearSettings
    engine_class = LinearEngine
    world = WORLD
    observed = OBSERVED
    state_fields = (
        *("phase", "time", "round", "theta", "context", "items", "prescribed_arm", "design", "results"),
        *("round_design", "own_design", "own_results", "received_design", "received_results"),
    )
    honest = LinearStrategy()

    settings: LinearSettings
    mechanism: LinearMechanism
    users = np.empty((0, 1))  # the contexts that a step draws from, if any

    def _factor_sizes(self) -> tuple[int, ...]:
        return math.isqrt(self.settings.dim), self.settings.n_arms

    def _factorise(self, ratings: Any, *sizes: int) -> Any:
        from collab_env.data import linear_factors

        return linear_factors(ratings, *sizes)

    def _use_factors(self) -> None:
        users, self._movies, self._theta = self._factors
        self.users = np.ascontiguousarray(users)
        self.settings = self.settings.model_copy(update={"n_arms": len(self._movies)})

    @property
    def report_size(self) -> int:
        return self.settings.dim

    @property
    def n_steps(self) -> int:
        return self.settings.horizon

    @property
    def episode_cost(self) -> float:
        n_agents, dim, (size, n_arms) = self.settings.n_agents, self.settings.dim, self.shapes["items"]
        offering = (0.75 * size + 12) * n_arms * (1 if self.settings.arms == "fresh" else 0.3)
        step = 90 + offering + (2.2 if len(self.users) else 0.8) * dim**2 + n_agents * (10 + 0.3 * dim)
        rounds = 10 * (3000 + n_agents * dim**2 * (4 + 0.1 * dim) + 2 * dim**3)
        return 1e-9 * (self.settings.horizon * step + rounds)

    @property
    def shared_cost(self) -> float:
        settings, drawn = self.settings, self.settings.n_arms * self.settings.dim
        is_worthwhile = settings.source == "uniform" and settings.arms == "fresh" and drawn >= MANY_DRAWS
        return 0.82e-9 * drawn * settings.horizon * is_worthwhile

    @cached_property
    def shapes(self) -> Shapes:
        settings, rank = self.settings, self.users.shape[1]
        sizes = {"M": settings.n_agents, "K": settings.n_arms, "d": settings.dim, "r": rank, "f": settings.dim // rank}
        return shapes_of(ARRAYS, **sizes, P=len(self.honest.knob_names), R=settings.dim)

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
            "log_confidence": 4 * math.log(settings.horizon * settings.n_agents),  # −2·log δ with δ = 1/(TM)²
            "fixed_radius": -1 if settings.radius is None else settings.radius,
            "radius_scale": self.mechanism.radius_scale_for(settings),
            "closing_round": self.mechanism.closing_round,
            "fresh_arms": settings.arms == "fresh",
            "arm_scale": settings.arm_scale if settings.source == "uniform" else 0,
            "trigger_weight": settings.n_agents if (self.mechanism.trigger or settings.trigger) == "pooled" else 1,
            "growth_limit": (1 + settings.c1) * (1 - 1e-12),  # an exact tie closes the round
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
        mechanism = self.mechanism
        if mechanism.prescribe is None and mechanism.radius_scale_for(self.settings) == 1:
            return self.variant(LinearMechanism(), "none", n_agents=1)
        return self.variant(n_agents=1)  # honest play means obeying this mechanism, not LSHON

    @property
    def assumes_a_round_per_pull(self) -> bool:
        """Rounds come faster if `share` holds V back, as a punishment might in worlds too rare to have been seen."""
        mechanism = self.mechanism
        return type(mechanism).share is not LinearMechanism.share and mechanism.max_rounds(self.settings) is None

    def most_rounds(self, seen: int) -> int:
        declared, horizon = self.mechanism.max_rounds(self.settings), self.settings.horizon
        if declared is None:
            return horizon if self.assumes_a_round_per_pull else min(horizon, seen + 1 + seen // 10)
        if not (isinstance(declared, Real) and seen <= float(declared)):
            raise InputError(
                f"The max_rounds of {self.mechanism_name} is {declared!r:.60}, but an episode had {seen} rounds. "
                "Declare the true number: an audit's bounds rest on it."
            )
        return int(min(declared, horizon))
