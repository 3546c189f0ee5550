"""Repeat the figures in docs/findings/discreet.md: python -m measurements.discreet FOLDER [--ratings PATH]

Both mediators meet the same attacks. The worst is chosen on one seed, and measured on another.
"""

import argparse
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import collab_env
from collab_env.core.compiled.control import PULL
from collab_env.core.game import Game
from collab_env.core.policy import Action, Observation, Policy
from collab_env.core.registry import make_game
from collab_env.learning.players import make_profile
from collab_env.recommender.state import FEATURES, SHIFT
from measurements.design import FRESH_SEED, TUNING_SEED, saved, show
from measurements.robust import ATTACKS, OBEDIENT_ATTACKS, Attack, estimate, regrets

MEDIATORS = ("robust", "discreet")
FINALISTS = 2
SMALLER = {"n_agents": 40, "n_arms": 8, "dim": 4, "horizon": 400}


@dataclass(frozen=True)
class Shirker(Policy):
    """Keeps to the arm that it has pulled most when told to try an unfamiliar one, and claims to have obeyed."""

    familiar: float  # the share of its claims that an arm needs
    after_pulls: int

    def memory(self, settings: Any) -> dict[str, Any]:
        return {"claims": np.zeros(settings.n_arms), "told": 0}

    def act(self, observations: Observation, memory: Any) -> Action:
        pulling, arrivals = observations["phase"] == PULL, observations["arrivals"][:, 0]
        memory.told = np.where(pulling, observations["prescribed_arm"], memory.told)
        told, favourite, rows = memory.told, observations["counts"].argmax(axis=1), np.arange(len(pulling))
        shirks = pulling & (arrivals > self.after_pulls) & (memory.claims[rows, told] < self.familiar * arrivals)
        memory.claims[rows, told] += pulling
        report = np.zeros((len(rows), FEATURES + observations["features"].shape[1]))
        usual = observations["means"][rows, favourite] - 0.05  # a little worse, so that it is not asked again
        report[:, SHIFT] = (told != observations["last_arm"]) * (usual - observations["last_reward"][:, 0])
        return {"arm": np.where(shirks, favourite, told), "report": report}


FREE_RIDERS = {name: name for name in ("habit-0.12", "habit-0.2", "mirror")}
SHIRKERS = {str(policy): policy for policy in (Shirker(0.02, 30), Shirker(0.1, 10))}


def worst(candidates: Mapping[str, Any], effect: Callable[[Any, int, int], np.ndarray], few: int, many: int) -> str:
    """`effect` gives one figure for each of so many worlds of a seed."""
    leaders = sorted(candidates, key=lambda name: -effect(candidates[name], few, TUNING_SEED).mean())[:FINALISTS]
    measured = {name: effect(candidates[name], many, FRESH_SEED) for name in leaders}
    name = max(measured, key=lambda name: measured[name].mean())
    return f"{estimate(measured[name])} ({name})"


def against_honest(play: Callable[[Any, int, int], np.ndarray]) -> Callable[[Any, int, int], np.ndarray]:
    honest: dict[tuple[int, int], np.ndarray] = {}

    def change(deviation: Any, *worlds: int) -> np.ndarray:
        if worlds not in honest:
            honest[worlds] = play(None, *worlds)
        return play(deviation, *worlds) - honest[worlds]

    return change


def harm(game: Game, liars: int = 10) -> str:
    def others_regret(attack: Attack | None, episodes: int, seed: int) -> np.ndarray:
        return regrets(game, episodes, attack, liars, seed)[:, liars:].mean(axis=1)

    library = {name: Attack(name) for name in ("understate", "overstate", "noisy-features", "bloc-reorder")}
    return worst(library | ATTACKS | OBEDIENT_ATTACKS, against_honest(others_regret), 8, 48)


def gains(game: Game) -> Callable[[Any, int, int], np.ndarray]:
    """A tenth of the agents deviate at once, which gives as many figures for the price of one."""
    riders = game.settings.n_agents // 10

    def utility(policy: Any, episodes: int, seed: int) -> np.ndarray:
        engine = game.engine(make_profile(game, policy and dict.fromkeys(range(riders), policy)), episodes)
        engine.reset(seed, np.arange(episodes))
        engine.advance()
        return -engine.totals().regret[:, :riders].mean(axis=1)

    return against_honest(utility)


def show_paper(name: str, ratings: str | None) -> None:
    game = make_game("recommender-paper", name)
    others = [(game.variant(horizon=10_000), 8), (make_game("recommender-separated", name), 200)]
    others += [(make_game("recommender-movielens", name, ratings=ratings), 24)] if ratings else []
    show(name, "honest", *(estimate(regrets(*case, seed=FRESH_SEED).mean(axis=1)) for case in [(game, 80), *others]))
    show(name, "harm", harm(game), "free-riding", worst(FREE_RIDERS | SHIRKERS, gains(game), 16, 80))


def show_shirkers() -> None:
    """The scripted free-riders barely change an agent's pulls under `discreet`, so these are measured as well."""
    gain = gains(make_game("recommender-paper", "discreet"))
    show("discreet", *(f"{label}: {estimate(gain(policy, 80, FRESH_SEED))}" for label, policy in SHIRKERS.items()))


def show_smaller(name: str, folder: Path) -> None:
    options = {"agent": 0, "seed": FRESH_SEED, "budget": 0.015, "search_budget": 0.12, **SMALLER}
    found = saved(folder / name, collab_env.audit, "recommender-paper", name, **options).found_policies
    game = make_game("recommender-paper", name, **SMALLER)
    show(name, "smaller", estimate(regrets(game, 400, seed=FRESH_SEED + 1).mean(axis=1)), "harm", harm(game, 2))
    gain = gains(game)
    for label, policy in (FREE_RIDERS | SHIRKERS | found).items():
        show("", label, estimate(gain(policy, 400, FRESH_SEED + 1)))


def main(folder: Path, ratings: str | None) -> None:
    for name in MEDIATORS:
        show_paper(name, ratings)
        show_smaller(name, folder)
    show_shirkers()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ratings", help="a ratings file, which adds recommender-movielens")
    main(**vars(parser.parse_args()))
