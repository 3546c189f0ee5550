"""The family of scripted strategies. It sees only what an agent observes."""

import math
from typing import Any

import numpy as np

from collab_env.core.compiled.control import PULL, within_limit
from collab_env.core.compiled.draws import DISGUISE, EXPLORE, normal, uniform
from collab_env.core.compiled.jit import kernel, rule, slow_rule
from collab_env.core.compiled.lanes import runs
from collab_env.core.compiled.linalg import add_scaled, fill, first_best
from collab_env.core.compiled.views import view_as
from collab_env.recommender.equations import index, own_bound
from collab_env.recommender.state import AGENT, FEATURES, SHIFT, SILENCE, RecommenderState

KNOBS = (
    *("bonus", "mediator", "sampling", "after_pulls"),
    *("withhold", "shift", "stagger", "inflate", "claim"),
    *("feature_inflate", "feature_noise", "feature_shift"),
    *("habit", "mirror"),
)
BONUS, MEDIATOR, SAMPLING, AFTER_PULLS = range(4)
WITHHOLD, REWARD_SHIFT, STAGGER, INFLATE, CLAIM = range(4, 9)
FEATURE_INFLATE, FEATURE_NOISE, FEATURE_SHIFT = range(9, 12)
HABIT, MIRROR = range(12, 14)
USE, IGNORE, TRUST = range(3)
PULLED, FIRST, FAVOURITE, LEAST_LIKED, RANDOM = range(5)
HABIT_DECAY = 1.25  # a share of the pulls, fading as the bonuses that it offsets do


@rule
def own_bounds(view: RecommenderState, agent: int, bonus: float, run: Any) -> Any:
    """The agent's own bounds, with their widths multiplied by `bonus`."""
    return own_bound(view.means[agent][run], view.counts[agent][run], view.log_arrivals, bonus * view.width_scale)


@rule
def honest_arm(view: RecommenderState, agent: int) -> int:
    for run in runs(len(view.scores)):
        view.scores[run] = index(own_bounds(view, agent, 1.0, run), view.bounds[run])
    return first_best(view.scores)


@slow_rule
def choose_arm(view: RecommenderState, agent: int) -> int:
    knobs, scores, bounds, counts = view.knobs[agent], view.scores, view.bounds, view.counts[agent]
    if view.arrivals[agent] <= knobs[AFTER_PULLS]:
        return view.prescribed_arm
    for run in runs(len(scores)):
        scores[run] = own_bounds(view, agent, 0.0 if knobs[SAMPLING] != 0 else knobs[BONUS], run)
    for k in range(len(scores)):
        if knobs[SAMPLING] != 0 and counts[k] > 0:
            draw = normal(view.private_seed[agent], EXPLORE, k, view.arrivals[agent])
            scores[k] += knobs[BONUS] * view.width_scale * draw / math.sqrt(counts[k])
        if knobs[MIRROR] != 0 and bounds[k] < math.inf:
            scores[k] = -bounds[k]  # an upper bound for the opposite taste is a lower bound for its own
        elif knobs[MEDIATOR] == TRUST and bounds[k] < math.inf:
            scores[k] = bounds[k]
        if knobs[MEDIATOR] == USE and knobs[MIRROR] == 0:
            scores[k] = index(scores[k], bounds[k])
    if knobs[HABIT] != 0:
        add_scaled(scores, knobs[HABIT] * view.arrivals[agent] ** -HABIT_DECAY, counts)
    return first_best(scores)


@rule
def _claimed_arm(view: RecommenderState, agent: int) -> int:
    claim, scores = view.knobs[agent, CLAIM], view.scores
    if claim == FIRST:
        return 0
    if claim == RANDOM:
        return int(uniform(view.private_seed[agent], DISGUISE, 1, view.arrivals[agent]) * len(scores))
    if claim == PULLED:
        return view.last_arm[agent]
    for k in range(len(scores)):
        mean = view.means[agent, k] if claim == FAVOURITE else -view.means[agent, k]
        scores[k] = mean if view.counts[agent, k] > 0 else -math.inf
    return first_best(scores)


@slow_rule
def choose_report(view: RecommenderState, agent: int, report: np.ndarray) -> int:
    """Fill in the report, and return the arm claimed."""
    knobs, seed, arrivals = view.knobs[agent], view.private_seed[agent], view.arrivals[agent]
    flip = -2.0 if knobs[MIRROR] != 0 else 0.0  # adding this multiple of a value negates it
    fill(report, 0.0)
    if arrivals == 0:
        for i in range(view.features.shape[1]):
            lie = (knobs[FEATURE_INFLATE] + flip) * view.features[agent, i]
            lie += knobs[FEATURE_NOISE] * normal(seed, DISGUISE, i, 0)
            report[FEATURES + i] = within_limit(lie + (i == 0) * knobs[FEATURE_SHIFT])
    if arrivals == 0 or arrivals <= knobs[AFTER_PULLS]:
        return view.last_arm[agent]
    arm, reward = _claimed_arm(view, agent), view.last_reward[agent]
    plausible = reward if arm == view.last_arm[agent] else view.means[agent, arm]
    shift = knobs[REWARD_SHIFT] + knobs[STAGGER] * (1 - 2 * (arm % 2))
    report[SHIFT] = within_limit(plausible - reward + (knobs[INFLATE] + flip) * plausible + shift)
    report[SILENCE] = uniform(seed, DISGUISE, 0, arrivals) < knobs[WITHHOLD]
    return arm


@kernel
def decide(address: int, report: np.ndarray) -> int:
    """One decision, in a world that holds nothing but one agent's observation."""
    view = view_as(AGENT, address)
    if view.phase == PULL:
        view.log_arrivals = math.log(view.arrivals[view.agent])
        return choose_arm(view, view.agent)
    return choose_report(view, view.agent, report)
