"""A world's fields, and who may see which.

An arm is `context ⊗ items[:, k]`. With ratings the context is a user and the items are movies; otherwise it is just 1.
"""

from collab_env.core.compiled.control import ENGINE_ARRAYS, world_view

# Axes: M agents, K arms, d dimensions, r entries in the context, f = d / r in an item.
ARRAYS = {
    **ENGINE_ARRAYS,
    "context": "r",
    "items": "fK",
    "design": "dd",  # V
    "results": "d",  # B
    "inverse": "dd",
    "estimate": "d",
    "round_design": "dd",  # ΔV
    "trigger_inverse": "dd",  # of V + m·ΔV
    "metric": "ff",  # V⁻¹ as it acts on items, given the context
    "lengths": "K",  # of the items
    "reach": "K",  # an upper bound on each arm's width
    "widths": "K",  # ‖x‖ in the V⁻¹ norm, or −1 if not yet needed
    # Scratch
    "scores": "K",
    "item": "f",
    "direction": "d",
    "features": "d",
    "prescribed_features": "d",
    "factor": "dd",
    # What each agent knows
    "own_design": "Mdd",  # of its real pulls, less the current ΔV, so that an obedient pull leaves it alone
    "own_results": "Md",
    "received_design": "Mdd",
    "received_results": "Md",
    "round_estimate": "Md",
    "running_estimate": "Md",  # kept up within a round only for agents that can use it
    "running_inverse": "Mdd",
    "reports": "Md",
    # What nobody knows
    "theta": "d",
    "means": "K",
    "offered_at": "1",  # the time of the arms in `items`, `lengths` and `means`
    "user_rotation": "rr",
}
OFFER = ("items", "lengths", "means", "offered_at")  # what runs of one world can share, if arms are drawn at every step
INTEGERS = "horizon round offered_at prescribed_arm closing closing_round fresh_arms needs_scoring"
FLOATS = "ridge radius fixed_radius radius_scale assumed_sd log_confidence noise_sd arm_scale stake"
FLOATS += " best_mean mean_range metric_bound"
FLOATS += " growth growth_limit trigger_weight"  # growth is det(V + m·ΔV) / det V

WORLD = world_view(ARRAYS, INTEGERS, FLOATS)

_COMMON = "time horizon round ridge radius context items design results inverse estimate round_design prescribed_arm"
_COMMON += " metric metric_bound lengths reach widths scores item"

PUBLIC = WORLD.only(
    "Public",
    f"{_COMMON} assumed_sd growth trigger_inverse closing inside_hook",
    writable="prescribed_arm closing inside_hook scores item widths",
)
AGENT = WORLD.only("Agent", f"{_COMMON} direction factor phase knobs private_seed round_estimate running_estimate")
