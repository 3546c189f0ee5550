"""Plays several runs of one world in lockstep, a step at a time, so that arms are drawn once for all of them."""

import numpy as np

from collab_env.core.compiled.control import PAUSED, STATE, STATE_STRIDE, UNTIL
from collab_env.core.compiled.jit import kernel, rule
from collab_env.core.compiled.views import view_as
from collab_env.linear.rules.play import play_worlds
from collab_env.linear.state import WORLD, LinearState


@rule
def _world(plan: np.ndarray, slot: int) -> LinearState:
    return view_as(WORLD, plan[STATE] + slot * plan[STATE_STRIDE])


@kernel
def play_in_lockstep(plan: np.ndarray, slots: np.ndarray, users: np.ndarray) -> int:
    """`play_worlds`, for slots in which neighbours may hold the same world."""
    until, reasons, first = plan[UNTIL], 0, 0
    while first < len(slots):
        end, time = first, until
        while end < len(slots) and _world(plan, slots[end]).key == _world(plan, slots[first]).key:
            world = _world(plan, slots[end])
            world.status, time, end = PAUSED, min(time, world.time), end + 1
        is_running = True
        while is_running:
            # A run whose round closed later than the others' stands still until they catch up.
            time, statuses = min(time + 1, until), 0
            plan[UNTIL] = time
            for i in range(first, end):
                if _world(plan, slots[i]).status == PAUSED:
                    statuses |= play_worlds(plan, slots[i : i + 1], users)
            is_running = statuses & PAUSED != 0 and time < until
            reasons |= statuses & ~PAUSED if is_running else statuses
        first = end
    plan[UNTIL] = until
    return reasons
