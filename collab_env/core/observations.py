"""How observations are read from a block of worlds. Each game lists its own entries."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from collab_env.core.block import Index, every

Arrays = Mapping[str, np.ndarray]
Reader = Callable[[Arrays, Index, Index], Any]


@dataclass(frozen=True)
class Observed:
    """One key of the observation."""

    read: Reader  # of (state, worlds, agents), for any kind of index
    is_own: bool = False  # differs between agents
    choices: str | int = 0  # for a discrete entry, how many values it has, or the setting that says so
    every_step: bool = True  # if false, it changes only when the agent reports


def shared(name: str, **options: Any) -> Observed:
    return Observed(lambda state, worlds, agents: state[name][worlds], **options)


def shared_scalar(name: str, **options: Any) -> Observed:
    return Observed(lambda state, worlds, agents: state[name][worlds, None], **options)


def own(name: str, **options: Any) -> Observed:
    return Observed(lambda state, worlds, agents: state[name][worlds, agents], is_own=True, **options)


def own_scalar(name: str, **options: Any) -> Observed:
    return Observed(lambda state, worlds, agents: state[name][worlds, agents, None], is_own=True, **options)


def read_one(entry: Observed, state: Arrays, world: int, agents: Index) -> Any:
    """One world's entry, as a value that nothing can change."""
    value = entry.read(state, world, agents)
    if entry.choices:
        return np.int64(value)
    value = value.astype(np.float64, order="C")
    value.setflags(write=False)
    return value


class Observations(Mapping[str, np.ndarray]):
    """The observations of some (world, agent) pairs. An entry is copied on first use, so read it before stepping."""

    def __init__(self, entries: Mapping[str, Observed], state: Arrays, slots: np.ndarray, agents: np.ndarray) -> None:
        self._entries, self._state, self._slots, self._agents = entries, state, slots, agents
        self._values: dict[str, np.ndarray] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._values:
            if (entry := self._entries.get(name)) is None:
                raise KeyError(f"This game's observations have no {name!r}, only: {', '.join(self._entries)}")
            value = entry.read(self._state, self._slots, self._agents)
            self._values[name] = np.asarray(value, np.int64 if entry.choices else np.float64)
        return self._values[name]

    def once_per_world(self, name: str) -> np.ndarray:
        """An entry that agents share, with one row for each run of pairs from one world, if the runs are as long."""
        slots, entry = self._slots, self._entries[name]
        run = np.count_nonzero(slots == slots[0])
        if entry.is_own or len(slots) % run or not every(slots.reshape(-1, run) == slots[::run, None]):
            return self[name]
        return entry.read(self._state, slots[::run], self._agents[::run])

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)
