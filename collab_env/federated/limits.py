"""What is proved of the federated game's episodes, and what they nominally cost.

docs/reference/federated.md has the reasons.
"""

from typing import TYPE_CHECKING

import numpy as np

from collab_env.core.limits import Limits, Workload
from collab_env.federated.mechanisms.auctions import CriticalPrice, PayAsBid
from collab_env.federated.mechanisms.monpen import Monpen

if TYPE_CHECKING:
    from collab_env.federated.game import FederatedGame


def proven_limits(game: "FederatedGame") -> Limits:
    """Any agent may get any group of users. The linear game's limit on regret also holds for narrower arms."""
    settings, rounds = game.settings, np.full(game.settings.n_agents, float(len(game.schedule)))
    groups = [game.users[first : first + count] for first, count in game.user_groups] or [game.users]
    regret = max(float(game.as_linear(users).limits.regret[0]) for users in groups)
    costs = settings.reserve if settings.costs is None else np.array(settings.costs)
    return Limits(np.full(settings.n_agents, regret), rounds, rounds * costs)


def nominal_workload(game: "FederatedGame") -> Workload:
    """The constants are nanoseconds. `python -m benchmarks --only costs` compares them with a clock."""
    settings, mechanism, (n_agents, size, n_arms) = game.settings, game.mechanism, game.shapes["items"]
    dim, rounds, has_users = settings.dim, len(game.schedule), bool(len(game.users))
    step = 64 + n_arms * (1.35 + 0.021 * size**2) + 0.26 * dim**2 * has_users
    settling = 460 + 12.5 * dim**2  # for each agent in a round
    settling += isinstance(mechanism, Monpen) * (350 + 76 * dim**2)
    settling += isinstance(mechanism, PayAsBid) * (270 + 4.2 * dim**2)
    settling += isinstance(mechanism, CriticalPrice) * n_agents * (220 + 2.3 * dim**2)
    return Workload(
        episode=1e-9 * n_agents * (settings.horizon * step + rounds * settling),
        decisions=settings.horizon,
        deviator=1e-9 * settings.horizon * (20 + 0.3 * n_arms),
        rounds=rounds,
        stopping=1e-9 * 0.027 * max(game.world_bytes - 2**13, 0),
        reading=1e-9 * (100 + n_arms * dim * (1 + has_users)),
    )
