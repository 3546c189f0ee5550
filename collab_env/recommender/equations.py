"""The equations of the CFUCB paper, each written once.

docs/findings/departures.md says where they differ from the print.
N is the arriving agent's number of arrivals, this one included, and s is `width_scale`.
"""

import math

from collab_env.core.compiled.jit import rule
from collab_env.core.compiled.lanes import where


@rule
def own_bound(mean: float, count: float, log_arrivals: float, scale: float) -> float:
    """Lemma 2: the agent's mean reward + s·√(log N / Nₘ), after Nₘ pulls of the arm. It is infinite before any."""
    return where(count > 0, mean + scale * math.sqrt(log_arrivals / count), math.inf)


@rule
def counterfactual_width(log_arrivals: float, log_root_dim: float, scale: float, noise_factor: float) -> float:
    """Lemma 3's s·√(log(N√d)). With noise on reports, Theorem 13 has a `noise_factor` of 2, and 2d in place of d."""
    return scale * math.sqrt(noise_factor * (log_arrivals + log_root_dim))


@rule
def counterfactual_bound(centre: float, weight_norm: float, spread: float, width: float) -> float:
    """Lemma 3: Σaᵢ·meanᵢ + width·Σ|aᵢ| / √(min Nᵢ), where the agent's features are Σaᵢαᵢ over the donors i.

    `centre` is the first sum, `weight_norm` the second, and `spread` is 1 / √(min Nᵢ), or infinite for no bound.
    """
    return where(spread < math.inf, centre + width * weight_norm * spread, math.inf)


@rule
def index(own_bound: float, sent_bound: float) -> float:
    """Algorithm 1: an honest agent pulls the arm for which the smaller of its two bounds is highest."""
    return min(own_bound, sent_bound)
