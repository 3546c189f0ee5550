"""The family of scripted strategies. It sees only what an agent observes."""

import math

import numpy as np

from collab_env.core.compiled.control import PULL, within_limit
from collab_env.core.compiled.draws import DISGUISE, EXPLORE, normal, uniform
from collab_env.core.compiled.jit import kernel, rule, slow_rule
from collab_env.core.compiled.linalg import combine_rows, dot, fill
from collab_env.core.compiled.views import view_as
from collab_env.federated.rules.arms import best_arm, measure_widths
from collab_env.federated.state import AGENT, ENTRIES, MARKUP, OFFSET, OVERSTATE, WITHHOLD, FederatedState

# The first knobs are the entries of a report, in the same order.
KNOBS = (
    *ENTRIES,
    "offset",
    "to_reserve",
    "mimic",
    "inflate",
    "noise",
    "bonus",
    "explore",
    "after_rounds",
    "for_rounds",
)
TO_RESERVE, MIMIC, INFLATE, NOISE, BONUS, RANDOM_ARM, AFTER_ROUNDS, FOR_ROUNDS = range(OFFSET + 1, len(KNOBS))


@rule
def _is_deviating(view: FederatedState, agent: int) -> bool:
    return 0 <= view.round - view.knobs[agent, AFTER_ROUNDS] < view.knobs[agent, FOR_ROUNDS]


@slow_rule
def choose_arm(view: FederatedState, agent: int) -> int:
    knobs, seed = view.knobs[agent], view.private_seed[agent]
    if _is_deviating(view, agent):
        if knobs[RANDOM_ARM] > 0 and uniform(seed, EXPLORE, 0, view.time) < knobs[RANDOM_ARM]:
            return int(uniform(seed, EXPLORE, 1, view.time) * view.n_arms)
        if knobs[BONUS] != 1:
            return best_arm(view, agent, knobs[BONUS] * view.radius)
    return view.prescribed_arm[agent]


@slow_rule
def choose_report(view: FederatedState, agent: int, report: np.ndarray) -> None:
    fill(report, 0.0)
    if not _is_deviating(view, agent):
        return
    knobs, design, results = view.knobs[agent], view.round_design[agent], view.round_results[agent]
    for entry in range(OFFSET):
        report[entry] = within_limit(knobs[entry])
    report[MARKUP] = within_limit(knobs[MARKUP] + knobs[TO_RESERVE] * (view.reserve - view.cost[agent]))
    weight = (1 - min(max(report[WITHHOLD], 0.0), 1.0)) * max(1 + report[OVERSTATE], 0.0)  # of the real data
    for i in range(len(design)):
        expected = dot(design[i], view.estimates[agent])
        noise = math.sqrt(design[i, i]) * normal(view.private_seed[agent], DISGUISE, i, view.time)
        change = knobs[MIMIC] * (expected - results[i]) + knobs[INFLATE] * results[i] + knobs[NOISE] * noise
        report[OFFSET + i] = within_limit(knobs[OFFSET] + weight * change)


@kernel
def decide(address: int, report: np.ndarray) -> int:
    """One decision, in a world that holds nothing but one agent's observation."""
    view = view_as(AGENT, address)
    agent: int = np.int64(0)  # type: ignore[assignment]
    if view.phase == PULL:
        measure_widths(view.items[agent], view.inverses[agent], view.widths[agent])
        combine_rows(view.estimates[agent], view.items[agent], view.values[agent])
        return choose_arm(view, agent)
    choose_report(view, agent, report)
    return view.prescribed_arm[agent]
