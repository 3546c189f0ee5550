"""Scored: explore no more than is needed, and pay for reports that predict the others' fresh data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from collab_env.core.compiled.jit import rule, slow_rule
from collab_env.core.compiled.lanes import count, which, wide_runs
from collab_env.core.compiled.linalg import TIE, add_outer, combine_rows, dot, first_best
from collab_env.core.compiled.views import Row
from collab_env.core.mechanism import compiled
from collab_env.errors import InputError
from collab_env.linear.mechanisms.duels import MIN_AGENTS, duel_losses, whiten
from collab_env.linear.mechanisms.protocol import LinearMechanism, Round
from collab_env.linear.rules.arms import arm_features, arm_values, widths
from collab_env.linear.settings import LinearSettings
from collab_env.linear.state import LinearState

UNTRIED_OPTIMISM = 8.0  # times the radius scale: the least bonus, in prior standard deviations, of an untried direction
MAX_PARAMETER = 1e6


@slow_rule
def _uncertainty(view: LinearState, memory: Row, arm: int, longest: float) -> tuple[float, float]:
    """An arm's squared width and its bonus, by A = (V + M·ΔV)⁻¹, which counts pulls whose results are still to come.

    With little noise the radius is too short for the ridge's bias, √λ·‖Ax‖. So an untried direction gets the radius
    `longest`, and the excess fades as that bias does.
    """
    features, solved = memory.features, memory.solved
    arm_features(view, arm, features)
    combine_rows(features, view.trigger_inverse, solved)
    variance, bias = dot(solved, features), view.ridge * dot(solved, solved)
    return variance, math.sqrt(max(view.radius**2 * variance + (longest**2 - view.radius**2) * bias, 0.0))


@rule
def prescribe_by(view: LinearState, memory: Row, estimate: np.ndarray) -> None:
    """Prescribe the arm with the highest upper bound, and note what it costs by the estimate."""
    values, features, longest = view.scores, memory.features, max(view.radius, memory.untried_radius)
    arm_values(view, estimate, values)
    greedy = chosen = first_best(values)
    variance, bonus = _uncertainty(view, memory, greedy, longest)
    for run in wide_runs(len(values)):
        # `reach` and `widths` bound the bonus from above and cost less, so most arms never need it worked out.
        shortfall = values[chosen] + bonus - values[run]
        rivals = longest * view.reach[run] > shortfall
        if not count(run, rivals):
            continue
        for arm in which(run, rivals & (longest * widths(view, run, rivals) > shortfall)):
            needed = values[chosen] + bonus - values[arm] + TIE
            if arm != greedy and longest * view.widths[arm] > needed:
                arm_variance, arm_bonus = _uncertainty(view, memory, arm, longest)
                if arm_bonus > needed:
                    chosen, variance, bonus = arm, arm_variance, arm_bonus
    view.prescribed_arm = chosen
    arm_features(view, chosen, features)
    # A tiny ridge makes an untried arm look far more doubtful than the prior allows, which would inflate the stakes.
    doubt = min(variance, dot(features, features) * memory.most_variance)
    memory.widest = max(memory.widest, math.sqrt(max(doubt, 0.0)))
    if chosen != greedy and variance > 0:
        add_outer(memory.sacrifice, max(values[greedy] - values[chosen], 0.0) / variance, features)


def _prescribe(view: LinearState, memory: Row) -> None:
    prescribe_by(view, memory, view.estimate)


def prescribing_memory(settings: LinearSettings, radius_scale: float, prior_var: float) -> dict[str, Any]:
    """The arrays that `prescribe_by` works on."""
    untried_radius = UNTRIED_OPTIMISM * radius_scale * math.sqrt(settings.ridge * prior_var)
    return {
        "untried_radius": untried_radius if settings.radius is None else 0.0,
        "sacrifice": np.zeros((settings.dim, settings.dim)),  # Σ gap·xxᵀ/width² over the arms prescribed so far
        # In units of σ², the variance of a unit arm's mean under the prior, or after one pull if that is more.
        "most_variance": max(prior_var / settings.assumed_noise_var, 1.0),
        "widest": 0.0,  # of this round's arms
        "features": np.zeros(settings.dim),  # scratch
        "solved": np.zeros(settings.dim),  # scratch
    }


def posterior_precision(round: Round, prior_var: float) -> np.ndarray:
    """V + ΔV with the prior's ridge in place of λ. Scoring the ridge estimate itself would reward rescaling it."""
    settings, design = round.settings, round.design + round.round_design
    rounding = 1e-12 * np.trace(design, axis1=1, axis2=2)[:, None, None]  # keeps the result positive definite
    prior_ridge = np.maximum(settings.assumed_noise_var / prior_var, rounding)
    return design + (prior_ridge - settings.ridge) * np.eye(settings.dim)


