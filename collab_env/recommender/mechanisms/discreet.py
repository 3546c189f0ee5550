"""A mediator that names one arm, and hears only reports of that arm. docs/findings/discreet.md gives the reasoning.

Its regressions are refitted at geometric intervals, so most arrivals cost only a pass over the arms.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from collab_env.core.compiled.jit import rule, slow_rule
from collab_env.core.compiled.lanes import runs
from collab_env.core.compiled.linalg import (
    add_outer,
    add_scaled,
    cholesky,
    dot,
    fill,
    first_best,
    invert_factored,
    solve_factored,
)
from collab_env.core.compiled.views import Row
from collab_env.core.mechanism import compiled
from collab_env.recommender.mechanisms.parameters import check_parameters
from collab_env.recommender.mechanisms.protocol import Mediator
from collab_env.recommender.mechanisms.robust import LEAST_NOISE_VAR, LEAST_SLACK
from collab_env.recommender.settings import RecommenderSettings
from collab_env.recommender.state import RecommenderState

MARGIN = 0.1  # by which the recommended arm's bound leads. It is small so that a search's moves can overturn it
CHANNEL_ERRORS = 8.0  # standard deviations of the channel's noise, by which a reported mean might exceed the true one
LONG_RUN = 50.0  # times `fade`: from about then the bonus grows again, so that no arm is written off for good
REFITS_PER_PASS, REFIT_GROWTH = 4, 16  # a refit waits for M/4 arrivals, or for 1/16 more than there have been


@dataclass(frozen=True)
class Discreet(Mediator):
    """Recommends one arm and reveals nothing else. It doubts bad news more than good, and levies no penalty."""

    width: float = 1.5  # an arm's bonus, in standard errors, is about this at its least
    fade: float = 40.0  # it starts twice as large, and half of the excess is gone after this many arrivals
    pull: float = 0.5  # weight × residual is at most this many σ, for a mean below the others' prediction
    optimism: float = 3.0  # a mean above it may pull this many times as hard
    surprise: float = 2.5  # an agent loses trust once a mean is this many standard errors from that prediction

    treats_agents_alike = True
    caveats = ("Discreet's bounds only mark the arm that it recommends. They are not bounds on the arms' means.",)

    def __post_init__(self) -> None:
        check_parameters(self, "Discreet")

    def memory(self, settings: RecommenderSettings) -> dict[str, Any]:
        noise_var = max(settings.noise_var + settings.report_noise_var, LEAST_NOISE_VAR)
        per_agent_and_arm, square = (settings.n_agents, settings.n_arms), (settings.dim, settings.dim)
        return {
            "noise_var": noise_var,
            "width": self.width * settings.width_scale * math.sqrt(noise_var),
            "fade": float(self.fade),
            "per_pull_down": 1 / (self.pull * math.sqrt(noise_var)),
            "per_pull_up": 1 / (self.optimism * self.pull * math.sqrt(noise_var)),
            "per_surprise": 1 / (self.surprise**2 * noise_var),
            "scales": np.zeros(settings.n_agents),  # that cut the reported features to a length of at most 1
            "tastes": np.zeros((settings.n_agents, settings.dim)),  # so cut
            "counts": np.zeros(per_agent_and_arm),  # of the reports that were asked for
            "means": np.zeros(per_agent_and_arm),
            "votes": np.zeros(per_agent_and_arm),  # weights in the fit that decides whom to trust
            "weights": np.zeros(per_agent_and_arm),  # and in the fit that recommends
            "predictions": np.zeros(per_agent_and_arm),  # by the other agents' reports
            "variances": np.zeros(per_agent_and_arm),  # of those, in units of one report's
            "newcomers": 0,
            "recommended": 0,
            "refit_at": 0,
            "scores": np.zeros(settings.n_arms),
            "estimate": np.zeros(settings.dim),
            "gram": np.zeros(square),
            "inverse": np.zeros(square),
        }

    @compiled
    def open(view: RecommenderState, memory: Row) -> None:
        for agent in range(len(memory.scales)):
            features = view.reported_features[agent]
            memory.scales[agent] = 1 / max(math.sqrt(dot(features, features)), 1.0)
            add_scaled(memory.tastes[agent], memory.scales[agent], features)

    @compiled
    def bounds(view: RecommenderState, memory: Row) -> None:
        agent = view.agent
        if view.time >= memory.refit_at:
            _refit(memory)
            memory.refit_at = view.time + max(len(memory.scales) // REFITS_PER_PASS, view.time // REFIT_GROWTH)
        if view.arrivals[agent] == 1:
            arm = memory.newcomers % len(view.bounds)
            memory.newcomers += 1
        else:
            arm = _most_promising(memory, agent, view.arrivals[agent])
        # An honest agent takes the lower of this and its own bound, so this must lie below its own mean.
        own_mean = view.report_sums[agent, arm] / max(view.report_counts[agent, arm], 1.0)
        level = min(own_mean - CHANNEL_ERRORS * view.report_noise_sd, 0.0)
        fill(view.bounds, level - MARGIN)
        view.bounds[arm], memory.recommended = level, arm

    @compiled
    def record(view: RecommenderState, memory: Row) -> None:
        agent, arm = view.agent, memory.recommended
        if not view.withheld and view.claimed_arm == arm:
            memory.counts[agent, arm] += 1
            news = memory.scales[agent] * view.claimed_reward - memory.means[agent, arm]
            memory.means[agent, arm] += news / memory.counts[agent, arm]


@rule
def _most_promising(memory: Row, agent: int, arrivals: int) -> int:
    """By the others' prediction and the agent's own mean. Where they conflict, the prediction gives way."""
    counts, means, scores = memory.counts[agent], memory.means[agent], memory.scores
    predictions, variances, per_surprise = memory.predictions[agent], memory.variances[agent], memory.per_surprise
    age = (arrivals - 1) / memory.fade
    width = memory.width * (1 / (1 + age) + math.sqrt(1 + math.log1p(age / LONG_RUN)))
    for run in runs(len(scores)):
        count, residual = counts[run], means[run] - predictions[run]
        doubt = max(variances[run], residual * residual * per_surprise - 1 / count)
        variance = doubt / (1 + doubt * count)
        scores[run] = predictions[run] + variance * count * residual + width * math.sqrt(variance)
    return first_best(scores)


@slow_rule
def _refit(memory: Row) -> None:
    _predict(memory, memory.votes, False)
    for agent in range(len(memory.scales)):
        _reweigh(memory, agent)
    _predict(memory, memory.weights, True)


@rule
def _reweigh(memory: Row, agent: int) -> None:
    counts, votes, weights, trust = memory.counts[agent], memory.votes[agent], memory.weights[agent], 1.0
    for k in range(len(counts)):
        if counts[k] > 0:
            residual, variance = memory.means[agent, k] - memory.predictions[agent, k], memory.variances[agent, k]
            force = max(residual * memory.per_pull_up, -residual * memory.per_pull_down)
            credit = 1 / max(residual * residual * memory.per_surprise / (1 / counts[k] + variance), 1.0) ** 2
            votes[k], weights[k] = 1 / max(1 / counts[k], force - variance), counts[k] * credit * credit
            trust = min(trust, credit)
    for k in range(len(counts)):
        votes[k] *= trust
        weights[k] *= trust


@slow_rule
def _predict(memory: Row, weights: np.ndarray, untried_too: bool) -> None:
    """Fit each arm by weighted ridge regression, and predict each agent's mean with that agent left out."""
    gram, inverse, estimate = memory.gram, memory.inverse, memory.estimate
    for arm in range(weights.shape[1]):
        fill(gram, 0.0)
        fill(estimate, 0.0)
        for agent in range(len(weights)):
            if weights[agent, arm] > 0:
                add_outer(gram, weights[agent, arm], memory.tastes[agent])
                add_scaled(estimate, weights[agent, arm] * memory.means[agent, arm], memory.tastes[agent])
        for i in range(len(gram)):
            gram[i, i] += memory.noise_var  # a standard normal prior on the arm's features
        cholesky(gram, memory.noise_var)
        solve_factored(gram, estimate)
        invert_factored(gram, inverse)
        for agent in range(len(weights)):
            if untried_too or memory.counts[agent, arm] > 0:
                taste, variance = memory.tastes[agent], 0.0
                for i in range(len(taste)):
                    variance += taste[i] * dot(inverse[i], taste)
                leverage = weights[agent, arm] * max(variance, 0.0)
                without = 1 / max(1 - leverage, LEAST_SLACK)
                memory.predictions[agent, arm] = (dot(taste, estimate) - leverage * memory.means[agent, arm]) * without
                memory.variances[agent, arm] = max(variance, 0.0) * without
