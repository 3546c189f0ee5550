"""Learners that use only their own pulls. They ignore prescriptions and shared data, and report truthfully."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from collab_env.core.block import Index, every
from collab_env.core.observations import Observations
from collab_env.core.policy import Action, Observation, Playing, Policy
from collab_env.errors import InputError
from collab_env.linear.baselines.parameters import Parameters
from collab_env.linear.baselines.ridge import Ridges
from collab_env.linear.settings import LinearSettings

ROUNDING = 1e-14


class _Constants(NamedTuple):
    ridge: float
    noise_var: float
    horizon: int
    radius: float  # negative if the settings fix none


class _Decisions(NamedTuple):
    """Some agents' decisions, with their regressions."""

    observations: Observation
    constants: _Constants
    arms: np.ndarray  # consecutive agents may share an entry
    ridges: Ridges
    rows: np.ndarray  # of the ridges
    pulled: np.ndarray  # (n, d) the arms that the ridges have yet to count

    def estimates(self, jitter: np.ndarray | None = None) -> np.ndarray:
        return self.ridges.update(self.rows, self.pulled, self.observations["own_results"], jitter)

    def best_arms(self, estimates: np.ndarray, radius: np.ndarray | float = 0.0) -> np.ndarray:
        return self.ridges.best_arms(self.rows, self.arms, estimates, radius)


class _Independent(Parameters, Policy):
    game = "linear"

    def memory(self, settings: LinearSettings) -> Mapping[str, Any]:
        """Only constants: an observation already holds the agent's statistics."""
        if not isinstance(settings, LinearSettings):
            raise InputError(f"{self.name} plays the linear game only.")
        radius = -1.0 if settings.radius is None else settings.radius
        return _Constants(settings.ridge, settings.noise_var, settings.horizon, radius)._asdict()

    def act(self, observations: Observation, memory: Any) -> Action:
        constants, results = (
            _Constants(*(getattr(memory, name)[0] for name in _Constants._fields)),
            observations["own_results"],
        )
        ridges, rows = Ridges(len(results), results.shape[1], constants.ridge), np.arange(len(results))
        ridges.refit(rows, observations["own_design"])
        decisions = _Decisions(observations, constants, _arms(observations), ridges, rows, np.zeros(results.shape))
        return {"arm": self._choose(decisions)}

    def begin(self, settings: LinearSettings, n_rows: int) -> Playing:
        is_unchanged = type(self).act is _Independent.act and type(self).memory is _Independent.memory
        return (_Following if is_unchanged else Playing)(self, settings, n_rows)

    def _choose(self, decisions: _Decisions) -> np.ndarray:
        raise NotImplementedError


class _Following(Playing):
    """Makes the choices of `act`, but keeps each regression from step to step, which costs d² in place of d³."""

    policy: _Independent

    def __init__(self, policy: _Independent, settings: LinearSettings, n_rows: int) -> None:
        self.policy, self._constants = policy, _Constants(**policy.memory(settings))
        self._ridges = Ridges(n_rows, settings.dim, settings.ridge)
        # As they were at each agent's last decision
        self._time, self._results, self._chosen = np.zeros((n_rows, 1)), *np.zeros((2, n_rows, settings.dim))

    def reset(self, rows: Index) -> None:
        self._ridges.reset(rows)
        self._time[rows] = self._results[rows] = self._chosen[rows] = 0

    def act(self, observations: Observation, rows: np.ndarray) -> Action:
        arms, pulled = _arms(observations), self._pulled(observations, rows)
        chosen = self.policy._choose(_Decisions(observations, self._constants, arms, self._ridges, rows, pulled))
        self._time[rows], self._results[rows] = observations["time"], observations["own_results"]
        self._chosen[rows] = arms[np.arange(len(rows)) // (len(rows) // len(arms)), chosen]
        return {"arm": chosen}

    def _pulled(self, observations: Observation, rows: np.ndarray) -> np.ndarray:
        """The arm pulled since the last decision, if any. An agent whose data show anything else is fitted afresh."""
        steps, reward = observations["time"] - self._time[rows], observations["last_reward"]
        pulled, before = steps * self._chosen[rows], self._results[rows]
        gained = reward * pulled
        is_explained = abs(observations["own_results"] - before - gained) <= ROUNDING * (abs(before) + abs(gained))
        is_explained &= (steps == 0) | ((steps == 1) & (reward != 0))
        if not every(is_explained):
            lost = ~is_explained.all(axis=1)
            self._ridges.reset(rows[lost])
            self._ridges.refit(rows[lost], observations["own_design"][lost])
            pulled[lost] = 0
        return pulled


def _arms(observations: Observation) -> np.ndarray:
    return observations.once_per_world("arms") if isinstance(observations, Observations) else observations["arms"]


@dataclass(frozen=True)
class LinUCB(_Independent):
    """Pull the arm that maximises ⟨x, V⁻¹B⟩ + α·‖x‖ in the V⁻¹ norm."""

    label = "linucb"
    alpha: float | None = None  # by default, the radius that LSHON would give a lone agent

    def _choose(self, decisions: _Decisions) -> np.ndarray:
        constants, estimates = decisions.constants, decisions.estimates()
        alpha = constants.radius if self.alpha is None else self.alpha
        radius = (
            alpha if alpha >= 0 else decisions.ridges.radius(decisions.rows, constants.noise_var, constants.horizon)
        )
        return decisions.best_arms(estimates, radius)


@dataclass(frozen=True)
class LinearThompson(_Independent):
    """Draw θ from N(V⁻¹B, v²V⁻¹), and pull the best arm for that draw."""

    label = "thompson"
    scale: float | None = None  # v; by default the noise's σ, which gives the posterior of a N(0, σ²/λ) prior

    def _choose(self, decisions: _Decisions) -> np.ndarray:
        scale = math.sqrt(decisions.constants.noise_var) if self.scale is None else self.scale
        draws = self.random(decisions.observations).normal(decisions.pulled.shape[1])
        return decisions.best_arms(decisions.estimates(scale * draws))


@dataclass(frozen=True)
class EpsilonGreedy(_Independent):
    """Pull a uniformly random arm with probability ε, and otherwise the best by the ridge estimate."""

    label = "epsilon-greedy"
    largest = 1.0
    epsilon: float = 0.1

    def _choose(self, decisions: _Decisions) -> np.ndarray:
        coin, pick = self.random(decisions.observations).uniform(2).T
        greedy = decisions.best_arms(decisions.estimates())
        return np.where(coin < self.epsilon, (pick * decisions.arms.shape[1]).astype(np.int64), greedy)