def check_parameters(mechanism: LinearMechanism) -> None:
    for name, value in vars(mechanism).items():
        least = 0 if name.endswith(("stake", "fine")) else 1 / MAX_PARAMETER
        if not (isinstance(value, int | float | np.number) and least <= value <= MAX_PARAMETER):
            raise InputError(
                f"{type(mechanism).__name__}'s {name} must be a number from {least:g} to {MAX_PARAMETER:g}, "
                f"not {value!r}."
            )


@dataclass(frozen=True)
class Scored(LinearMechanism):
    """Pairs of agents wager on whose report better predicts the rest's data. Stakes follow the cost of exploring.

    Payments are uncapped and sum to zero in every round. With fewer than three agents there are none.
    """

    stake: float = 10.0  # per unit of log loss, as a multiple of what exploring that direction has cost
    base_stake: float = 1.0  # the same, as a multiple of the largest standard error among the round's arms
    radius_scale: float = 0.25  # of LSHON's radius, when arms are fixed
    fresh_radius_scale: float = 0.1  # arms that change at every step do most of the exploring for free
    prior_var: float = 1 / 3  # of each component of θ*; this is the variance of a uniform draw from [−1, 1]

    treats_agents_alike = True
    trigger = "pooled"
    closing_round = True
    capped = False
    finite_variance = True
    caveats = (
        "Scored prescribes its own arms, with a shorter radius than LSHON's, and always uses the pooled trigger.",
    )
    prescribe = compiled(_prescribe)

    def __post_init__(self) -> None:
        check_parameters(self)

    def radius_scale_for(self, settings: LinearSettings) -> float:
        return self.fresh_radius_scale if settings.arms == "fresh" else self.radius_scale

    def memory(self, settings: LinearSettings) -> Mapping[str, Any]:
        return {
            **prescribing_memory(settings, self.radius_scale_for(settings), self.prior_var),
            "contributions": np.zeros((settings.n_agents, settings.dim)),  # each agent's part of B
        }

    def penalties(self, round: Round, memory: Any) -> np.ndarray:
        if not self._wagers(round.settings):
            return np.zeros(round.reports.shape[:2])
        noise_var = round.settings.assumed_noise_var
        directions, forecasts, targets = whiten(
            posterior_precision(round, self.prior_var),
            round.round_design,
            memory.contributions,
            round.recovered,
            noise_var,
        )
        stakes = self.stake * (directions * (memory.sacrifice @ directions)).sum(axis=1)
        stakes += self.base_stake * math.sqrt(noise_var) * memory.widest[:, None]
        memory.contributions += round.recovered
        memory.widest = 0.0
        return (duel_losses(forecasts, targets) * stakes[:, None]).sum(axis=2)

    def payment_range(self, settings: LinearSettings) -> tuple[float, float]:
        return (-math.inf, math.inf) if self._wagers(settings) else (0.0, 0.0)

    def _wagers(self, settings: LinearSettings) -> bool:
        return settings.n_agents >= MIN_AGENTS and self.stake + self.base_stake > 0
