"""Repeat the figures in docs/findings/robust.md: python -m measurements.robust [SECTION ...] [--ratings PATH]

Liars here may be better informed than any player of the game, which is why this drives the engine itself. Each world's
arms are sorted so that the first is the one most agents like best, and some liars report that arm's own features.
"""

import argparse
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from collab_env.core.game import Game
from collab_env.core.registry import make_game
from collab_env.recommender.mechanisms.robust import Robust
from collab_env.recommender.strategy import RecommenderStrategy as Play
from measurements.tuning import PLANS, best_width, with_width

SEED = 2718
NEARBY = (
    {"n_agents": 150, "n_arms": 15, "dim": 4},
    {"n_agents": 300, "n_arms": 25, "dim": 6},
    {"n_agents": 120, "n_arms": 24, "dim": 7},
    {"n_agents": 80, "n_arms": 12, "dim": 6},
    {"noise_var": 0.25},
    {"arrivals": "poisson", "report_noise_var": 0.05},
)
MEDIATORS = ("cfucb", "least-squares", "robust")


class Attack(NamedTuple):
    play: Play | str  # a strategy, or the name of one in the library
    poses_as_fan: bool = False  # of the target
    bias: float | None = None  # with this, the liars act as true fans would if the target paid them so much more
    targets: tuple[int, ...] = (0,)  # arms, by how many agents like them best. The liars are spread over them
    tilt: float = 0.0  # how far the liars' features lean from the target's, all to one side


ATTACKS = {
    "smear-most-liked": Attack("smear-first-arm"),
    "fan-says-0.5": Attack(Play(claim="first", inflate=-1, shift=0.5), poses_as_fan=True),
    "fan-says-0": Attack(Play(claim="first", inflate=-1), poses_as_fan=True),
    "fan-says-minus-1": Attack(Play(claim="first", inflate=-1, shift=-1), poses_as_fan=True),
    **{
        name: Attack(name)
        for name in ("negate", "mildly-smear-favourite", "promote-every-arm", "bloc-smear", "giant-bloc-reorder")
    },
}
GROUP_ATTACKS = ("fan-says-0", "fan-says-minus-1", "giant-bloc-reorder")  # the strongest at the default horizon

# These pull and claim the arms that they are told to, so no mediator can know them by their disobedience.
OBEDIENT_ATTACKS = {
    **{
        f"fans-of-{'-'.join(map(str, targets))}-say{bias:+}": Attack(Play(), True, bias, targets)
        for targets in [(0,), (6,), (0, 1, 2)]
        for bias in (-1, -0.4, -0.2, 0.3)
    },
    **{f"leaning-fans-say{bias:+}": Attack(Play(), True, bias, tilt=0.7) for bias in (0.3, 1)},
    "fans-understate-everything": Attack(Play(shift=-0.5), True, 0),
    "fans-turn-late": Attack(Play(shift=-0.5, after_pulls=50), True, 0),
}


def regrets(game: Game, episodes: int, attack: Attack | None = None, liars: int = 0, seed: int = SEED) -> np.ndarray:
    """Every agent's regret in each world. The liars are the first agents."""
    profile = [game.honest] * game.settings.n_agents
    if attack:
        profile[:liars] = [game.library()[attack.play] if isinstance(attack.play, str) else attack.play] * liars
    engine = game.engine(profile, episodes)
    engine.reset(seed, np.arange(episodes))
    state = engine.state
    for means, arms, features in zip(state["true_means"], state["arm_features"], state["features"], strict=True):
        order = np.argsort(-np.bincount(means.argmax(axis=1), minlength=len(arms)), kind="stable")
        means[:], arms[:] = means[:, order], arms[order]
        if attack and attack.poses_as_fan:
            targets = np.resize(attack.targets, liars)
            posed = arms[targets] + attack.tilt * features[-1]
            # Rewards come from `true_means`, so this changes only the report.
            features[:liars] = posed / np.hypot(1, attack.tilt)
            if attack.bias is not None:
                means[:liars] = features[:liars] @ arms.T + attack.bias * np.eye(len(arms))[targets]
    engine.advance()
    return engine.totals().regret


