"""Least squares in which no agent counts for much. docs/findings/robust.md gives the reasoning.

An agent's reports of an arm enter that arm's regression as one mean, with a weight that is checked against what the
other agents' reports predict. A report re-weighs its sender and one other agent, so its cost does not grow with the
number of agents.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from collab_env.core.compiled.jit import rule, slow_rule
from collab_env.core.compiled.lanes import runs
from collab_env.core.compiled.linalg import add_outer, add_scaled, cholesky, dot, fill, invert_factored, solve_factored
from collab_env.core.compiled.views import Row
from collab_env.core.mechanism import compiled
from collab_env.recommender.mechanisms.parameters import check_parameters
from collab_env.recommender.mechanisms.protocol import Mediator
from collab_env.recommender.mechanisms.ridge import add_reports, empty_fits, packed, predict, predict_all
from collab_env.recommender.settings import RecommenderSettings
from collab_env.recommender.state import RecommenderState

LEAST_NOISE_VAR = 1e-4  # noiseless reports would leave no ridge, and no room to disagree
LEAST_SLACK = 1e-9  # of 1 − leverage, which rounding could otherwise take below zero
REFIT_ROUNDS = 8  # an arm is refitted from its weights after this many reports per agent, to shed rounding error


@dataclass(frozen=True)
class Robust(Mediator):
    """Pools everyone's reports, and limits each agent's influence in three ways. It levies no penalty.

    It revisits the agents in order of number, so seats differ.
    """

    share: float = 0.5  # an agent counts for at most this multiple of what the others know about its own taste
    pull: float = 0.5  # weight × residual × ‖α‖ is at most this many σ
    surprise: float = 2.0  # a mean is discounted until it lies within this many standard errors of the others' view

    def __post_init__(self) -> None:
        check_parameters(self, "The robust mediator")

    def memory(self, settings: RecommenderSettings) -> dict[str, Any]:
        noise_var = max(settings.noise_var + settings.report_noise_var, LEAST_NOISE_VAR)
        per_agent_and_arm, square = (settings.n_agents, settings.n_arms), (settings.dim, settings.dim)
        return {
            **empty_fits(settings, ridge=noise_var),  # a standard normal prior on each arm's features
            "noise_var": noise_var,
            "per_share": 1 / self.share,
            "per_pull": 1 / (self.pull * math.sqrt(noise_var)),
            "per_surprise": 1 / (self.surprise**2 * noise_var),
            "lengths": np.zeros(settings.n_agents),  # of the reported features
            "weights": np.zeros(per_agent_and_arm),  # how many reports each mean counts as
            "weighted_means": np.zeros(per_agent_and_arm),
            "turn": np.zeros(settings.n_arms, int),  # the agent whom each arm last re-weighed unprompted
            "rounds": np.zeros(settings.n_arms, int),  # of such turns
            "gram": np.zeros(square),
            "inverse": np.zeros(square),
        }

    @compiled
    def open(view: RecommenderState, memory: Row) -> None:
        for agent in range(len(memory.lengths)):
            memory.lengths[agent] = math.sqrt(dot(view.reported_features[agent], view.reported_features[agent]))

    @compiled
    def bounds(view: RecommenderState, memory: Row) -> None:
        agent, bounds, predictions, variances = view.agent, view.bounds, memory.predictions, memory.variances
        counts, sums = view.report_counts[agent], view.report_sums[agent]
        weights, weighted_means = memory.weights[agent], memory.weighted_means[agent]
        width = view.width_scale * math.sqrt(memory.noise_var * (2 + view.log_arrivals))
        predict_all(memory, view.reported_features[agent])
        # In its own bounds an agent's reports count in full: a lie there misleads nobody else.
        for run in runs(len(bounds)):
            variance = variances[run]
            prediction = predictions[run] + variance * (sums[run] - weighted_means[run])
            shrink = 1 / (1 + variance * (counts[run] - weights[run]))
            bounds[run] = prediction * shrink + width * math.sqrt(variance * shrink)

    @compiled
    def record(view: RecommenderState, memory: Row) -> None:
        if view.withheld:
            return
        arm = view.claimed_arm
        _reweigh(view, memory, view.agent, arm)
        memory.turn[arm] += 1
        if memory.turn[arm] == len(memory.lengths):
            memory.turn[arm] = 0
            memory.rounds[arm] += 1
            if memory.rounds[arm] % REFIT_ROUNDS == 0:
                _refit(view, memory, arm)
        if view.report_counts[memory.turn[arm], arm] > 0:
            _reweigh(view, memory, memory.turn[arm], arm)


@rule
def _weight(memory: Row, count: float, residual: float, variance: float, length: float) -> float:
    """The largest weight within every limit. `residual` and `variance` come from the other agents' fit."""
    dominant = variance * memory.per_share
    forceful = abs(residual) * length * memory.per_pull - variance
    surprising = residual * residual * memory.per_surprise - variance
    return min(count, 1 / max(1 / count, dominant, forceful, surprising))


@slow_rule
def _reweigh(view: RecommenderState, memory: Row, agent: int, arm: int) -> None:
    count, old_weight = view.report_counts[agent, arm], memory.weights[agent, arm]
    mean, old_total = view.report_sums[agent, arm] / count, memory.weighted_means[agent, arm]
    prediction, variance = predict(memory, view.reported_features[agent], arm)
    without = 1 / max(1 - old_weight * variance, LEAST_SLACK)  # takes this agent out of the fit
    residual = mean - (prediction - variance * old_total) * without
    weight = _weight(memory, count, residual, variance * without, memory.lengths[agent])
    memory.weights[agent, arm], memory.weighted_means[agent, arm] = weight, weight * mean
    change = weight - old_weight
    if 1 + change * variance > math.sqrt(LEAST_SLACK):
        add_reports(memory, arm, change, weight * mean - old_total - change * prediction, variance)
    else:  # nearly all that was known in this direction is being withdrawn, and subtracting it would leave only error
        _refit(view, memory, arm)


@slow_rule
def _refit(view: RecommenderState, memory: Row, arm: int) -> None:
    gram, inverse, estimate = memory.gram, memory.inverse, memory.direction
    fill(gram, 0.0)
    fill(estimate, 0.0)
    for agent in range(len(memory.lengths)):
        if memory.weights[agent, arm] > 0:
            add_outer(gram, memory.weights[agent, arm], view.reported_features[agent])
            add_scaled(estimate, memory.weighted_means[agent, arm], view.reported_features[agent])
    for i in range(len(gram)):
        gram[i, i] += memory.noise_var
    cholesky(gram, memory.noise_var)
    solve_factored(gram, estimate)
    invert_factored(gram, inverse)
    for i in range(len(gram)):
        memory.estimates[i, arm] = estimate[i]
        for j in range(i + 1):
            memory.inverses[packed(i, j), arm] = inverse[i, j]
