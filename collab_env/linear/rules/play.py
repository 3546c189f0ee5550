"""The game loop. It runs a world until it ends or needs Python, and resumes from the stage it had reached."""

import math
from typing import Any

import numpy as np

from collab_env.core.compiled import control
from collab_env.core.compiled.control import HONEST, REGRET, anyone_asked, charge, follows_knobs, run_hook
from collab_env.core.compiled.draws import ARMS, NOISE, fill_normal, symmetric, uniform
from collab_env.core.compiled.jit import kernel, rule
from collab_env.core.compiled.lanes import runs, sweep
from collab_env.core.compiled.linalg import add_outer, add_scaled, combine_rows, dot, highest, update_inverse
from collab_env.core.compiled.views import view_as
from collab_env.linear.equations import round_closes
from collab_env.linear.rules.arms import arm_features, arm_values, best_arm, bound_widths, fold_inverse, measure_items
from collab_env.linear.rules.rounds import close_round, collect_reports, keeps_running_estimate, open_round
from collab_env.linear.rules.strategy import choose_arm
from collab_env.linear.state import AGENT, WORLD, LinearState

OPEN, OFFER, ASK_PULLS, PULLS, CHECK_ROUND, REPORTS = range(6)
PRESCRIBE, CLOSES = range(2)


@rule
def draw_arms(run: Any, world: LinearState) -> None:
    """Their lengths and means are worked out at once, since reading the arms back takes longer than the sums."""
    key, time, scale, items, theta = world.key, world.time, world.arm_scale, world.items, world.theta
    square = mean = 0.0
    for j in range(len(items)):
        items[j][run] = part = symmetric(key, ARMS, time, scale, j * items.shape[1], run)
        square += part * part
        mean += theta[j] * part
    world.lengths[run], world.means[run] = math.sqrt(square), mean


@rule
def offer_arms(world: LinearState, users: np.ndarray) -> None:
    if world.fresh_arms or world.time == 0:
        if len(users):
            user = int(uniform(world.key, ARMS, 0, world.time) * len(users))
            combine_rows(users[user], world.user_rotation, world.context)
            fold_inverse(world)
        if world.offered_at[0] != world.time:  # or else another run of this world has done the work
            world.offered_at[0] = world.time
            if world.arm_scale > 0:
                sweep(len(world.means), draw_arms, world)
            else:
                if world.time == 0:
                    measure_items(world)
                arm_values(world, world.theta, world.means)
        world.best_mean = highest(world.means)
        world.needs_scoring = 1
    if world.needs_scoring:
        bound_widths(world)


@rule
def pull_arms(world: LinearState) -> None:
    means, prescribed, expected = world.means, world.prescribed_arm, world.prescribed_features
    arm_features(world, prescribed, expected)
    best = world.best_mean
    fill_normal(world.key, NOISE, world.identity, world.time, world.noise)
    for agent in range(len(world.role)):
        noise = world.noise_sd * world.noise[agent]
        arm, features = prescribed, expected
        if world.role[agent] != HONEST:
            arm = pull_freely(world, agent, noise)
            features = world.features
        world.last_reward[agent] = means[arm] + noise
        add_scaled(world.own_results[agent], means[arm] + noise, features)
        charge(world, agent, REGRET, best - means[arm])
    world.time += 1
    add_outer(world.round_design, 1.0, expected)
    world.growth *= update_inverse(world.trigger_inverse, world.trigger_weight, expected, world.direction)
    world.closing = round_closes(world.growth, world.c1)


@rule
def pull_freely(world: LinearState, agent: int, noise: float) -> int:
    """The arm of an agent who need not obey, and the private records that only such an agent needs."""
    arm = choose_arm(view_as(AGENT, world), agent) if follows_knobs(world, agent) else world.action_arm[agent]
    features = world.features
    arm_features(world, arm, features)
    if arm != world.prescribed_arm:
        design, expected = world.own_design[agent], world.prescribed_features
        for run in runs(len(features)):
            pulled, prescribed = features[run], expected[run]
            for i in range(len(features)):
                design[i][run] += features[i] * pulled - expected[i] * prescribed
    if keeps_running_estimate(world, agent):
        estimate = world.running_estimate[agent]
        growth = update_inverse(world.running_inverse[agent], 1.0, features, world.direction)
        add_scaled(estimate, (world.means[arm] + noise - dot(features, estimate)) / growth, world.direction)
    return arm


@rule
def play(world: LinearState, memory: int, plan: np.ndarray, users: np.ndarray) -> int:
    while True:
        if world.stage == OPEN:
            open_round(world)
            world.stage = OFFER
        if world.stage == OFFER:
            world.phase = control.WAIT
            if world.time == world.horizon:
                return control.DONE
            if world.time >= plan[control.UNTIL]:
                return control.PAUSED
            offer_arms(world, users)
            if world.needs_scoring and plan[control.HOOKS + PRESCRIBE] == control.NO_HOOK:
                world.prescribed_arm = best_arm(view_as(AGENT, world), world.estimate, world.radius)
            world.needs_scoring = 0
            world.stage = ASK_PULLS
            stop = run_hook(world, memory, plan, PRESCRIBE)
            if stop:
                return stop
        if world.stage == ASK_PULLS:
            if not 0 <= world.prescribed_arm < len(world.means):
                return control.FAILED
            world.phase, world.stage = control.PULL, PULLS
            if anyone_asked(world):
                return control.ASKING
        if world.stage == PULLS:
            pull_arms(world)
            world.stage = CHECK_ROUND
            stop = run_hook(world, memory, plan, CLOSES)
            if stop:
                return stop
        if world.stage == CHECK_ROUND:
            world.stage = OFFER
            if world.closing or (world.closing_round and world.time == world.horizon):
                close_round(world)
                world.phase, world.stage = control.REPORT, REPORTS
                if anyone_asked(world):
                    return control.ASKING
        if world.stage == REPORTS:
            collect_reports(world)
            world.stage = OPEN
            return control.SETTLING


@kernel
def play_worlds(plan: np.ndarray, slots: np.ndarray, users: np.ndarray) -> int:
    reasons = 0
    for i in range(len(slots)):
        world = view_as(WORLD, plan[control.STATE] + slots[i] * plan[control.STATE_STRIDE])
        world.status = play(world, plan[control.MEMORY] + slots[i] * plan[control.MEMORY_STRIDE], plan, users)
        reasons |= world.status
    return reasons
