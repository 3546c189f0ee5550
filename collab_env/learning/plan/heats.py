"""Play many rules at once, each row of a batch with its own rule and world."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from collab_env.core.block import Block, Memory
from collab_env.core.compiled.control import ASKING, PULL, REPORT
from collab_env.core.engine import NEVER
from collab_env.core.policy import LEARNER
from collab_env.core.problem import Problem
from collab_env.core.seats import enact
from collab_env.core.situation import REPORTING
from collab_env.learning.evolution import objective
from collab_env.learning.plan.rulebook import Rulebook
from collab_env.learning.plan.rules import worked_out

Samples = dict[str, np.ndarray]


@dataclass(frozen=True)
class Heat:
    """Some rules, each with a world to be tried in. It holds all that a worker needs."""

    problem: Problem
    seed: int
    book: Rulebook
    numbers: np.ndarray  # of each row's rule
    worlds: np.ndarray
    until: int = NEVER
    is_pardoned: bool = False  # whether the objective leaves out the penalties

    @classmethod
    def of(cls, problem: Problem, seed: int, book: Rulebook, worlds: range, until: int = NEVER) -> "Heat":
        """The first rule in every world, and then the next."""
        return cls(problem, seed, book, np.arange(len(book)).repeat(len(worlds)), np.tile(worlds, len(book)), until)

    def __len__(self) -> int:
        return len(self.worlds)

    def part(self, rows: slice) -> "Heat":
        used, numbers = np.unique(self.numbers[rows], return_inverse=True)
        return replace(self, book=self.book.part(used), numbers=numbers, worlds=self.worlds[rows])

    def play(self, watch: Callable[[Any], None] | None = None, steer: Any = None) -> np.ndarray:
        """The objective in each row.

        `watch` is shown every situation. `steer` stands in for a network: at reports it is given the features, a
        number for each deviator in each row, and the objective so far.
        """
        problem, game = self.problem, self.problem.game
        book, engine = self.book, game.engine(problem.deviating(LEARNER), len(self))
        engine.reset(self.seed, self.worlds)
        memories = Block.from_values(game.situation_class.memory(game), len(self) * problem.coalition)
        seat_of, moved = np.cumsum(engine.is_learner) - 1, engine.slots

        def steered(lives: np.ndarray, situation: Any) -> np.ndarray:
            lives = lives[situation.rows]
            achieved = objective(problem, engine)[lives // problem.coalition]
            return steer(book.vocabulary.features(situation, book.vocabulary.signals), lives, achieved)

        while True:
            engine.advance(moved, self.until)
            if not (moved := np.flatnonzero(engine.state["status"] == ASKING)).size:
                return objective(problem, engine, self.is_pardoned)
            if game.has_rounds and (is_pulling := engine.state["phase"][moved] == PULL).any():
                moved = moved[is_pulling]  # so that the worlds' rounds are settled in few, large batches
            slots, agents = engine.asked(moved)
            slots, agents = slots[engine.is_learner[agents]], agents[engine.is_learner[agents]]
            observations = engine.observe(slots, agents)
            lives = slots * problem.coalition + seat_of[agents]
            with Memory(memories, lives) as memory:
                if watch:
                    watch(game.situation_class(game, observations, memory))
                action = book.act(observations, memory, self.numbers[slots], partial(steered, lives) if steer else None)
            enact(engine, slots, agents, action, "plan")


def sample_reports(heat: Heat) -> tuple[Samples, Samples]:
    """At the reports of some episodes: the value of each signal, and the length of each kind of move on the report."""
    vocabulary, signals, lengths = heat.book.vocabulary, defaultdict(list), defaultdict(list)
    lies = {move.method: move for move in vocabulary.moves.values() if move.kind == REPORTING}

    def watch(situation: Any) -> None:
        if not len(reporting := situation.part(np.flatnonzero(situation["phase"] == REPORT))):
            return
        reporting.turned = np.tile(vocabulary.game.honest.knobs, (len(reporting), 1))
        reporting.claimed = reporting.honest_arm()
        for name, signal in vocabulary.signals.items():
            signals[name].append(worked_out(reporting, signal).astype(float))
        for method, move in lies.items():
            lengths[method].append(np.linalg.norm(worked_out(reporting, move), axis=1))

    heat.play(watch)
    return tuple({name: np.concatenate(parts) for name, parts in seen.items()} for seen in (signals, lengths))  # type: ignore[return-value]
