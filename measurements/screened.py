"""Repeat the figures in docs/findings/screened.md: python -m measurements.screened FOLDER

Each audit is saved in the folder, and one that is already there is not run again.
"""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import collab_env
from collab_env.core.game import Game
from collab_env.core.registry import make_game
from collab_env.learning.players import make_profile
from measurements.design import FRESH_SEED, saved, show
from measurements.robust import estimate
from measurements.scored_attacks import Bayesian, Scout

MECHANISMS, BATCH = ("screened", "scored"), 2000


class Case(NamedTuple):
    scenario: str
    search_budget: float
    episodes: int  # for each figure
    coalition: int = 1
    settings: dict[str, Any] = {}  # noqa: RUF012


CASES = {
    "small-pair": Case("linear-small", 0.25, 2000, coalition=2),
    "other": Case("linear-small", 0.25, 6000, settings={"n_agents": 6, "dim": 3, "n_arms": 8, "horizon": 100}),
}


def losses(game: Game, policies: Any, episodes: int) -> tuple[np.ndarray, np.ndarray]:
    """Each agent's regret and penalty, in worlds that no search has met."""
    engine, batches = game.engine(make_profile(game, policies), BATCH), []
    for first in range(0, episodes, BATCH):
        engine.reset(FRESH_SEED + 1, first + np.arange(BATCH))
        engine.advance()
        batches.append(np.array([engine.totals().regret, engine.totals().penalty]))
    regret, penalty = np.concatenate(batches, axis=1)
    return regret, penalty


def written_against(game: Game) -> dict[str, Any]:
    """A deviator for each mechanism."""
    noise_var, ridge, dim = game.settings.noise_var, game.settings.ridge, game.settings.dim
    return {"Bayesian": Bayesian(noise_var, ridge, 0.5, dim + 1), "Scout": Scout(noise_var, 0.5, 0.7)}


def compare(folder: Path, label: str) -> None:
    case = CASES[label]
    for name in MECHANISMS:
        options = {"budget": 0.01, "search_budget": case.search_budget, "coalition": case.coalition, **case.settings}
        audit = saved(folder / f"{label}-{name}", collab_env.audit, case.scenario, name, seed=FRESH_SEED, **options)
        game = make_game(case.scenario, name, **case.settings)
        regret, penalty = losses(game, None, case.episodes)
        show(
            label, name, audit.verdict, "regret", estimate(regret.mean(1)), "penalty", estimate(penalty.mean(1), ".3f")
        )
        leader = {} if audit.best.name in audit.found_policies else {audit.best.name: audit.best.name}
        for deviation, policy in (leader | audit.found_policies | written_against(game)).items():
            deviant = losses(game, dict.fromkeys(range(case.coalition), policy), case.episodes)
            show("", deviation, estimate((regret + penalty - sum(deviant))[:, : case.coalition].mean(axis=1), ".3f"))


def dilemma() -> None:
    """With fixed arms a scripted free-rider already gains more than any known deviation does under `scored`."""
    game = make_game("linear-dilemma", "screened")
    honest, deviant = (losses(game, policies, 6000) for policies in (None, {0: "greedy-running+mimic"}))
    show("dilemma", "regret", estimate(honest[0].mean(axis=1)), "gain", estimate((sum(honest) - sum(deviant))[:, 0]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for label in CASES:
        compare(folder, label)
    dilemma()
