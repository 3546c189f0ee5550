"""A batch of worlds that wake a learner only when it has a decision to make. Every Gymnasium view stands on this."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from collab_env.core.block import Index, check_size
from collab_env.core.engine import Engine
from collab_env.core.interfaces.base import Interface
from collab_env.core.policy import Action, Player


class Learners:
    """Several learners are one team: they take turns, and share their mean losses."""

    def __init__(self, interface: Interface, profile: Sequence[Player], n_worlds: int) -> None:
        self.interface, self.game = interface, interface.game
        check_size(n_worlds * (self.game.world_bytes + interface.row_bytes), f"A vector env of {n_worlds:,} worlds")
        self.engine = self.game.engine(profile, n_worlds)
        self.members = np.flatnonzero(self.engine.is_learner)
        self.score(self.members.tolist())
        self._turn = np.full(n_worlds, self.members[0])  # who decides next in each world
        self._owing = np.zeros((n_worlds, len(profile)), bool)  # the members who have yet to, before it can go on

    def score(self, agents: Sequence[int]) -> None:
        """Choose the agents whose mean losses `step` returns."""
        self._span = slice(min(agents), max(agents) + 1)
        self._scored = slice(None) if len(agents) == max(agents) + 1 - min(agents) else np.subtract(agents, min(agents))

    def reset(self, seed: int, worlds: np.ndarray, slots: np.ndarray) -> None:
        self.engine.reset(seed, worlds, slots)
        self._advance(slots)

    def observe(self, slots: np.ndarray) -> Any:
        return self.interface.observe(self.engine.observe(*self._deciders(slots)))

    def step(self, slots: np.ndarray, actions: Any) -> np.ndarray:
        """Take checked actions, play on to the next decision, and return each world's losses on the way."""
        engine, agents, deciders = self.engine, self._turn[slots], self._deciders(slots)
        action = self.interface.act(engine.observe(*deciders), actions)
        rows, seats = deciders if "knobs" in action else (slots, agents)
        carry_out(engine, rows, seats, action)
        if len(self.members) == 1:
            self._advance(slots)
        else:
            self._owing[slots, agents] = False
            self._turn[slots] = self._owing[slots].argmax(axis=1)
            self._advance(slots[~self._owing[slots].any(axis=1)])
        losses = engine.collect(deciders[0], self._span)[:, self._scored]
        return losses[:, 0] if losses.shape[1] == 1 else losses.mean(axis=1)

    def _deciders(self, slots: np.ndarray) -> tuple[Index, Index]:
        """Who decides in each world. In the usual case it is an index that copies nothing."""
        if slots is self.engine.slots and len(self.members) == 1:
            return slice(None), self.members[0]
        return slots, self._turn[slots]

    def _advance(self, slots: np.ndarray) -> None:
        engine = self.engine
        engine.advance(slots)
        if len(self.members) > 1:
            self._owing[slots] = False
            asked, agents = engine.asked(slots[~engine.done[slots]])
            self._owing[asked, agents] = engine.is_learner[agents]
            self._turn[slots] = self._owing[slots].argmax(axis=1)


def carry_out(engine: Engine, slots: np.ndarray, agents: np.ndarray, action: Action) -> None:
    """Hand the engine what an interface has made of some actions."""
    if "knobs" in action:
        engine.delegate(slots, agents, action["knobs"], action["decisions"])
    else:
        engine.submit(slots, agents, action)
