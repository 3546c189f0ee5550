"""Who plays each seat. The engine runs scripted strategies itself, and stops to consult the players in Python."""

import copy
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from collab_env.core.compiled.control import EXTERNAL, HONEST, SCRIPTED
from collab_env.core.compiled.draws import MIXTURE
from collab_env.core.declarations import check_arguments
from collab_env.core.policy import (
    LEARNER,
    Action,
    Mixture,
    Observation,
    Option,
    Player,
    Policy,
    options_of,
    player_name,
)
from collab_env.core.random import KeyedRandom
from collab_env.errors import InputError

if TYPE_CHECKING:
    from collab_env.core.engine import Engine
    from collab_env.core.game import Game

IN_THE_ENGINE = -1  # the number of a player that is never consulted


class Shuffled(Mixture):
    """Exactly so many of the agents who hold this play each policy, and every world draws afresh which they are."""

    def __init__(self, counts: Sequence[tuple[Player, int]]) -> None:
        super().__init__(counts)
        self.counts = np.array([count for _, count in counts])

    def places(self, keys: np.ndarray) -> np.ndarray:
        """(worlds, agents) each agent's place in a line, along which the policies are given out in order."""
        return KeyedRandom(keys, MIXTURE, 1).permutation(int(self.counts.sum()))

    def confined(self, keys: np.ndarray, luck: np.ndarray) -> np.ndarray:
        """The agents' uniform draws, each moved into the share of its policy, which may itself be a mixture."""
        part = np.repeat(np.arange(len(self.counts)), self.counts)[self.places(keys)]
        return (self.counts.cumsum()[part] - luck * self.counts[part]) / self.counts.sum()


