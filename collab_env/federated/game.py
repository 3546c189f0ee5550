"""The federated game: its sizes, how its worlds are drawn, and its named strategies."""

import copy
import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from collab_env import data
from collab_env.core.compiled.lanes import padded
from collab_env.core.game import Game
from collab_env.core.policy import Strategy
from collab_env.core.random import KeyedRandom
from collab_env.data.rated import RatedGame
from collab_env.errors import InputError
from collab_env.federated import library
from collab_env.federated.conduct import FederatedConduct
from collab_env.federated.engine import FederatedEngine
from collab_env.federated.interfaces import FederatedCompact, FederatedFull
from collab_env.federated.limits import nominal_workload, proven_limits
from collab_env.federated.mechanisms.protocol import FederatedMechanism
from collab_env.federated.mechanisms.sharing import Alone
from collab_env.federated.observations import OBSERVED
from collab_env.federated.search_space import AXES
from collab_env.federated.settings import FederatedSettings
from collab_env.federated.situation import FederatedSituation
from collab_env.federated.state import OFFSET, FederatedState
from collab_env.federated.strategy import FederatedStrategy
from collab_env.linear.game import LinearGame
from collab_env.linear.mechanisms.protocol import LinearMechanism


class FederatedGame(RatedGame):
    name = "federated"
    env_name = "federated_v0"
    settings_class = FederatedSettings
    engine_class = FederatedEngine
    mechanism_class = FederatedMechanism
    state_class = FederatedState
    observed = OBSERVED
    state_fields = (
        *("phase", "time", "round", "theta", "cost", "contexts", "items", "prescribed_arm", "held_design"),
        *("held_results", "round_design", "round_results", "pooled_design", "pooled_results"),
    )
    terms = ("regret", "penalty", "cost")
    has_rounds = True
    treats_agents_alike = True
    honest = FederatedStrategy()
    free_rider = "silent"
    axes = AXES
    interfaces = {"compact": FederatedCompact, "full": FederatedFull}  # noqa: RUF012
    situation_class = FederatedSituation
    conduct = FederatedConduct()
    limits = cached_property(proven_limits)  # type: ignore[assignment]
    workload = cached_property(nominal_workload)  # type: ignore[assignment]

    settings: FederatedSettings
    mechanism: FederatedMechanism
    users = np.empty((0, 1))  # with ratings, in order of taste
    user_groups = np.empty((0, 2), int)  # the first user of each group, and how many it has

    def _factor_sizes(self) -> tuple[int, ...]:
        return math.isqrt(self.settings.dim), self.settings.n_arms

    def _factorise(self, ratings: Any, *sizes: int) -> Any:
        return data.linear_factors(ratings, *sizes)

    def _use_factors(self) -> None:
        users, movies, _ = self.factors
        n_agents = self.settings.n_agents
        if len(users) < n_agents:
            raise InputError(f"Each of {n_agents} agents needs a user of its own, but the ratings have {len(users)}.")
        self.users, edges = users[_by_taste(users)], np.arange(n_agents + 1) * len(users) // n_agents
        self.user_groups = np.column_stack([edges[:-1], np.diff(edges)])
        self.settings = self.settings.model_copy(update={"n_arms": len(movies)})

    def as_linear(self, users: np.ndarray) -> LinearGame:
        """The linear game of one agent who serves these users, or whose arms are as wide as any here."""
        settings, like = self.settings, copy.copy(self)
        shared = {name: getattr(settings, name) for name in ("n_arms", "dim", "horizon", "source")}
        if settings.source == "ratings":
            like.factors, like._factored_for = (users, *self.factors[1:]), (None, self._factor_sizes())
        else:
            shared["arm_scale"] = max(settings.breadth, 1)
        return LinearGame(self.scenario, shared, {"n_agents": 1}, LinearMechanism(), "none", like)

    @cached_property
    def schedule(self) -> np.ndarray:
        """The pulls after which a round closes."""
        given, horizon = self.mechanism.schedule(self.settings), self.settings.horizon
        pulls = list(islice(given, horizon + 1)) if isinstance(given, Iterable) else [None]
        is_whole = all(
            isinstance(pull, int | float | np.number) and 1 <= pull <= horizon and pull % 1 == 0 for pull in pulls
        )
        if not is_whole or (np.diff(pulls) <= 0).any():
            raise InputError(
                f"The schedule of {self.mechanism_name} must be rising whole numbers from 1 to the horizon, {horizon}, "
                f"not {given!r:.60}."
            )
        return np.array(pulls, np.int64)

    @property
    def report_size(self) -> int:
        return OFFSET + self.settings.dim

    @cached_property
    def scales(self) -> np.ndarray:
        """(M, d) the size of each component of each agent's arms, when they are drawn at random."""
        dim, agents = self.settings.dim, np.arange(self.settings.n_agents)
        return np.where((np.arange(dim) - agents[:, None]) % dim < dim // 2, 1.0, self.settings.breadth)

    @property
    def seat_kinds(self) -> np.ndarray:
        """Seats are alike if their costs and their arms are. With ratings, every world shuffles the groups of users.

        Turning both seats and components by one place can also leave the rules as they were. That makes no two seats
        interchangeable, since neither a mechanism nor the other agents' policies need turn with them.
        """
        settings = self.settings
        costs = np.zeros(settings.n_agents) if settings.costs is None else np.array(settings.costs)
        traits = np.column_stack([costs, self.scales]) if settings.source == "uniform" else costs[:, None]
        return np.unique(traits, axis=0, return_inverse=True)[1].ravel()

    def sizes(self) -> dict[str, int]:
        dim, rank = self.settings.dim, self.users.shape[1]
        return (
            super().sizes()
            | {"d": dim, "r": rank, "f": dim // rank, "S": len(self.schedule) + 1}
            | {"K+": padded(self.settings.n_arms), "d+": padded(dim)}
        )

    def initial_state(self) -> Mapping[str, Any]:
        settings, noise_sd = self.settings, math.sqrt(self.settings.noise_var)
        return {
            "contexts": 1,
            "held_design": np.eye(settings.dim),
            "pooled_design": np.eye(settings.dim),
            "scales": self.scales if settings.source == "uniform" else 0,
            "n_arms": settings.n_arms,
            "horizon": settings.horizon,
            "closes": np.append(self.schedule, -1),
            "noise_sd": noise_sd,
            "radius": settings.radius * noise_sd,
            "reserve": settings.reserve,
        }

    @cached_property
    def _linear(self) -> LinearGame:
        return self.as_linear(self.users)

    def draw_truth(self, random: KeyedRandom) -> Mapping[str, np.ndarray]:
        """θ* and the movies are drawn as in the linear game."""
        settings, drawn = self.settings, dict(self._linear.draw_truth(random))
        costs = settings.reserve * random.uniform(settings.n_agents)
        drawn["cost"] = costs if settings.costs is None else np.broadcast_to(settings.costs, costs.shape)
        if settings.source == "ratings":
            drawn["items"] = np.pad(drawn["items"], [(0, 0), (0, 0), (0, padded(settings.n_arms) - settings.n_arms)])[
                :, None
            ]
            drawn["own_users"] = self.user_groups[random.permutation(settings.n_agents)]
        return drawn

    def library(self) -> dict[str, Strategy]:
        return dict(library.deviations(self.settings, len(self.schedule)))

    def deviation(self, name: str) -> Strategy | None:
        return library.parse(name, self.settings)

    def without_sharing(self) -> Game:
        return self.variant(Alone(), "alone")


def _by_taste(users: np.ndarray) -> np.ndarray:
    """The users in order along the axis on which their directions differ most. A length says only how active one is."""
    directions = users / np.maximum(np.linalg.norm(users, axis=1, keepdims=True), 1e-12)
    centred = directions - directions.mean(axis=0)
    # Unlike a matrix product's, the last bits of an einsum do not depend on the number of threads.
    axis = np.linalg.eigh(np.einsum("ni,nj->ij", centred, centred))[1][:, -1]
    return np.argsort(np.einsum("ni,i->n", centred, axis * np.sign(axis[abs(axis).argmax()])), kind="stable")
