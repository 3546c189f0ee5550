"""CFUCB: bound an agent's reward from an arm by rewriting its features in terms of d donors' features.

An arm's donors are the d other agents with most reports of it. The top d + 1 are tracked, the last standing in when the
arriving agent is one of the top d. Their inverses are kept until they change, and are laid out across arms, so that an
arrival costs a few long loops.
"""

import math
from typing import Any

import numpy as np

from collab_env.core.compiled.jit import rule, slow_rule
from collab_env.core.compiled.lanes import sweep, which
from collab_env.core.compiled.linalg import combine_rows, combined, copy, fill, invert
from collab_env.core.compiled.views import Row
from collab_env.core.mechanism import compiled
from collab_env.recommender.equations import counterfactual_bound, counterfactual_width
from collab_env.recommender.mechanisms.protocol import Mediator
from collab_env.recommender.settings import RecommenderSettings
from collab_env.recommender.state import RecommenderState

MAX_CONDITION = 1e9  # donors whose features have a larger Frobenius condition number count as singular
STALE, SOLVED, SINGULAR = range(3)


class Cfucb(Mediator):
    """The published mediator. It levies no penalty. A tie among donors goes to the lowest number, so seats differ."""

    def memory(self, settings: RecommenderSettings) -> dict[str, Any]:
        n_agents, n_arms, dim = settings.n_agents, settings.n_arms, settings.dim
        noise_factor = 2.0 if settings.report_noise_var > 0 else 1.0
        place = np.arange(n_agents)[:, None].repeat(n_arms, axis=1)
        return {
            "noise_factor": noise_factor,
            "log_root_dim": 0.5 * math.log(noise_factor * dim),
            "donors": np.tile(np.arange(dim + 1), (n_arms, 1)),  # the top d in any order, then the runner-up
            "place": np.minimum(place, dim + 1),  # of each agent in each arm's donors
            "inverses": np.zeros((dim, dim, n_arms)),  # each transposed
            "solved": np.full(n_arms, STALE),
            "donor_means": np.zeros((dim, n_arms)),
            "spread": np.full(n_arms, np.inf),  # 1/√(the fewest reports among the donors), or infinite for no bound
            "own_weights": np.zeros((n_arms, dim, dim)),  # for each donor, in terms of the others and the runner-up
            "own_solved": np.full((n_arms, dim), STALE),
            "matrix": np.zeros((dim, dim)),
            "inverse": np.zeros((dim, dim)),
        }

    @compiled
    def bounds(view: RecommenderState, memory: Row) -> None:
        n_agents, dim = view.reported_features.shape
        if n_agents <= dim:
            return
        width = counterfactual_width(view.log_arrivals, memory.log_root_dim, view.width_scale, memory.noise_factor)
        sweep(len(view.bounds), _send_bounds, view, memory, width)

    @compiled
    def record(view: RecommenderState, memory: Row) -> None:
        n_agents, dim = view.reported_features.shape
        if view.withheld or n_agents <= dim:
            return
        agent, arm = view.agent, view.claimed_arm
        if memory.place[agent, arm] > dim and not _outranks(view, arm, agent, memory.donors[arm, dim]):
            return
        if memory.place[agent, arm] >= dim:
            _promote(view, memory, arm)
        if memory.place[agent, arm] < dim:
            _refresh(view, memory, arm)


@rule
def _send_bounds(run: Any, view: RecommenderState, memory: Row, width: float) -> None:
    features, centre, norm = view.reported_features[view.agent], 0.0, 0.0
    for i in range(len(features)):
        weight = combined(features, memory.inverses[i], run)
        centre += weight * memory.donor_means[i][run]
        norm += abs(weight)
    view.bounds[run] = counterfactual_bound(centre, norm, memory.spread[run], width)
    for arm in which(run, memory.place[view.agent][run] < len(features)):
        view.bounds[arm] = _bound_for_donor(view, memory, arm, width)


@rule
def _outranks(view: RecommenderState, arm: int, agent: int, rival: int) -> bool:
    lead = view.report_counts[agent, arm] - view.report_counts[rival, arm]
    return lead > 0 or (lead == 0 and agent < rival)


@slow_rule
def _promote(view: RecommenderState, memory: Row, arm: int) -> None:
    """Make the reporter the runner-up, or a donor in place of the weakest."""
    agent, donors, place = view.agent, memory.donors[arm], memory.place
    dim = len(donors) - 1
    weakest = 0
    for i in range(1, dim):
        weakest = i if _outranks(view, arm, donors[weakest], donors[i]) else weakest
    runner_up = donors[weakest] if _outranks(view, arm, agent, donors[weakest]) else agent
    if runner_up == donors[dim]:
        return
    place[donors[dim], arm] = dim + 1
    if runner_up != agent:
        donors[weakest], place[agent, arm] = agent, weakest
        memory.solved[arm] = STALE
    donors[dim], place[runner_up, arm] = runner_up, dim
    fill(memory.own_solved[arm], STALE)


@rule
def _refresh(view: RecommenderState, memory: Row, arm: int) -> None:
    agent, donors, dim = view.agent, memory.donors[arm], len(memory.matrix)
    memory.donor_means[memory.place[agent, arm], arm] = view.report_sums[agent, arm] / view.report_counts[agent, arm]
    fewest = math.inf
    for i in range(dim):
        fewest = min(fewest, view.report_counts[donors[i], arm])
    if fewest > 0 and memory.solved[arm] == STALE:
        memory.solved[arm] = _invert_donors(view, memory, arm, dim)
        if memory.solved[arm] == SOLVED:
            for j in range(dim):
                for i in range(dim):
                    memory.inverses[i, j, arm] = memory.inverse[j, i]
    memory.spread[arm] = 1 / math.sqrt(fewest) if memory.solved[arm] == SOLVED else math.inf


@slow_rule
def _invert_donors(view: RecommenderState, memory: Row, arm: int, replaced: int) -> int:
    """Invert the donors' features, with the runner-up standing in at the place `replaced`."""
    donors, dim = memory.donors[arm], len(memory.matrix)
    for i in range(dim):
        copy(view.reported_features[donors[dim if i == replaced else i]], memory.matrix[i])
    return SOLVED if invert(memory.matrix, memory.inverse) <= MAX_CONDITION else SINGULAR


@slow_rule
def _bound_for_donor(view: RecommenderState, memory: Row, arm: int, width: float) -> float:
    donors, place, dim = memory.donors[arm], memory.place[view.agent, arm], len(memory.matrix)
    fewest = view.report_counts[donors[dim], arm]
    if fewest == 0:
        return math.inf
    weights = memory.own_weights[arm, place]
    if memory.own_solved[arm, place] == STALE:
        memory.own_solved[arm, place] = _invert_donors(view, memory, arm, place)
        combine_rows(view.reported_features[view.agent], memory.inverse, weights)
    if memory.own_solved[arm, place] == SINGULAR:
        return math.inf
    centre = norm = 0.0
    for i in range(dim):
        mean = view.report_sums[donors[dim], arm] / fewest if i == place else memory.donor_means[i, arm]
        centre += weights[i] * mean
        norm += abs(weights[i])
    return counterfactual_bound(centre, norm, 1 / math.sqrt(fewest), width)
