"""Builds every agent's observation of one world, doing as little as it can at each step."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any

import numpy as np

from collab_env.core.engine import Engine
from collab_env.core.observations import read_one

Observation = dict[str, Any]
Readers = list[tuple[str, Callable[[], Any]]]


class Observer:
    """Entries that change only when everyone reports are read once, and shared by the observations until then."""

    def __init__(self, engine: Engine, names: Iterable[str], keys: Iterable[str]) -> None:
        self._engine, self._blank = engine, dict.fromkeys(names, dict.fromkeys(keys))
        self._lasting: dict[str, Observation] = {}

    def everyone(self, afresh: bool) -> dict[str, Observation]:
        if afresh:
            self._lasting = _filled(self._blank, *self._readers[False])
        return _filled(self._lasting, *self._readers[True])

    def one(self, name: str, agent: int) -> Observation:
        state, observation = self._engine.state.arrays, self._lasting[name].copy()
        for key, entry in self._engine.game.observed.items():
            if entry.every_step:
                observation[key] = read_one(entry, state, 0, agent)
        return observation

    @cached_property
    def _readers(self) -> dict[bool, tuple[Readers, Readers, Readers]]:
        """By whether they change at every step: the discrete shared entries, the other shared ones, and agents' own."""
        state, everyone = self._engine.state, self._engine.everyone
        readers: dict[bool, tuple[Readers, Readers, Readers]] = {False: ([], [], []), True: ([], [], [])}
        for name, entry in self._engine.game.observed.items():
            read: Callable[[], Any] = partial(entry.read, state.arrays, 0, everyone)
            if state.holds(value := read()):  # a window on the state, so reading it is a copy
                read = value.copy if entry.choices or value.dtype == np.float64 else partial(value.astype, np.float64)
            elif not entry.choices and not (value.dtype == np.float64 and value.flags.c_contiguous):
                read = partial(read_one, entry, state.arrays, 0, everyone)
            readers[entry.every_step][2 if entry.is_own else 0 if entry.choices else 1].append((name, read))
        return readers

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_readers"}  # a copy has its own state


def _filled(bases: dict[str, Observation], discrete: Readers, shared: Readers, own: Readers) -> dict[str, Observation]:
    common = {}
    for key, read in discrete:
        common[key] = read()
    for key, read in shared:
        value = common[key] = read()
        value.setflags(False)  # so that one agent's policy cannot alter what another sees
    filled = bases.copy()
    for name, base in bases.items():
        filled[name] = base | common
    observations = filled.values()
    for key, read in own:
        values = read()
        values.setflags(False)
        rows = iter(values)  # quicker than indexing for many agents, and than a zip for few
        for observation in observations:
            observation[key] = next(rows)
    return filled
