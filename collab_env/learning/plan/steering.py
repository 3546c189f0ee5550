"""PPO from a warm start: a network learns to steer the lies of a rule that `plan` has found."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import torch

from collab_env.core.interfaces.base import FEATURE_LIMIT, MOMENTS
from collab_env.core.problem import Problem
from collab_env.core.random import Worlds
from collab_env.core.situation import REPORTING
from collab_env.envs.interfaces.compact import KnobLayout
from collab_env.execution.runner import Runner
from collab_env.learning import ppo
from collab_env.learning.plan.heats import Heat
from collab_env.learning.plan.rulebook import Rulebook, RulePolicy
from collab_env.learning.plan.rules import Rule, Term, Vocabulary, output_name

FURTHER_MOVES, FURTHER_SIZE = 4, 0.25  # beside the rule's own
MOST_UPDATES, FEWEST_WORLDS = 24, 8  # in each update


def with_dials(vocabulary: Vocabulary, rule: Rule) -> Rule:
    """The rule, and then terms that a network's outputs multiply: one for each of its lies, and a few further lies."""
    lies = {name: move for name, move in vocabulary.moves.items() if move.kind == REPORTING and not move.is_switch}
    dials = [Term(term.move, abs(term.size) / 4, term.when) for term in rule if term.move in lies]
    used = {term.move for term in rule}
    further = [name for name, move in lies.items() if move.last_pull and not move.is_target and name not in used]
    dials += [Term(name, FURTHER_SIZE) for name in further[:FURTHER_MOVES]]
    return (*rule, *(replace(dial, times=output_name(number)) for number, dial in enumerate(dials)))


def improve(
    problem: Problem, rule: Rule, seed: int, episodes: int, shaping: ppo.Shaping, runner: Runner
) -> Iterator[tuple[float, RulePolicy]]:
    """Train on about so many episodes. After each update, give the share of the work done and the policy."""
    vocabulary, fitting = Vocabulary(problem.game), ppo.MOST_BYTES // (2 * problem.game.world_bytes)
    steered = with_dials(vocabulary, rule)
    n_worlds = max(1, min(max(episodes // MOST_UPDATES, FEWEST_WORLDS), episodes, fitting))
    updates = max(1, episodes // n_worlds)
    start = partial(_Steering, problem, rule, steered, seed, n_worlds, updates, shaping)
    for number, network in enumerate(runner.steps(start, updates), 1):
        yield number / updates, RulePolicy(vocabulary, steered, "ppo", network)


class _Spaces(gymnasium.Env):
    """SB3 reads the spaces from this, and never steps it."""

    def __init__(self, n_features: int, n_dials: int) -> None:
        self.observation_space = gymnasium.spaces.Box(-FEATURE_LIMIT, FEATURE_LIMIT, (n_features,), np.float32)
        self.action_space = gymnasium.spaces.Box(-np.float32(FEATURE_LIMIT), FEATURE_LIMIT, (n_dials,), np.float32)
        layout = KnobLayout(n_features, ("",) * n_dials, ((True,) * n_dials,) * len(MOMENTS))
        self.observation_space.layout = layout  # type: ignore[attr-defined]


class _Steering(ppo.Training):
    """A step is a report. Its reward is what follows it, less what follows the rule's own report in the same world."""

    def __init__(
        self, problem: Problem, rule: Rule, steered: Rule, seed: int, n_worlds: int, updates: int, shaping: ppo.Shaping
    ) -> None:
        vocabulary = Vocabulary(problem.game)
        self._heat, self._shaping = Heat.of(problem, seed, Rulebook(vocabulary, [steered]), range(n_worlds)), shaping
        self._n_dials = len(steered) - len(rule)
        spaces = _Spaces(len(MOMENTS) + len(vocabulary.signals), self._n_dials)
        super().__init__(spaces, False, seed, ppo.Schedule(1, 2 * ppo.MINIBATCHES, updates))

    def update(self, number: int) -> None:
        heat = replace(self._heat, worlds=self._heat.worlds + int(Worlds.TRAIN) + number * len(self._heat))
        if not (steps := self._play(heat, is_steered=True)):
            return
        plain, lives = self._play(heat, is_steered=False), steps.pop("lives")
        # A life may have more reports in one run than in the other, and those are left without a baseline.
        _, ours, theirs = np.intersect1d(steps.pop("places"), plain["places"], return_indices=True)
        steps["rewards"][ours] -= plain["rewards"][theirs]
        steps["rewards"] = self._shaping(steps["rewards"])
        self.learn_from(steps, np.flatnonzero(np.diff(lives, prepend=-1)))

    def _play(self, heat: Heat, is_steered: bool) -> dict[str, np.ndarray]:
        """Every step of each life, which is one deviator's episode, and then those of the next."""
        taken: list[dict[str, Any]] = []

        def steer(features: np.ndarray, lives: np.ndarray, achieved: np.ndarray) -> np.ndarray:
            step = {"lives": lives, "achieved": achieved, "actions": np.zeros((len(lives), self._n_dials))}
            if is_steered:
                with torch.no_grad():
                    actions, values, log_probs = (part.numpy() for part in self.model.policy(torch.Tensor(features)))
                step |= {"observations": features, "actions": actions, "values": values[:, 0], "log_probs": log_probs}
            taken.append(step)
            return step["actions"]

        totals = heat.play(steer=steer)
        if not taken:
            return {}
        order = np.argsort(np.concatenate([step["lives"] for step in taken]), kind="stable")
        steps = {name: np.concatenate([step[name] for step in taken])[order] for name in taken[0]}
        lives, achieved = steps["lives"], steps.pop("achieved")
        is_last = np.diff(lives, append=-1) != 0
        steps["rewards"] = np.where(is_last, totals[lives // heat.problem.coalition], np.roll(achieved, -1)) - achieved
        return steps | {"places": (lives << 32) + np.arange(len(lives)) - np.searchsorted(lives, lives)}
