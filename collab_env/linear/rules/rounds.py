"""What happens at the two ends of a round, apart from the mechanism's settlement."""

from collab_env.core.compiled.control import EXTERNAL, HONEST, follows_knobs
from collab_env.core.compiled.jit import rule, slow_rule
from collab_env.core.compiled.linalg import add_scaled, are_equal, cholesky, copy, fill, invert_factored
from collab_env.core.compiled.views import view_as
from collab_env.linear.equations import confidence_radius, information, ridge_estimate
from collab_env.linear.rules.arms import fold_inverse
from collab_env.linear.rules.strategy import ESTIMATE, RUNNING_ESTIMATE, choose_offset
from collab_env.linear.state import AGENT, LinearState

MAX_ESTIMATE = 1e9  # keeps the statistics finite whatever a mechanism shares


@rule
def keeps_running_estimate(world: LinearState, agent: int) -> bool:
    return world.role[agent] == EXTERNAL or world.knobs[agent, ESTIMATE] == RUNNING_ESTIMATE


@rule
def open_round(world: LinearState) -> None:
    """Derive everything that stays fixed until the next round closes."""
    factor = world.factor
    copy(world.design, factor)
    cholesky(factor, world.ridge)
    invert_factored(factor, world.inverse)
    ridge_estimate(factor, world.results, world.estimate)
    radius = confidence_radius(information(factor, world.ridge), world.log_confidence, world.noise_sd, world.ridge)
    world.radius = world.fixed_radius if world.fixed_radius >= 0 else world.radius_scale * radius
    fold_inverse(world)
    world.needs_scoring = 1

    copy(world.inverse, world.trigger_inverse)
    world.growth = 1.0
    for agent in range(len(world.role)):
        add_scaled(world.own_design[agent], 1.0, world.round_design)
    fill(world.round_design, 0.0)
    for agent in range(len(world.role)):
        if world.role[agent] != HONEST:
            factor_privately(world, agent)
            estimate_privately(world, agent)
            copy(world.running_estimate[agent], world.round_estimate[agent])
            if keeps_running_estimate(world, agent):
                invert_factored(factor, world.running_inverse[agent])


@rule
def close_round(world: LinearState) -> None:
    own, received = world.own_design, world.received_design
    for agent in range(len(world.role)):
        # Obedient agents mostly have one design between them, and factoring it is the dear part.
        if agent == 0 or not (
            are_equal(own[agent], own[agent - 1]) and are_equal(received[agent], received[agent - 1])
        ):
            factor_privately(world, agent)
        estimate_privately(world, agent)
        world.delegated[agent] = 0


@slow_rule
def factor_privately(world: LinearState, agent: int) -> None:
    """Factor the design of the agent's real pulls and of the others' statistics as it received them."""
    factor = world.factor
    copy(world.own_design[agent], factor)
    add_scaled(factor, 1.0, world.round_design)
    add_scaled(factor, 1.0, world.received_design[agent])
    for i in range(len(factor)):
        factor[i, i] += world.ridge
    cholesky(factor, world.ridge)


@slow_rule
def estimate_privately(world: LinearState, agent: int) -> None:
    """The agent's ridge estimate, once its design is factored."""
    estimate = world.running_estimate[agent]
    for i in range(len(estimate)):
        estimate[i] = world.own_results[agent, i] + world.received_results[agent, i]
    ridge_estimate(world.factor, estimate, estimate)
    for i in range(len(estimate)):
        estimate[i] = min(max(estimate[i], -MAX_ESTIMATE), MAX_ESTIMATE)


@rule
def collect_reports(world: LinearState) -> None:
    for agent in range(len(world.role)):
        offset = world.action_report[agent]
        if world.role[agent] == HONEST or world.truthful[agent]:
            fill(offset, 0.0)
        elif follows_knobs(world, agent):
            choose_offset(view_as(AGENT, world), agent, offset)
        world.delegated[agent] = 0
        for i in range(len(offset)):
            world.reports[agent, i] = world.running_estimate[agent, i] + offset[i]
