"""The CPU time until a search first finds a given gain: ours, and stock Stable-Baselines3 PPO on our Gymnasium env.

Each contestant's latest policy is judged on worlds that neither trains on, with the clock stopped. Both are judged
equally often for each second that they run.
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
MOST_SECONDS, PATIENCE = 30, 5  # our search is stopped at the first. If it wins, PPO gets so many times its time
CONFIRMING = 2  # times as many worlds confirm a win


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


class Finished(Exception):
    pass


class Judge:
    """Keeps one contestant's time, and the best gain that it has shown."""

    def __init__(self, game, race, limit):
        self.game, self.race, self.limit = game, race, limit
        self.best, self.seconds, self.looks = -math.inf, 0.0, 0
        self._usual = self._fresh = Worlds.CONFIRM.first(race.worlds)
        self._honest = self._utility("honest", self._usual)
        self._resumed = time.process_time()

    def _utility(self, policy, worlds):
        return Episodes(self.game, make_profile(self.game, {0: policy}), 1, worlds, [[0]]).play().utility.mean()

    def _gain(self, policy):
        """One of many looks may pass by luck, so a pass is measured again on worlds that no look has used."""
        if (gain := self._utility(policy, self._usual) - self._honest) < self.race.target:
            return gain
        self._fresh = range(self._fresh.stop, self._fresh.stop + CONFIRMING * self.race.worlds)
        return self._utility(policy, self._fresh) - self._utility("honest", self._fresh)

    def elapsed(self):
        return self.seconds + time.process_time() - self._resumed

    def look_at(self, policy, is_new=True):
        self.seconds, self.looks = self.elapsed(), self.looks + 1
        if is_new:
            self.best = max(self.best, self._gain(policy))
        self._resumed = time.process_time()
        if self.has_won or self.seconds >= self.limit:
            raise Finished

    @property
    def has_won(self):
        return self.best >= self.race.target

    def cell(self):
        return f"{figure(self.seconds)} s" if self.has_won else f"{figure(self.best)} after {figure(self.seconds)} s"


def ours(game, race, budget=1.0):
    """The searches of a bare audit, in its order and at its budget. Each checkpoint's choice is judged."""
    judge, check, judged = Judge(game, race, MOST_SECONDS), Search._check, [None]

    def check_and_judge(search, work, policy):
        check(search, work, policy)
        if work:  # each search begins with a checkpoint of honest play
            judged.append(search.found().policy)
            judge.look_at(judged[-1], is_new=judged[-1] is not judged[-2])

    with suppress(Finished), mock.patch.object(Search, "_check", check_and_judge), Runner(Execution(jobs=1)) as runner:
        search_in_turn(["cma", "plan"], Problem.of(game, make_profile(game), 0, 1, "gain"), 0, runner, budget)
        judge.seconds = judge.elapsed()
    return judge


def stock_ppo(game, race, limit, interval):
    """`MlpPolicy` on the compact interface. Its likeliest action is judged, once in each `interval` of seconds."""
    torch.set_num_threads(1)
    options = dict(race.ppo)
    env = make_vec_env(f"collab_env/{GAMES[game.name].env_id}", options.pop("n_envs"), scenario=game)
    model = PPO("MlpPolicy", env, gamma=1, policy_kwargs={"log_std_init": -1}, seed=0, device="cpu", **options)
    judge = Judge(game, race, limit)
    with suppress(Finished):
        while True:
            model.learn(1, reset_num_timesteps=False)  # one rollout and one update
            if judge.elapsed() >= min((judge.looks + 1) * interval, limit):
                judge.look_at(model)
    return judge


def row(race, budget=1.0, **settings):
    game = make_game(race.scenario, race.mechanism, **settings)
    first = ours(game, race, budget)
    second = stock_ppo(game, race, first.seconds * (PATIENCE if first.has_won else 1), first.seconds / first.looks)
    ratio = f"{'more than ' * (not second.has_won)}{figure(second.seconds / first.seconds)}×" if first.has_won else "–"
    return f"{race.target:g} against `{race.mechanism}` on `{race.scenario}`", first.cell(), second.cell(), ratio


def rows():
    return map(row, RACES)
