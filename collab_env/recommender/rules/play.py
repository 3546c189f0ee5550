"""The game loop. It runs a world until it ends or needs Python, and resumes from the stage it had reached."""

import math

import numpy as np

from collab_env.core.compiled import control
from collab_env.core.compiled.control import HONEST, anyone_asked, charge, follows_knobs, is_asked, run_hook
from collab_env.core.compiled.draws import CHANNEL, NOISE, normal
from collab_env.core.compiled.jit import kernel, rule
from collab_env.core.compiled.lanes import count, runs
from collab_env.core.compiled.linalg import fill
from collab_env.core.compiled.views import view_as
from collab_env.recommender.rules.arrivals import schedule
from collab_env.recommender.rules.strategy import choose_arm, choose_report, honest_arm
from collab_env.recommender.state import AGENT, FEATURES, SHIFT, SILENCE, WORLD, RecommenderState

ASK_FEATURES, TAKE_FEATURES, ARRIVE, ASK_PULL, PULL, REPORT, LEVY = range(7)
OPEN, BOUNDS, RECORD = range(3)
EVERYONE = -1  # the value of `agent` in the opening


@rule
def take_features(world: RecommenderState) -> None:
    for agent in range(len(world.role)):
        report = world.action_report[agent]
        if follows_knobs(world, agent):
            choose_report(view_as(AGENT, world), agent, report)
        if world.truthful[agent]:
            fill(report, 0.0)
        for i in range(world.features.shape[1]):
            world.reported_features[agent, i] = world.features[agent, i] + report[FEATURES + i]
        schedule(world, agent, 0.0)


@rule
def arrive(world: RecommenderState) -> None:
    agent = world.queue_agent[1]
    world.agent = agent
    world.arrivals[agent] += 1
    world.log_arrivals = math.log(world.arrivals[agent])
    schedule(world, agent, world.queue_time[1])
    fill(world.bounds, math.inf)  # so that a hook need set only the arms it knows about


@rule
def pull(world: RecommenderState) -> None:
    agent, arm = world.agent, world.prescribed_arm
    if world.role[agent] != HONEST:
        arm = choose_arm(view_as(AGENT, world), agent) if follows_knobs(world, agent) else world.action_arm[agent]
    pulls, mean = world.counts[agent, arm], world.true_means[agent, arm]
    # Noise belongs to an arm's nth pull, so paired runs see the same rewards even after their choices part.
    reward = mean + world.noise_sd * normal(
        world.key, NOISE, world.identity[agent], int(pulls) * len(world.bounds) + arm
    )
    world.counts[agent, arm] = pulls + 1
    world.means[agent, arm] += (reward - world.means[agent, arm]) / (pulls + 1)
    world.last_arm[agent], world.last_reward[agent] = arm, reward
    charge(world, agent, control.REGRET, world.best_means[agent] - mean)


@rule
def take_report(world: RecommenderState) -> None:
    agent = world.agent
    arm, reward, withheld = world.last_arm[agent], world.last_reward[agent], False
    if world.role[agent] != HONEST:
        report, claimed = world.action_report[agent], world.action_arm[agent]
        if follows_knobs(world, agent):
            claimed = choose_report(view_as(AGENT, world), agent, report)
        if not world.truthful[agent]:
            arm, reward, withheld = claimed, reward + report[SHIFT], report[SILENCE] > 0.5
    if world.report_noise_sd > 0:
        reward += world.report_noise_sd * normal(world.key, CHANNEL, world.identity[agent], world.arrivals[agent])
    if withheld:
        arm, reward = 0, 0.0
    else:
        world.report_counts[agent, arm] += 1
        world.report_sums[agent, arm] += reward
    world.claimed_arm, world.claimed_reward, world.withheld, world.penalty = arm, reward, withheld, 0.0


@rule
def play(world: RecommenderState, memory: int, plan: np.ndarray) -> int:
    if world.stage == ASK_FEATURES:
        world.phase, world.agent, world.stage = control.REPORT, EVERYONE, TAKE_FEATURES
        if anyone_asked(world):
            return control.ASKING
    if world.stage == TAKE_FEATURES:
        take_features(world)
        world.stage = ARRIVE
        stop = run_hook(world, memory, plan, OPEN)
        if stop:
            return stop
    while True:
        if world.stage == ARRIVE:
            world.phase = control.WAIT
            if world.time == world.n_steps:
                return control.DONE
            if world.time >= plan[control.UNTIL]:
                return control.PAUSED
            arrive(world)
            world.stage = ASK_PULL
            stop = run_hook(world, memory, plan, BOUNDS)
            if stop:
                return stop
        if world.stage == ASK_PULL:
            valid = 0
            for run in runs(len(world.bounds)):
                valid += count(run, world.bounds[run] > -math.inf)
            if valid < len(world.bounds):
                return control.FAILED
            world.prescribed_arm = honest_arm(world, world.agent)
            world.phase, world.stage = control.PULL, PULL
            if is_asked(world, world.agent):
                return control.ASKING
        if world.stage == PULL:
            pull(world)
            world.phase, world.stage = control.REPORT, REPORT
            if is_asked(world, world.agent):
                return control.ASKING
        if world.stage == REPORT:
            take_report(world)
            world.stage = LEVY
            stop = run_hook(world, memory, plan, RECORD)
            if stop:
                return stop
        penalty = min(world.penalty, world.penalty_cap)
        if not world.lowest_penalty <= penalty <= world.highest_penalty or math.isnan(world.penalty):
            return control.FAILED
        world.last_penalty[world.agent] = penalty
        charge(world, world.agent, control.PENALTY, penalty)
        world.time += 1
        world.stage = ARRIVE


@kernel
def play_worlds(plan: np.ndarray, slots: np.ndarray) -> int:
    reasons = 0
    for i in range(len(slots)):
        world = view_as(WORLD, plan[control.STATE] + slots[i] * plan[control.STATE_STRIDE])
        world.status = play(world, plan[control.MEMORY] + slots[i] * plan[control.MEMORY_STRIDE], plan)
        reasons |= world.status
    return reasons