def estimate(values: np.ndarray, form: str = ".2f") -> str:
    return f"{values.mean():{form}} ± {values.std(ddof=1) / math.sqrt(len(values)):{form.lstrip('+')}}"


def show_harm(label: str, game: Game, episodes: int, attacks_by_liars: dict[int, Iterable[str]]) -> None:
    """Print the worst attack. Choosing it on the worlds that measure it errs on the side of too much harm."""
    honest = regrets(game, episodes)
    print(f"{label}, {game.mechanism_name}, {episodes} worlds: honest regret {estimate(honest.mean(axis=1))}")
    for liars, names in attacks_by_liars.items():
        before = honest[:, liars:].mean(axis=1)
        after = {name: regrets(game, episodes, ATTACKS[name], liars)[:, liars:].mean(axis=1) for name in names}
        worst = max(after, key=lambda name: after[name].mean())
        rise = estimate(100 * (after[worst] - before) / before.mean(), "+.1f")
        print(f"  {liars} lying: the others' regret is {estimate(after[worst])} ({rise} %) under {worst}", flush=True)


def show_honest(games: dict[str, Game]) -> None:
    nearby = {str(settings): games["paper"].variant(**settings) for settings in NEARBY}
    for label, game in (games | {"separated": make_game("recommender-separated")} | nearby).items():
        episodes = 16 if label in nearby else 40
        print(f"{label}: {estimate(regrets(make_game(game, 'robust'), episodes).mean(axis=1))}", flush=True)


def show_liars(games: dict[str, Game]) -> None:
    for label, game in games.items():
        show_harm(label, game, 12, dict.fromkeys((1, 10, 20), ATTACKS))
    show_harm("paper", games["paper"], 12, dict.fromkeys((2, 3, 4), GROUP_ATTACKS))
    for settings in NEARBY:
        show_harm(str(settings), games["paper"].variant(**settings), 8, {1: ATTACKS})
    show_harm("separated", make_game("recommender-separated", "robust"), 200, {1: ATTACKS})


def show_long(games: dict[str, Game]) -> None:
    for label, game in games.items():
        attacks: dict[int, Iterable[str]] = {1: ATTACKS, 10: GROUP_ATTACKS, 20: GROUP_ATTACKS}
        show_harm(f"{label} at horizon 30,000", game.variant(horizon=30_000), 4, attacks)


def show_rivals(games: dict[str, Game]) -> None:
    """One liar against each mediator, with its default width and with that width tuned by the common rule."""
    for name in MEDIATORS:
        game = make_game(games["paper"], name)
        for width in (1, best_width(game, PLANS["recommender-paper"].tuning)):
            show_harm(f"width {width:g}", with_width(game, width), 12, {1: ATTACKS})


def show_limits(games: dict[str, Game]) -> None:
    """What each limit buys: lift it, or tighten it."""
    for changes in ({"share": 1e3}, {"pull": 1e3}, {"surprise": 1e3}, {"share": 0.1}, {"pull": 0.1}):
        game = make_game(games["paper"], Robust(**changes))
        show_harm(str(changes), game, 8, dict.fromkeys((1, 10, 20), GROUP_ATTACKS))


SECTIONS: dict[str, Callable[[dict[str, Game]], None]] = {
    "honest": show_honest,
    "liars": show_liars,
    "long": show_long,
    "rivals": show_rivals,
    "limits": show_limits,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--ratings", help="a ratings file, which adds recommender-movielens")
    options = parser.parse_args()
    if unknown := set(options.sections) - SECTIONS.keys():
        parser.error(f"there is no section {unknown.pop()!r}")
    games = {"paper": make_game("recommender-paper", "robust")}
    if options.ratings:
        games["movielens"] = make_game("recommender-movielens", "robust", ratings=options.ratings)
    for section in options.sections or SECTIONS:
        SECTIONS[section](games)
