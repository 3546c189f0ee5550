"""Where `plan` races its rules: fresh worlds, the seats that test a rule, and what that costs."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from collab_env.core.engine import NEVER
from collab_env.core.policy import is_same_player
from collab_env.core.problem import Problem
from collab_env.core.random import Worlds
from collab_env.core.situation import REPORTING
from collab_env.execution.costs import episode_cost, step_overhead, steps_in_python
from collab_env.execution.runner import PYTHON_CHUNK_BYTES, Runner, even_parts
from collab_env.learning.plan.heats import Heat, Samples, sample_reports
from collab_env.learning.plan.rulebook import Rulebook, RulePolicy
from collab_env.learning.plan.rules import Rule, Term, Vocabulary

FEWEST_WORLDS, SAMPLE_WORLDS, CHUNK_ROWS, CHUNK_SECONDS = 2, 8, 4096, 1.0
ASKING_SECONDS = 3e-4  # nominal, for consulting the rules of a batch once, however few rows it has
BREEDING_SECONDS = 4e-5  # nominal, for each episode: making the rules, and playing unlike ones in one batch
EARLY_ROUNDS = 0.2  # the share of an episode's cost that is in the rounds at its very start
CROWD_SHARE, LARGEST_CROWD = 0.05, 10  # so few deviators hardly change what each of them meets


class Track:
    def __init__(self, problem: Problem, seed: int, runner: Runner) -> None:
        self.problem, self.seed, self.runner = problem, seed, runner
        self.vocabulary, self.testers = Vocabulary(problem.game), 1
        moves = self.vocabulary.moves.items()
        idle = next(name for name, move in moves if move.kind == REPORTING and move.last_pull)
        self._watchful: Rule = (Term(idle, 0.0),)  # it is asked for every report, and changes none
        self.spent = 0.0  # nominal seconds, in races
        self._costs: dict[tuple[int, int], float] = {}
        self._next_world = int(Worlds.TRAIN) + (1 << 40)
        self._in_python = steps_in_python(problem.game, problem.deviating(problem.game.honest))

    def cost(self, rule: Rule) -> float:
        """Nominal seconds for one episode."""
        if (key := (self.vocabulary.decisions(rule), self.testers)) not in self._costs:
            profile = self.problem.deviating(RulePolicy(self.vocabulary, rule))
            self._costs[key] = episode_cost(self.problem.game, profile) + BREEDING_SECONDS
        return self._costs[key]

    @property
    def usual_cost(self) -> float:
        return self.cost(self._watchful)

    @property
    def overhead(self) -> float:
        """Nominal seconds for a batch, however few rows it has."""
        game = self.problem.game
        asks = game.workload.rounds if game.has_rounds else self.problem.coalition * 2 * game.settings.horizon
        return asks * ASKING_SECONDS + step_overhead(game, self.problem.deviating(game.honest))

    def call_crowd(self) -> bool:
        """In a game of many agents, let several test a lone deviator's rule in each world. False if none can."""
        problem, kinds = self.problem, self.problem.game.seat_kinds
        if problem.coalition > 1 or problem.objective != "gain":
            return False
        (seat,) = problem.agents
        alike = [
            agent
            for agent in problem.others
            if kinds[agent] == kinds[seat] and is_same_player(problem.profile[agent], problem.profile[seat])
        ]
        self.testers = max(min(int(CROWD_SHARE * (len(alike) + 1)), LARGEST_CROWD), 1)
        joining = (alike[len(alike) * number // self.testers] for number in range(1, self.testers))
        self.problem = replace(problem, agents=(seat, *joining))
        return self.testers > 1

    def values(self, rules: Sequence[Rule], seconds: float, depth: float = 1, is_pardoned: bool = False) -> np.ndarray:
        """The objective, by rule and fresh world, after the first `depth` of each episode."""
        game, cost = self.problem.game, max(float(np.mean([self.cost(rule) for rule in rules])), self.usual_cost)
        cost *= depth + (1 - depth) * EARLY_ROUNDS * game.has_rounds
        n_worlds = max(FEWEST_WORLDS, round(max(seconds - depth * self.overhead, seconds / 2) / cost / len(rules)))
        heat = self._heat(rules, n_worlds, NEVER if depth == 1 else math.ceil(depth * game.n_steps))
        self.spent += len(heat) * cost + depth * self.overhead
        most = min(CHUNK_ROWS, max(CHUNK_SECONDS, 8 * self.overhead) / cost, PYTHON_CHUNK_BYTES // game.world_bytes)
        parts = [replace(heat.part(rows), is_pardoned=is_pardoned) for rows in even_parts(len(heat), most)]
        return np.concatenate(list(self.runner.map(Heat.play, parts, self._in_python))).reshape(len(rules), -1)

    def sample(self, rules: Sequence[Rule]) -> tuple[Samples, Samples]:
        """At the reports made under some rules: the value of each signal, and the length of each lie."""
        heat = self._heat([rule + self._watchful for rule in rules], math.ceil(SAMPLE_WORLDS / len(rules)))
        return next(self.runner.map(sample_reports, [heat], self._in_python))

    def _heat(self, rules: Sequence[Rule], n_worlds: int, until: int = NEVER) -> Heat:
        self._next_world += n_worlds
        worlds = range(self._next_world - n_worlds, self._next_world)
        return Heat.of(self.problem, self.seed, Rulebook(self.vocabulary, rules), worlds, until)