class Seating:
    """Each seat's options, of which a mixture has several, and the one that it holds in each world."""

    def __init__(self, game: "Game", profile: Sequence[Player], n_worlds: int) -> None:
        agents_of: dict[int, list[int]] = {}
        for agent, player in enumerate(profile):
            agents_of.setdefault(id(player), []).append(agent)
        options: list[Option] = []
        self._first = np.zeros(len(profile), int)  # of each seat's options
        self._profile = profile
        self._mixtures: list[tuple[list[int], np.ndarray]] = []  # the agents, and where each later option starts
        self.outside: set[int] = set()  # the agents who may be asked to act
        in_python: dict[int, tuple[Any, set[int]]] = {}
        for agents in agents_of.values():
            theirs = options_of(profile[agents[0]])
            self._first[agents] = len(options)
            options += theirs
            if len(theirs) > 1:
                self._mixtures.append((agents, np.cumsum([option.chance for option in theirs[:-1]])))
            for player in (option.player for option in theirs if not game.runs_compiled(option.player)):
                self.outside.update(agents)
                if player is not LEARNER:
                    in_python.setdefault(id(player), (player, set()))[1].update(agents)
        self.consulted = [
            PolicySeats(player, sorted(agents), game.settings, n_worlds)
            if isinstance(player, Policy)
            else FunctionSeats(player)
            for player, agents in in_python.values()
        ]
        numbers = {key: number for number, key in enumerate(in_python)}
        self._numbers = np.array([numbers.get(id(option.player), IN_THE_ENGINE) for option in options])
        self._has_one_player = len(in_python) == 1 and all(option.player is not LEARNER for option in options)
        self._held = np.tile(self._first.astype(np.int32), (n_worlds if self.consulted else 0, 1))
        scripts = [option.player if game.runs_compiled(option.player) else None for option in options]
        self._fields = {
            "role": np.array([EXTERNAL if not each else SCRIPTED if each.deviates else HONEST for each in scripts]),
            "knobs": np.array([(each or game.honest).knobs for each in scripts]),
            "truthful": np.array([option.is_truthful for option in options]),
        }

    def fields(self, held: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """The part of the state that says how each seat is played, by default with its first option."""
        return {name: values[self._first if held is None else held] for name, values in self._fields.items()}

    def reset(self, slots: np.ndarray, keys: np.ndarray) -> dict[str, np.ndarray]:
        """Start new episodes, and return the `fields` if they differ from world to world."""
        for seats in self.consulted:
            seats.reset(slots)
        if not self._mixtures:
            return {}
        held, luck = np.tile(self._first, (len(slots), 1)), KeyedRandom(keys, MIXTURE).uniform(len(self._first))
        for agents, starts in self._mixtures:
            if isinstance(player := self._profile[agents[0]], Shuffled):
                luck[:, agents] = player.confined(keys, luck[:, agents])
            held[:, agents] += np.searchsorted(starts, luck[:, agents])
        if self.consulted:
            self._held[slots] = held
        return self.fields(held)

    def consult(self, engine: "Engine", slots: np.ndarray, agents: np.ndarray) -> None:
        """Get the actions of those of the (slot, agent) pairs that have a player in Python."""
        if self._has_one_player:
            self.consulted[0].consult(engine, slots, agents)
            return
        for number, seats in enumerate(self.consulted):
            if (theirs := self._numbers[self._held[slots, agents]] == number).any():
                seats.consult(engine, slots[theirs], agents[theirs])


class PolicySeats:
    """The seats of one batched policy, and their memories."""

    def __init__(self, policy: Policy, agents: list[int], settings: Any, n_worlds: int) -> None:
        for method in "act", "memory":
            check_arguments(policy, Policy, method)
        self.policy, self.n_seats = policy, len(agents)
        self.seat_of = np.zeros(settings.n_agents, np.int64)
        self.seat_of[agents] = range(len(agents))
        self.playing = policy.begin(settings, n_worlds * len(agents))

    def reset(self, slots: np.ndarray) -> None:
        self.playing.reset((slots[:, None] * self.n_seats + np.arange(self.n_seats)).ravel())

    def consult(self, engine: "Engine", slots: np.ndarray, agents: np.ndarray) -> None:
        rows = slots if self.n_seats == 1 else slots * self.n_seats + self.seat_of[agents]
        action = self.playing.act(engine.observe(slots, agents), rows)
        enact(engine, slots, agents, action, player_name(self.policy))


def enact(engine: "Engine", slots: np.ndarray, agents: np.ndarray, action: Action, who: str) -> None:
    """Give the engine what a batched policy returned."""
    if not (isinstance(action, dict) and "knobs" in action):
        engine.submit(slots, agents, action, who)
    elif "arm" not in action:
        engine.delegate(slots, agents, action["knobs"], action["decisions"])
    else:
        engine.submit(slots, agents, {"arm": action["arm"], "report": action.get("report")}, who)
        decisions = _spread(action["decisions"], slots.shape)
        if (left := (decisions > 0).nonzero()[0]).size:
            knobs = _spread(action["knobs"], (len(slots), len(engine.game.honest.knobs)))
            engine.delegate(slots[left], agents[left], knobs[left], decisions[left])


def _spread(values: Any, shape: tuple[int, ...]) -> np.ndarray:
    return values if type(values) is np.ndarray and values.shape == shape else np.broadcast_to(values, shape)


class FunctionSeats:
    """The seats of a callable that maps one observation to one action. Each seat and episode gets a fresh copy."""

    def __init__(self, function: Callable[[Observation], Action]) -> None:
        self.function = function
        self.copies: dict[int, dict[int, Callable[[Observation], Action]]] = {}

    def reset(self, slots: np.ndarray) -> None:
        self.copies.update({slot: {} for slot in slots.tolist()})

    def consult(self, engine: "Engine", slots: np.ndarray, agents: np.ndarray) -> None:
        who = player_name(self.function)
        try:
            for slot, agent in zip(slots.tolist(), agents.tolist(), strict=True):
                copies = self.copies[slot]
                if agent not in copies:
                    copies[agent] = copy.deepcopy(self.function)
                engine.submit_one(slot, agent, copies[agent](engine.observe_one(slot, agent)), who)
        except Exception as error:
            if not _is_a_model(self.function):
                raise
            raise InputError(
                f"{who} was called with a dict of raw observations, and failed ({error!s:.80}). To play a torch module "
                "or a trained model, wrap it in collab_env.policies.Trained: give it the model, not its `predict`."
            ) from error


def _is_a_model(function: Any) -> bool:
    """Whether it is a torch module or a model with `predict`, or a method of one."""
    owner, torch = getattr(function, "__self__", function), sys.modules.get("torch")
    return hasattr(owner, "predict") or (torch is not None and isinstance(owner, torch.nn.Module))
