"""One world of the federated game, and who may see which part of it.

The axes are M agents, K arms, d dimensions and S rounds. As in the linear game, an agent's arm k is
`context ⊗ items[:, k]`, where the context has r entries and an item has f = d / r. Here each agent has its own of both.
The axes K+ and d+ are K and d, padded so that every row starts a cache line.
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

ENTRIES = ("silent", "markup", "withhold", "overstate", "padding")  # of a report. An offset of d numbers follows them.
SILENT, MARKUP, WITHHOLD, OVERSTATE, PADDING, OFFSET = range(6)


class FederatedState(State):
    round: int = field(seen_by=EVERYONE)

    # Each agent's arms
    contexts: Floats = field("M r", seen_by=OWNER)
    items: Floats = field("M f K+", seen_by=OWNER)
    values: Floats = field("M K+", "⟨x, V⁻¹B⟩", seen_by=OWNER)
    widths: Floats = field("M K+", "‖x‖ in the V⁻¹ norm", seen_by=OWNER)
    prescribed_arm: Integers = field("M", seen_by=OWNER)  # the one that it would pull if it were honest

    # What each agent knows. Its V and B are what it held when the round opened, plus its new data.
    cost: Floats = field("M", seen_by=OWNER)
    held_design: Floats = field("M d d", seen_by=OWNER)
    held_results: Floats = field("M d", seen_by=OWNER)
    round_design: Floats = field("M d d+", "ΔV", seen_by=OWNER)
    round_results: Floats = field("M d+", "ΔB", seen_by=OWNER)
    inverses: Floats = field("M d d+", "V⁻¹", seen_by=OWNER)
    estimates: Floats = field("M d+", "V⁻¹B", seen_by=OWNER)
    last_reward: Floats = field("M", seen_by=OWNER)
    last_taken: Floats = field("M", seen_by=OWNER)

    # All that the principal has taken
    pooled_design: Floats = field("d d", "P", seen_by=PRINCIPAL)
    pooled_results: Floats = field("d", seen_by=PRINCIPAL)

    # The truth
    theta: Floats = field("d", "θ*")
    means: Floats = field("M K+", "⟨θ*, x⟩")
    scales: Floats = field("M f")  # of the components of an agent's arms, when they are drawn at random
    own_users: Integers = field("M 2")  # with ratings, the first of an agent's users and how many it has
    user_rotation: Floats = field("r r")

    # Constants, from the settings and the mechanism
    n_arms: int = field(symbol="K", seen_by=EVERYONE)
    horizon: int = field(symbol="T", seen_by=EVERYONE)
    closes: Integers = field("S", seen_by=EVERYONE)  # the pull after which each round closes. The last never does.
    noise_sd: float = field(symbol="σ", seen_by=EVERYONE)
    radius: float = field(symbol="radius·σ", seen_by=EVERYONE)
    reserve: float = field(seen_by=EVERYONE)

    # Work space. The linear game's rules know the first six by these names.
    context: Floats = field("r", scratch=True)
    inverse: Floats = field("d d", scratch=True)
    metric: Floats = field("f f", scratch=True)
    metric_bound: float = field(scratch=True)
    factor: Floats = field("d d", scratch=True)
    item: Floats = field("f", scratch=True)
    scores: Floats = field("K+", seen_by=AGENTS, scratch=True)
    features: Floats = field("M d+", scratch=True)
    direction: Floats = field("d+", scratch=True)


WORLD, AGENT = world_view(FederatedState), agent_view(FederatedState)
