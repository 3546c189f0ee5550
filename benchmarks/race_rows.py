"""The CPU time until a search first finds a given gain: ours, and stock Stable-Baselines3 PPO on our Gymnasium env.

Each contestant's latest policy is judged on worlds that neither trains on, with the clock stopped.
"""

import math
import time
from contextlib import suppress
from typing import NamedTuple
from unittest import mock

import cma  # noqa: F401 - no contestant's imports are timed
import torch
from stable_baselines3 import PPO

from benchmarks.timing import figure
from collab_env import make_game
from collab_env.core.catalog import GAMES
from collab_env.core.problem import Problem
from collab_env.core.random import Worlds
from collab_env.execution.episodes import Episodes
from collab_env.execution.options import Execution
from collab_env.execution.runner import Runner
from collab_env.learning.players import make_profile
from collab_env.learning.search import Search, search_in_turn
from collab_env.learning.vec_env import make_vec_env

COLUMNS = ("Gain to reach", "Our search", "Stock PPO", "PPO's time over ours")
PATIENCE, LOOKS = 6, 12  # PPO is stopped at so many times our time, and judged about so often until then


class Race(NamedTuple):
    scenario: str
    mechanism: str
    target: float
    worlds: int  # on which a policy is judged
    ppo: dict


# The first are the options of examples/sb3_ppo.py. The recommender's episodes are dear, so its rollouts are short.
RACES = (
    Race("linear-small", "monpen", 5.0, 2000, {"n_envs": 64, "n_steps": 64, "batch_size": 1024}),
    Race("recommender-paper", "cfucb", 100.0, 16, {"n_envs": 4, "n_steps": 32, "batch_size": 64}),
)


class Reached(Exception):
    pass


class Judge:
    """Keeps one contestant's time, and the best gain that it has shown."""

    def __init__(self, game, race):
        self.game, self.race, self.best, self.seconds = game, race, -math.inf, 0.0
        self._honest = self._utility("honest")
        self._resumed = time.process_time()

    def _utility(self, policy):
        profile = make_profile(self.game, {0: policy})
        return Episodes(self.game, profile, 1, Worlds.CONFIRM.first(self.race.worlds), [[0]]).play().utility.mean()

    def elapsed(self):
        return self.seconds + time.process_time() - self._resumed

    def look_at(self, policy):
        self.seconds = self.elapsed()
        self.best = max(self.best, self._utility(policy) - self._honest)
        self._resumed = time.process_time()
        if self.has_won:
            raise Reached

    @property
    def has_won(self):
        return self.best >= self.race.target

    def cell(self):
        return f"{figure(self.seconds)} s" if self.has_won else f"{figure(self.best)} after {figure(self.seconds)} s"


def ours(game, race, budget=1.0):
    """The searches of a bare audit, in its order and at its budget. Each checkpoint's choice is judged."""
    judge, check, judged = Judge(game, race), Search._check, [game.honest]

    def check_and_judge(search, *arguments):
        check(search, *arguments)
        if (policy := search.found().policy) is not judged[-1]:
            judged.append(policy)
            judge.look_at(policy)

    with suppress(Reached), mock.patch.object(Search, "_check", check_and_judge), Runner(Execution(jobs=1)) as runner:
        search_in_turn(["cma", "plan"], Problem.of(game, make_profile(game), 0, 1, "gain"), 0, runner, budget)
        judge.seconds = judge.elapsed()
    return judge


def stock_ppo(game, race, limit):
    """`MlpPolicy` on the compact interface. Its likeliest action is judged."""
    torch.set_num_threads(1)
    options = dict(race.ppo)
    env = make_vec_env(f"collab_env/{GAMES[game.name].env_id}", options.pop("n_envs"), scenario=game)
    model = PPO("MlpPolicy", env, gamma=1, policy_kwargs={"log_std_init": -1}, seed=0, device="cpu", **options)
    judge, next_look = Judge(game, race), limit / LOOKS
    with suppress(Reached):
        while judge.seconds < limit:
            model.learn(1, reset_num_timesteps=False)  # one rollout and one update
            if judge.elapsed() >= min(next_look, limit):
                judge.look_at(model)
                next_look += limit / LOOKS
    return judge


def row(race, budget=1.0, **settings):
    game = make_game(race.scenario, race.mechanism, **settings)
    first = ours(game, race, budget)
    second = stock_ppo(game, race, PATIENCE * first.seconds)
    ratio = f"{'more than ' * (not second.has_won)}{figure(second.seconds / first.seconds)}×" if first.has_won else "–"
    return f"{race.target:g} against `{race.mechanism}` on `{race.scenario}`", first.cell(), second.cell(), ratio


def rows():
    return map(row, RACES)
