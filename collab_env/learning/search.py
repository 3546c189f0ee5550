"""Learn a deviation: train on one range of worlds, and choose among the checkpoints on another."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from collab_env.core.game import Game
from collab_env.core.interfaces import flat_interface
from collab_env.core.interfaces.base import Flat
from collab_env.core.policy import Player, Strategy
from collab_env.core.problem import Problem
from collab_env.core.random import Worlds
from collab_env.errors import InputError, unknown
from collab_env.execution.budget import check_budget
from collab_env.execution.costs import episode_cost
from collab_env.execution.episodes import Episodes, Outcomes
from collab_env.execution.runner import CHUNK_BYTES, CHUNK_SECONDS, CHUNK_WORLDS, Runner
from collab_env.learning import evolution, refinement, require_rl
from collab_env.learning.plan.planning import Planner
from collab_env.learning.saved import SavedPolicy
from collab_env.records import Curve
from collab_env.stats.bounds import standard_error

METHODS = {"cma": "CMA-ES", "plan": "plan", "ppo": "PPO"}
STEERING = "rule"  # the interface through which PPO steers a rule that `plan` finds first
PLANNING_SHARE, STEERING_STEP_SECONDS = 5 / 8, 40e-6  # that share ends on a checkpoint
# By default a search wants this many episodes, as long as they take from the least to the most nominal seconds.
ALLOWANCES = {
    "cma": (4000, 12.0, 60.0),
    "plan": (60_000, 24.0, 240.0),
    STEERING: (100_000, 40.0, 300.0),
    "compact": (4000, 12.0, 60.0),
    "full": (8000, 12.0, 60.0),
}
FEWEST_EPISODES = {"cma": 12, "plan": 300}  # a search that nobody asked for is left out if its allowance buys fewer
PPO_STEP_SECONDS, TYPICAL_ROUNDS = 8e-6, 10
CHECKPOINTS, SELECTION_SHARE, MOST_SELECTION_WORLDS, MOST_SELECTION_SECONDS = 8, 0.15, 4000, 5.0
FEW_WORLDS = 100
STALLED, PRELUDE = 0.05, 0.25  # as shares of the gain, and of the least seconds
# A full policy plays about this much faster than it trains. It flirts with rare fines, so it needs the extra worlds.
FULL_PLAYING_SPEED = 6
HARM_REACH = 100.0


@dataclass(frozen=True)
class Found:
    name: str
    policy: Player
    curve: Curve
    saved: SavedPolicy  # the policy with the problem it was found for, ready for `save(folder)`
    seconds: float  # nominal, for all of the search's work


class _Checkpoint(NamedTuple):
    work: int  # in episodes
    policy: Player
    gains: np.ndarray  # in each selection world


def search_for(method: str, problem: Problem, seed: int, runner: Runner, budget: float = 1.0) -> Found:
    return search_in_turn([method], problem, seed, runner, budget)[0]


def search_in_turn(
    methods: Sequence[str],
    problem: Problem,
    seed: int,
    runner: Runner,
    budget: float = 1.0,
    starts: Sequence[Any] = (),
    left_out: dict[str, float] | None = None,
) -> list[Found]:
    """Run some searches, each from what the earlier ones found. They share their budgets by what is paying off.

    With `plan` to follow, CMA-ES stops once it has ceased to improve, and leaves `plan` the rest of its time.
    Given `left_out`, a search whose budget buys too few episodes is entered there instead, with the budget it needs.
    """
    found: list[Found] = []
    spare = 0.0
    for method in sorted(methods, key=list(METHODS).index):
        if method == "cma" and left_out is not None and not problem.game.axes:
            continue
        known, is_prelude = [*starts, *(item.policy for item in found)], method == "cma" and "plan" in methods
        search = Search(method, problem, seed, runner, budget, starts=known, is_prelude=is_prelude)
        if left_out is not None and search.episodes < FEWEST_EPISODES[method]:
            left_out[method] = (FEWEST_EPISODES[method] + 0.5) * search.cost / search.allowance
            continue
        search.episodes += int(spare / search.cost)
        spare = search.run()
        found.append(search.found())
    return found


def starting_strategies(problem: Problem, given: Sequence[Any], is_dear: bool) -> list[Any]:
    """The scripted ones that `plan` sets out from. Dear episodes are too few to find again what the library knows."""
    game, library = problem.game, problem.game.library()
    first = list(
        filter(game.runs_compiled, [game.honest, problem.profile[problem.agents[0]], library[game.free_rider]])
    )
    last = list(filter(game.runs_compiled, given))
    others = filter(game.runs_compiled, library.values()) if is_dear else ()
    return [*first, *(player for player in others if player not in first + last), *last]


def selection_worlds(episodes: int, cost: float) -> range:
    """The worlds on which each checkpoint of a training run is played."""
    count = min(SELECTION_SHARE * episodes / CHECKPOINTS, MOST_SELECTION_WORLDS, MOST_SELECTION_SECONDS / cost)
    return Worlds.SELECT.first(max(2, int(count)))


def is_checkpoint(before: float, share: float) -> bool:
    """Whether one falls between two shares of the work."""
    return math.floor(share * CHECKPOINTS) > math.floor(before * CHECKPOINTS)


def shaping_for(game: Game, honest_regret: float) -> Any:
    from collab_env.learning.ppo import Shaping

    scale = max(honest_regret, 1.0)
    return Shaping(scale, max(game.settings.horizon, scale))


class Search:
    """If `run` is interrupted, `found` still gives the best policy so far.

    `plan` sets out from the best scripted strategies among the `starts`, and the library too where episodes are dear.
    A prelude to another search is shorter where episodes are cheap, and stops once it has stalled.
    """

    def __init__(
        self,
        method: str,
        problem: Problem,
        seed: int,
        runner: Runner,
        budget: float = 1.0,
        interface: Any = STEERING,
        starts: Sequence[Any] = (),
        is_prelude: bool = False,
    ) -> None:
        if method not in METHODS:
            raise unknown("search", method, METHODS)
        if method == "cma" and not problem.game.axes:
            raise InputError("CMA-ES tunes the knobs of a game's strategy, and this game's has none. Search with plan.")
        game = problem.game.without_table()  # every task carries the game
        self.method, self.problem, self.seed, self.runner = method, replace(problem, game=game), seed, runner
        self.cost = episode_cost(game, problem.deviating(game.library()[game.free_rider]))
        self.interface: Flat | None = None
        self._planner: Any = None
        if method == "ppo":
            require_rl("A search with PPO")
        if method == "ppo" and interface != STEERING:
            if isinstance(interface, str) and problem.objective == "harm":
                interface = {"name": interface, "reach": HARM_REACH}
            self.interface = flat_interface(game, interface)
            self.cost += problem.coalition * self.interface.decisions() * self.interface.effort * PPO_STEP_SECONDS
        elif method != "cma":
            self._planner = Planner(self.problem, seed, runner)
            self.cost = self._planner.cost
        wanted, least, most = ALLOWANCES[
            self.interface.options.name if self.interface else {"ppo": STEERING}.get(method, method)
        ]
        self._starts = starting_strategies(self.problem, starts, is_dear=wanted * self.cost > most)
        least, self._is_prelude = least * (PRELUDE if is_prelude else 1), is_prelude
        self.allowance = min(max(wanted * self.cost, least), most)  # in nominal seconds, at a budget of 1
        self.episodes = max(2, int(check_budget(budget) * self.allowance / self.cost))
        self._most_episodes = budget * most / self.cost
        speed = FULL_PLAYING_SPEED if self.interface and self.interface.options.name == "full" else 1
        self._worlds = selection_worlds(speed * self.episodes, self.cost / speed)
        self._checkpoints: list[_Checkpoint] = []
        self._best: Player = game.honest
        self._latest: tuple[int, Player] = 0, game.honest

    def run(self) -> float:
        """Returns the nominal seconds of its allowance that it did not use."""
        problem, progress = self.problem, self.runner.progress
        total = (self.episodes + (CHECKPOINTS + 2) * len(self._worlds)) * self.cost
        progress.stage(f"Training with {METHODS[self.method]} on {self.episodes:,} episodes", total)
        base = self._play(problem.profile)
        self._base_values = problem.value(base.utility)
        self._check(0, problem.game.honest)
        done = 0.0
        for share, policy in self._learner(float(base.regret.max(axis=1).mean())):
            progress.advance((share - done) * self.episodes * self.cost)
            self._latest = round(share * self.episodes), policy
            if is_checkpoint(done, share):
                self._check(*self._latest)
            done = share
            if self._is_prelude and self._has_stalled():
                break
        if self.method == "cma" and isinstance(self._best, Strategy):
            self._best = refinement.pruned(self._best, problem.game.honest, self._gains)
            is_rough = len(self._worlds) < FEW_WORLDS and refinement.risks_fines(problem) and not self._is_prelude
            if is_rough and set(refinement.TIMED) <= set(self._best.knob_names):
                self._refine(self._best)
        return (1 - done) * self.episodes * self.cost

    def _has_stalled(self) -> bool:
        """Whether the last two checkpoints added next to nothing. Among few worlds, that cannot be told."""
        means = [item.gains.mean() for item in self._checkpoints]
        if len(means) < 4 or len(self._worlds) < FEW_WORLDS:
            return False
        return max(means[-2:]) <= max(means[:-2]) + STALLED * abs(max(means))

    def _refine(self, strategy: Strategy) -> None:
        """So few worlds can miss a rare, ruinous fine. Fines come early, and an episode's opening is cheap to play."""
        game = self.problem.game
        self.runner.progress.stage("Choosing when to start deviating", None)

        def openings(strategies: list[Strategy], count: int) -> np.ndarray:
            worlds, until = Worlds.TRAIN.first(self.episodes + count)[-count:], game.n_steps // refinement.OPENING
            tournament = evolution.Tournament.of(self.problem, self.seed, strategies, worlds, until)
            return self._hold(tournament).reshape(count, -1).T

        self._best = refinement.timed(strategy, game, openings, self._gains, 2 * self.episodes)

    def wind_up(self, runner: Runner) -> None:
        """After an interruption, give the work since the last checkpoint its chance."""
        self.runner = runner
        if self._checkpoints and self._latest[0] > self._checkpoints[-1].work:
            self._check(*self._latest)

    def found(self) -> Found:
        work, values = [item.work for item in self._checkpoints], [item.gains.mean() for item in self._checkpoints]
        curve = Curve(name=self.method, unit="episodes", work=work, value=values)
        trained = max(self._latest[0] * self.cost, self._planner.track.spent if self._planner else 0)
        saved, checked = SavedPolicy.of(self._best, self.problem, self.method), len(work) * len(self._worlds)
        return Found(self.method, self._best, curve, saved, trained + checked * self.cost)

    def _learner(self, honest_regret: float) -> Iterator[tuple[float, Player]]:
        if self.method == "plan":
            return self._planner.improve(self.episodes, self._starts, self._most_episodes)
        if self.method == "cma":
            return evolution.improve(self.problem, self.seed, self.episodes, self._hold)
        from collab_env.learning import ppo

        shaping = shaping_for(self.problem.game, honest_regret)
        if self.interface is None:
            return self._steered(shaping)
        return ppo.improve(self.problem, self.interface, self.seed, self.episodes, shaping, self.runner)

    def _steered(self, shaping: Any) -> Iterator[tuple[float, Player]]:
        from collab_env.learning.plan import steering

        planned, game = PLANNING_SHARE * self.episodes, self.problem.game
        for share, policy in self._planner.improve(planned, self._starts, PLANNING_SHARE * self._most_episodes):
            yield PLANNING_SHARE * share, policy
        reports = self.problem.coalition * (TYPICAL_ROUNDS if game.has_rounds else game.settings.horizon)
        episodes = (self.episodes - planned) * self.cost / (2 * self.cost + reports * STEERING_STEP_SECONDS)
        rule = self._planner.best
        for share, policy in steering.improve(
            self.problem, rule, self.seed, max(int(episodes), 1), shaping, self.runner
        ):
            yield PLANNING_SHARE + (1 - PLANNING_SHARE) * share, policy

    def _check(self, work: int, policy: Player) -> None:
        """Keep the latest checkpoint that is not clearly worse than the top one, which may be just lucky."""
        self._checkpoints.append(_Checkpoint(work, policy, self._gains(policy)))
        top = max(self._checkpoints, key=lambda item: item.gains.mean()).gains
        errors = 1 if len(top) < FEW_WORLDS else 2  # among few worlds, two ruinous fines must be enough
        for item in self._checkpoints:
            if (top - item.gains).mean() <= errors * (standard_error(top - item.gains) or 0):
                self._best = item.policy

    def _gains(self, policy: Player) -> np.ndarray:
        outcomes = self._play(self.problem.deviating(policy))
        return self.problem.value(outcomes.utility) - self._base_values

    def _request(self, profile: Any) -> Episodes:
        return Episodes(self.problem.game, profile, self.seed, self._worlds, self.problem.groups)

    def _play(self, profile: Any) -> Outcomes:
        return self.runner.play([self._request(profile)])[0]

    def _hold(self, tournament: evolution.Tournament) -> np.ndarray:
        game = self.problem.game
        in_python = self._request(self.problem.deviating(game.honest)).steps_in_python
        seconds, share = CHUNK_SECONDS * (20 if in_python else 1), min(max(tournament.until, 1) / game.n_steps, 1)
        size = max(1, int(min(CHUNK_WORLDS, CHUNK_BYTES / game.world_bytes, seconds / self.cost / share)))
        parts = [tournament.part(slice(start, start + size)) for start in range(0, len(tournament), size)]
        return np.concatenate(list(self.runner.map(evolution.Tournament.play, parts, in_python)))
