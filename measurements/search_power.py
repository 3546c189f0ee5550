"""How much of each known gain the searches find, for docs/reference/searches.md.

`python -m measurements.search_power [--seeds N ...] [--ppo] [NAME ...]` runs a bare audit, or PPO as `train` runs it.
It then plays the leading deviation on fresh worlds, and prints a table row for each case.
"""

import argparse
import sys
import time
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

import collab_env
from benchmarks.loopholes import held_out, tuning
from collab_env.core.problem import Problem
from collab_env.core.random import Worlds
from collab_env.core.registry import make_game
from collab_env.execution.episodes import Episodes
from collab_env.execution.options import Execution
from collab_env.execution.runner import Runner
from collab_env.learning.plan.explaining import parts_of
from collab_env.learning.search import search_in_turn
from collab_env.recommender.game import RecommenderGame
from collab_env.recommender.situation import RecommenderSituation
from collab_env.stats.bounds import standard_error
from examples.my_game import BestResponse


class Unscripted(RecommenderGame):
    """The recommender without the two scripts that were written against `robust`, and without the knob of either."""

    class situation_class(RecommenderSituation):
        knobs = tuple(name for name in RecommenderSituation.knobs if name != "habit")

    def library(self):
        return {name: each for name, each in super().library().items() if not (each.habit or each.mirror)}


@dataclass(frozen=True)
class Case:
    scenario: Any
    mechanism: Any
    best_known: float | None = None
    worlds: int = 2000  # to judge on
    settings: dict = field(default_factory=dict)
    is_large: bool = False  # a proof would take minutes, so the result of the last search is judged without one


def unscripted() -> Unscripted:
    game = make_game("recommender-paper", "robust")
    game.__class__ = Unscripted
    return game


CASES = {
    each.name: Case(each.scenario, each.mechanism, each.best_known.mean, settings=each.settings)
    for each in held_out.LOOPHOLES + tuning.LOOPHOLES
} | {
    "example": Case("examples.my_game:MyGame", None, BestResponse().gain(), 100_000),
    "monpen-small": Case("linear-small", "monpen", worlds=40_000),
    "scored-small": Case("linear-small", "scored", worlds=20_000),
    "scored-dilemma": Case("linear-dilemma", "scored", worlds=10_000),
    "screened-small": Case("linear-small", "screened", worlds=20_000),
    "monpen-synthetic": Case("linear-synthetic", "monpen", worlds=400, is_large=True),
    "robust-paper": Case(unscripted, None, worlds=600, is_large=True),
}


@cache
def problem_of(name: str) -> Problem:
    case = CASES[name]
    game = case.scenario() if callable(case.scenario) else make_game(case.scenario, case.mechanism, **case.settings)
    return Problem(game, [game.honest] * game.settings.n_agents)


@cache
def utilities(name: str, agent: int, player: Any = None) -> np.ndarray:
    """Every seed's deviation is judged on the same worlds, which no search or audit has played."""
    game, worlds = problem_of(name).game, Worlds.REPLAY.first(CASES[name].worlds)
    profile = [player or game.honest if seat == agent else game.honest for seat in range(game.settings.n_agents)]
    with Runner(Execution(jobs=1)) as runner:
        return runner.play([Episodes(game, profile, 0, worlds, [[agent]])])[0].utility[:, 0]


def leading_deviation(name: str, seed: int, by_ppo: bool) -> tuple[Any, int, str]:
    """The deviation, its seat, and the audit's verdict if there was one."""
    problem, game = problem_of(name), problem_of(name).game
    if by_ppo or CASES[name].is_large:
        methods, starts = (["ppo"], []) if by_ppo else (["cma", "plan"], list(game.library().values()))
        with Runner(Execution(jobs=1)) as runner:
            return search_in_turn(methods, problem, seed, runner, starts=starts)[-1].policy, 0, ""
    result = collab_env.audit(game, seed=seed, jobs=1, estimate_budget=1e-4)
    found = result.found_policies.get(result.best.name)
    player = found.for_game(game) if found else game.library().get(result.best.name)
    return player, result.best.agent, result.verdict


def row(name: str, seeds: list[int], by_ppo: bool) -> str:
    cells, errors, seconds, best_known = [], [], [], CASES[name].best_known
    for seed in seeds:
        start = time.process_time()
        player, agent, verdict = leading_deviation(name, seed, by_ppo)
        seconds.append(time.process_time() - start)
        gains = utilities(name, agent, player) - utilities(name, agent)
        errors.append(standard_error(gains))
        shown = f"{gains.mean() / best_known:.0%}" if best_known else f"{gains.mean():.3g}"
        cells.append(shown + f" ({verdict})" * (verdict not in ("", "profitable")))
        words = " ".join(part.sentence for part in parts_of(problem_of(name).game, player))
        print(f"{name}, seed {seed}: {cells[-1]}. {words}", file=sys.stderr, flush=True)
    known = f"{best_known:.3g}" if best_known else ""
    return f"| {name} | {known} | {', '.join(cells)} | {max(errors):.2g} | {np.mean(seconds):.0f} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, nargs="+", default=range(602, 607))
    parser.add_argument("--ppo", action="store_true")
    options = parser.parse_args()
    print(f"| Case | Best known gain | Found with each seed | Standard error | CPU seconds |\n{'|---' * 5}|")
    for name in options.names:
        print(row(name, list(options.seeds), options.ppo), flush=True)
