"""One world of the linear game, and who may see which part of it.

The axes are M agents, K arms and d dimensions. Arm k is `context ⊗ items[:, k]`, where the context has r entries and an
item has f = d / r. With ratings the context is a user and the items are movies; otherwise the context is just 1.
"""

from collab_env.core.state import (
    AGENTS,
    EVERYONE,
    OWNER,
    PRINCIPAL,
    Floats,
    Integers,
    State,
    agent_view,
    field,
    world_view,
)


class LinearState(State):
    # The arms on offer
    context: Floats = field("r", seen_by=EVERYONE)
    items: Floats = field("f K", seen_by=EVERYONE)
    prescribed_arm: int = field(seen_by=EVERYONE, set_by_hooks=True)

    # The public statistics, which change only when a round closes
    round: int = field(seen_by=EVERYONE)
    design: Floats = field("d d", "V", seen_by=EVERYONE)
    results: Floats = field("d", "B", seen_by=EVERYONE)
    inverse: Floats = field("d d", "V⁻¹", seen_by=EVERYONE)
    estimate: Floats = field("d", "V⁻¹B", seen_by=EVERYONE)
    radius: float = field(symbol="β", seen_by=EVERYONE)

    # The round in progress
    round_design: Floats = field("d d", "ΔV", seen_by=EVERYONE)
    trigger_inverse: Floats = field("d d", "(V + m·ΔV)⁻¹", seen_by=PRINCIPAL)
    growth: float = field(symbol="det(V + m·ΔV) / det V", seen_by=PRINCIPAL)
    closing: int = field(seen_by=PRINCIPAL, set_by_hooks=True)
    reports: Floats = field("M d", "θ̂")  # the principal gets them in a `Round`

    # What each agent knows
    own_design: Floats = field("M d d", seen_by=OWNER)  # of its real pulls, less ΔV, so that obeying leaves it alone
    own_results: Floats = field("M d", seen_by=OWNER)
    received_design: Floats = field("M d d", seen_by=OWNER)
    received_results: Floats = field("M d", seen_by=OWNER)
    round_estimate: Floats = field("M d", seen_by=OWNER)
    running_estimate: Floats = field("M d", seen_by=OWNER)  # kept up within a round only for agents that can use it
    running_inverse: Floats = field("M d d", seen_by=OWNER)
    last_reward: Floats = field("M", seen_by=OWNER)

    # What the principal takes each agent's own data to be. It is kept only if a mechanism decides what is shared.
    prescribed_design: Floats = field("d d", "ΣΔV")
    recovered_results: Floats = field("M d", "ΣΔB")

    # The truth
    theta: Floats = field("d", "θ*")
    means: Floats = field("K", "⟨θ*, x⟩")
    best_mean: float = field()
    user_rotation: Floats = field("r r")

    # Constants, from the settings and the mechanism
    horizon: int = field(symbol="T", seen_by=EVERYONE)
    ridge: float = field(symbol="λ", seen_by=EVERYONE)
    assumed_sd: float = field(seen_by=PRINCIPAL)
    noise_sd: float = field(symbol="σ")
    log_confidence: float = field(symbol="−2·log δ")
    fixed_radius: float = field()  # negative if there is none
    radius_scale: float = field()
    c1: float = field(symbol="c₁")
    trigger_weight: float = field(symbol="m")
    closing_round: int = field()
    fresh_arms: int = field()
    arm_scale: float = field()

    # Kept to save work
    offered_at: Integers = field("1")  # the time of the arms in `items`, `lengths` and `means`
    needs_scoring: int = field()
    metric: Floats = field("f f", seen_by=EVERYONE)  # V⁻¹ as it acts on items, given the context
    metric_bound: float = field(seen_by=EVERYONE)
    lengths: Floats = field("K", seen_by=EVERYONE)  # of the items
    reach: Floats = field("K", seen_by=EVERYONE)  # an upper bound on each arm's width
    widths: Floats = field("K", seen_by=EVERYONE, scratch=True)  # ‖x‖ in the V⁻¹ norm, or −1 if not yet needed
    scores: Floats = field("K", seen_by=EVERYONE, scratch=True)
    item: Floats = field("f", seen_by=EVERYONE, scratch=True)
    direction: Floats = field("d", seen_by=AGENTS, scratch=True)
    factor: Floats = field("d d", seen_by=AGENTS, scratch=True)
    noise: Floats = field("M", scratch=True)
    features: Floats = field("d", scratch=True)
    prescribed_features: Floats = field("d", scratch=True)


WORLD, AGENT = world_view(LinearState), agent_view(LinearState)
OFFER = ("items", "lengths", "means", "offered_at")  # what runs of one world can share, if arms are drawn at every step
