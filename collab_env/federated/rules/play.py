"""The game loop. It runs a world until it ends or needs Python, and resumes from the stage it had reached."""

from typing import Any

import numpy as np

from collab_env.core.compiled import control
from collab_env.core.compiled.control import HONEST, REGRET, anyone_asked, charge, follows_knobs
from collab_env.core.compiled.draws import ARMS, NOISE, normal, symmetric, uniform
from collab_env.core.compiled.jit import kernel, rule
from collab_env.core.compiled.lanes import sweep
from collab_env.core.compiled.linalg import (
    add_outer,
    add_scaled,
    cholesky,
    combine_rows,
    copy,
    fill,
    highest,
    invert_factored,
)
from collab_env.core.compiled.views import reshaped, view_as
from collab_env.federated.rules.arms import best_arm, measure_widths
from collab_env.federated.rules.strategy import choose_arm, choose_report
from collab_env.federated.state import AGENT, WORLD, FederatedState
from collab_env.linear.equations import ridge_estimate
from collab_env.linear.rules.arms import fold_inverse

OPEN, OFFER, PULLS, REPORTS = range(4)
LEAST_EIGENVALUE = 1e-6  # of an agent's V, whatever a mechanism sends


@rule
def open_round(world: FederatedState, agent: int) -> None:
    """Start afresh from all that the agent holds, including what it has just been sent."""
    design, results, factor = world.held_design[agent], world.held_results[agent], world.factor
    for i in range(len(design)):
        add_scaled(design[i], 1.0, world.round_design[agent, i])
    add_scaled(results, 1.0, world.round_results[agent])
    fill(world.round_design[agent], 0.0)
    fill(world.round_results[agent], 0.0)
    copy(design, factor)
    cholesky(factor, LEAST_EIGENVALUE)
    ridge_estimate(factor, results, world.estimates[agent, : len(design)])
    invert_factored(factor, world.inverse)
    for i in range(len(design)):
        copy(world.inverse[i], world.inverses[agent, i, : len(design)])


@rule
def arm_values(world: FederatedState, agent: int, vector: np.ndarray, has_users: bool, out: np.ndarray) -> None:
    """⟨x, vector⟩ for each of the agent's arms x."""
    if has_users:
        combine_rows(world.contexts[agent], reshaped(vector, len(world.context), len(world.item)), world.item)
    combine_rows(world.item if has_users else vector, world.items[agent], out)


@rule
def draw_items(run: Any, key: int, draw: int, scales: np.ndarray, items: np.ndarray) -> None:
    for j in range(len(items)):
        items[j][run] = symmetric(key, ARMS, draw, scales[j], j * items.shape[1], run)


@rule
def draw_arms(world: FederatedState, agent: int, users: np.ndarray) -> None:
    draw = world.time * len(world.role) + world.identity[agent]
    if len(users):
        user = world.own_users[agent, 0] + int(uniform(world.key, ARMS, 0, draw) * world.own_users[agent, 1])
        combine_rows(users[user], world.user_rotation, world.contexts[agent])
    else:
        sweep(world.items.shape[2], draw_items, world.key, draw, world.scales[agent], world.items[agent])


@rule
def weigh_arms(world: FederatedState, agent: int, has_users: bool) -> None:
    if has_users:
        copy(world.contexts[agent], world.context)
        for i in range(len(world.inverse)):
            copy(world.inverses[agent, i], world.inverse[i])
        fold_inverse(world)  # type: ignore[arg-type]
    measure_widths(world.items[agent], world.metric if has_users else world.inverses[agent], world.widths[agent])
    arm_values(world, agent, world.estimates[agent], has_users, world.values[agent])
    arm_values(world, agent, world.theta, has_users, world.means[agent])


@rule
def pull_arm(world: FederatedState, agent: int) -> None:
    arm = world.prescribed_arm[agent]
    if world.role[agent] != HONEST:
        arm = choose_arm(view_as(AGENT, world), agent) if follows_knobs(world, agent) else world.action_arm[agent]
    means, features, items = world.means[agent, : world.n_arms], world.features[agent], world.items[agent]
    world.action_arm[agent] = arm
    world.last_reward[agent] = means[arm] + world.noise_sd * normal(world.key, NOISE, world.identity[agent], world.time)
    charge(world, agent, REGRET, highest(means) - means[arm])
    for i in range(len(world.context)):
        for j in range(len(items)):
            features[i * len(items) + j] = world.contexts[agent, i] * items[j, arm]


@rule
def learn(world: FederatedState, agent: int) -> None:
    """Add the pull to the new data, and update V⁻¹ and the estimate by Sherman and Morrison's formula."""
    arm, reward, features, direction = (
        world.action_arm[agent],
        world.last_reward[agent],
        world.features[agent],
        world.direction,
    )
    weight, surprise = 1 / (1 + world.widths[agent, arm] ** 2), reward - world.values[agent, arm]
    combine_rows(features, world.inverses[agent], direction)
    add_outer(world.round_design[agent], 1.0, features)
    add_scaled(world.round_results[agent], reward, features)
    add_outer(world.inverses[agent], -weight, direction)
    add_scaled(world.estimates[agent], weight * surprise, direction)


@rule
def collect_report(world: FederatedState, agent: int) -> None:
    if world.role[agent] == HONEST or world.truthful[agent]:
        fill(world.action_report[agent], 0.0)
    elif follows_knobs(world, agent):
        choose_report(view_as(AGENT, world), agent, world.action_report[agent])
    world.delegated[agent] = 0


@rule
def play(world: FederatedState, plan: np.ndarray, users: np.ndarray) -> int:
    n_agents = len(world.role)
    while True:
        if world.stage == OPEN:
            for agent in range(n_agents):
                open_round(world, agent)
            world.stage = OFFER
        if world.stage == OFFER:
            world.phase = control.WAIT
            if world.time == world.horizon:
                return control.DONE
            if world.time >= plan[control.UNTIL]:
                return control.PAUSED
            # Each part has a loop of its own, so that the processor can work on several agents at once.
            for agent in range(n_agents):
                draw_arms(world, agent, users)
                weigh_arms(world, agent, len(users) > 0)
            for agent in range(n_agents):
                world.prescribed_arm[agent] = best_arm(world, agent, world.radius)
            world.phase, world.stage = control.PULL, PULLS
            if anyone_asked(world):
                return control.ASKING
        if world.stage == PULLS:
            for agent in range(n_agents):
                pull_arm(world, agent)
            for agent in range(n_agents):
                learn(world, agent)
            world.time += 1
            world.stage = OFFER
            if world.time == world.closes[world.round]:
                for agent in range(n_agents):
                    world.delegated[agent] = 0
                world.phase, world.stage = control.REPORT, REPORTS
                if anyone_asked(world):
                    return control.ASKING
        if world.stage == REPORTS:
            for agent in range(n_agents):
                collect_report(world, agent)
            world.stage = OPEN
            return control.SETTLING


@kernel
def play_worlds(plan: np.ndarray, slots: np.ndarray, users: np.ndarray) -> int:
    reasons = 0
    for i in range(len(slots)):
        world = view_as(WORLD, plan[control.STATE] + slots[i] * plan[control.STATE_STRIDE])
        world.status = play(world, plan, users)
        reasons |= world.status
    return reasons
