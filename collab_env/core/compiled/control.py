"""The signals between a compiled loop and the engine that drives it."""

from typing import TYPE_CHECKING

import numpy as np

from collab_env.core.compiled.jit import rule
from collab_env.core.compiled.lanes import keep_loop
from collab_env.core.compiled.views import call_address

if TYPE_CHECKING:
    from collab_env.core.state import State

WAIT, PULL, REPORT = range(3)  # an observation's `phase`
HONEST, SCRIPTED, EXTERNAL = range(3)  # who chooses an agent's actions
REPORT_LIMIT = 1e3  # on each component of a report

# Why a world stopped. They are bits, so that one number tells which reasons occur in a batch.
DONE, ASKING, PAUSED, SETTLING, FAILED, FIRST_HOOK = (1 << bit for bit in range(6))

# The entries of the plan, the one array that tells a kernel where everything is.
STATE, STATE_STRIDE, MEMORY, MEMORY_STRIDE, UNTIL, HOOKS = range(6)
NO_HOOK, NUMPY_HOOK = 0, 1  # any other value is a compiled hook's address

# The columns of `losses`: totals for the episode, and from UNCOLLECTED on, what has accrued since a learner collected.
REGRET, PENALTY, COST, UNCOLLECTED = range(4)


@rule
def run_hook(world: "State", memory: int, plan: np.ndarray, hook: int) -> int:
    """Run one of the mechanism's hooks. The result is zero, or the reason to stop."""
    address = plan[HOOKS + hook]
    if address == NUMPY_HOOK:
        return FIRST_HOOK << hook
    if address != NO_HOOK:
        call_address(address, world, memory)
    return FAILED if world.inside_hook else 0


@rule
def is_asked(world: "State", agent: int) -> bool:
    return world.role[agent] == EXTERNAL and world.delegated[agent] == 0


@rule
def anyone_asked(world: "State") -> bool:
    count = 0
    for agent in range(len(world.role)):
        keep_loop()
        count += is_asked(world, agent)
    return count > 0


@rule
def follows_knobs(world: "State", agent: int) -> bool:
    """Whether the agent's knobs make this decision. A delegated decision is used up."""
    if world.delegated[agent] > 0:
        world.delegated[agent] -= 1
        return True
    return world.role[agent] != EXTERNAL


@rule
def charge(world: "State", agent: int, term: int, amount: float) -> None:
    world.losses[agent, term] += amount
    world.losses[agent, term + UNCOLLECTED] += amount


@rule
def within_limit(offset: float) -> float:
    return min(max(offset, -REPORT_LIMIT), REPORT_LIMIT)
