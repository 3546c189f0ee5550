"""Search a game's scripted family with CMA-ES."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from collab_env.core.engine import NEVER, Engine
from collab_env.core.policy import Strategy
from collab_env.core.problem import Problem
from collab_env.core.random import Worlds
from collab_env.learning.strategy_space import strategy_at

LEAST_POPULATION, MOST_POPULATION, MOST_GENERATIONS = 6, 24, 40
SPREAD = {"gain": 0.7, "harm": 1.2}  # harm comes from lies, so that search starts wide enough to try several at once


@dataclass(frozen=True)
class Tournament:
    """Some strategies, each with a world to be tried in. It holds all that a worker needs."""

    problem: Problem
    seed: int
    knobs: np.ndarray
    worlds: np.ndarray
    until: int = NEVER

    @classmethod
    def of(cls, problem: Problem, seed: int, strategies: list[Strategy], worlds: range, until: int = NEVER) -> Self:
        """Every strategy in the first world, then in the next, so that luck cancels when they are compared."""
        knobs = np.tile([strategy.knobs for strategy in strategies], (len(worlds), 1))
        return cls(problem, seed, knobs, np.repeat(worlds, len(strategies)), until)

    def __len__(self) -> int:
        return len(self.worlds)

    def part(self, rows: slice) -> "Tournament":
        return Tournament(self.problem, self.seed, self.knobs[rows], self.worlds[rows], self.until)

    def play(self) -> np.ndarray:
        """The objective in each row."""
        problem = self.problem
        engine = problem.game.engine(problem.deviating(problem.game.honest), len(self))
        engine.reset(self.seed, self.worlds)
        engine.assign(slice(None), list(problem.agents), self.knobs[:, None])
        engine.share_draws()
        engine.advance(until=self.until)
        return objective(problem, engine)


def objective(problem: Problem, engine: Engine, is_pardoned: bool = False) -> np.ndarray:
    """What the deviators have achieved in each of an engine's worlds, perhaps with no regard to penalties."""
    totals = engine.totals()
    utility = (totals.utility + totals.penalty if is_pardoned else totals.utility).T
    means = [sum(utility[list(group)], np.zeros(engine.n_worlds)) / max(len(group), 1) for group in problem.groups]
    return problem.value(np.column_stack(means))


def improve(
    problem: Problem, seed: int, episodes: int, play: Callable[[Tournament], np.ndarray]
) -> Iterator[tuple[float, Strategy]]:
    """Spend about so many episodes. After each generation, give the share of the work done and the mean strategy."""
    import cma  # loads matplotlib

    game, noise = problem.game, np.random.default_rng(seed)
    generations, population, n_worlds = _sizes(episodes)
    options = {"popsize": population, "seed": np.nan, "randn": lambda *shape: noise.standard_normal(shape)}
    search = cma.CMAEvolutionStrategy(
        np.zeros(len(game.axes)), SPREAD[problem.objective], options | {"verbose": -9, "CMA_mirrors": 0}
    )
    means = []
    for generation in range(generations):
        points = search.ask()
        worlds = Worlds.TRAIN.first((generation + 1) * n_worlds)[-n_worlds:]
        values = play(Tournament.of(problem, seed, [strategy_at(game, point) for point in points], worlds))
        search.tell(points, (-values.reshape(n_worlds, population).mean(axis=0)).tolist())
        search.sigma = min(search.sigma, SPREAD[problem.objective])  # fleeing early fines, it would leap past the gain
        means.append(search.mean.copy())
        recent = means[len(means) // 2 :]  # their average is steadier than the last
        yield (generation + 1) / generations, strategy_at(game, np.mean(recent, axis=0))


def _sizes(episodes: int) -> tuple[int, int, int]:
    """Generations, population and worlds. With too few worlds, ranks favour what usually wins but sometimes ruins."""
    generations = min(max(round(math.sqrt(episodes) / 2.5), 1), MOST_GENERATIONS)
    population = min(max(round(episodes**0.35), LEAST_POPULATION), MOST_POPULATION)
    return generations, population, max(1, round(episodes / (generations * population)))
