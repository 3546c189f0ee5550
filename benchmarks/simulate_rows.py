"""`simulate`, with compiled strategies and with users' NumPy code."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

import collab_env
from benchmarks import plain_numpy
from benchmarks.timing import Row, command_seconds, cpu_seconds
from benchmarks.users_code import Greedy, Optimistic, Pooling
from collab_env.execution.bundles import Bundle
from collab_env.execution.episodes import Episodes
from collab_env.learning.players import make_profile
from examples.my_monpen import MyMonpen

PLAIN = "plain NumPy"
# Episodes to time, and the deviation that costs the engine most.
SCENARIOS = {
    "linear-small": (10_000, "bonus-0.25-running+mimic"),
    "linear-synthetic": (16, "bonus-0.25-running+mimic"),
    "linear-movielens": (8, "bonus-0.25-running+mimic"),
    "recommender-paper": (12, "bonus-0.25"),
}


def episodes_per_second(game, episodes, repeats=3, **options):
    return episodes / cpu_seconds(lambda: collab_env.simulate(game, episodes=episodes, jobs=1, **options), repeats)


def shared_rate(game, deviation, runs=16):
    """As an audit plays them, with each step's arms drawn once."""
    request = Episodes(game, make_profile(game, {0: deviation}), 0, range(1), [[0]])
    return runs / cpu_seconds(Bundle([request] * runs).play)


def rows(ratings):
    rates = {}
    for scenario, (episodes, deviation) in SCENARIOS.items():
        game = collab_env.make_game(scenario, **{"ratings": ratings} if "movielens" in scenario else {})
        honest = episodes_per_second(game, episodes)
        yield Row(f"`simulate`, `{scenario}`", PLAIN, honest, plain_numpy.episodes_per_second(scenario), "episodes")
        deviant = episodes_per_second(game, episodes, policies={0: deviation})
        yield Row(f"`{scenario}`, the dearest scripted deviator", "honest play", deviant, honest, "episodes")
        rates[scenario] = game, honest, deviant
    yield from small_rows(*rates["linear-small"])
    yield from synthetic_rows(*rates["linear-synthetic"])
    game, honest, _ = rates["recommender-paper"]
    rate = episodes_per_second(game, 256, repeats=1, mechanism=Pooling)
    yield Row("`recommender-paper`, a user's NumPy mediator", "`cfucb`", rate, honest, "episodes")


def small_rows(game, honest, deviant):
    rate = episodes_per_second(game, 4096, mechanism=MyMonpen)
    yield Row("`linear-small`, a user's NumPy settlement", "the shipped one", rate, honest, "episodes")
    network = Path(__file__).parents[1] / "tests" / "learning" / "format_1" / "ppo"
    for name, policy in ("a user's NumPy policy", Greedy), ("a trained network", network):
        rate = episodes_per_second(game, 4096, policies={0: policy})
        yield Row(f"`linear-small`, {name} as deviator", "the dearest scripted one", rate, deviant, "episodes")


def synthetic_rows(game, honest, deviant):
    rate = shared_rate(game, SCENARIOS["linear-synthetic"][1])
    yield Row("`linear-synthetic`, 16 deviations on one world", "one deviator", rate, deviant, "episodes")
    rate = episodes_per_second(game, 16, repeats=1, mechanism=Optimistic)
    shipped = episodes_per_second(game, 16, mechanism="none")  # which also levies nothing
    yield Row("`linear-synthetic`, a user's NumPy `prescribe`", "the shipped one, in `none`", rate, shipped, "episodes")
    for baseline in "thompson", "linucb":
        episodes_per_second(game.variant(horizon=16), 1, repeats=1, policies=baseline)  # to compile it
        rate = episodes_per_second(game, 16, repeats=1, policies=baseline)
        yield Row(f"`linear-synthetic`, everyone on `{baseline}`", "honest play", rate, honest, "episodes")
    if find_spec("mabwiser"):
        yield Row(
            "`simulate`, `linear-synthetic`", "MABWiser's LinUCB", honest, mabwiser_rate(game.settings), "episodes"
        )


def mabwiser_rate(settings, steps=40):
    """One learner, where we play ten. Its models are per arm, so one model is shown each arm as a context."""
    from mabwiser.mab import MAB, LearningPolicy

    random = np.random.default_rng(0)
    theta = random.uniform(-1, 1, settings.dim)
    learner = MAB([0], LearningPolicy.LinUCB(alpha=3.0))
    learner.fit([0], [0.0], np.zeros((1, settings.dim)))

    def play():
        for _ in range(steps):
            arms = random.uniform(-1, 1, (settings.n_arms, settings.dim))
            arm = np.argmax([scores[0] for scores in learner.predict_expectations(arms)])
            learner.partial_fit([0], [arms[arm] @ theta + 0.3 * random.normal()], arms[arm : arm + 1])

    return steps / settings.horizon / cpu_seconds(play)


def job_rows():
    """By the wall clock. With no `--jobs`, the package decides for itself whether workers would repay starting."""
    users = "--mechanism", f"{Path(__file__).with_name('users_code.py')}:Optimistic"
    for label, scenario, episodes, options in (
        ("", "linear-small", 150_000, ()),
        ("", "recommender-paper", 200, ()),
        (", a user's NumPy `prescribe`", "linear-synthetic", 96, users),
    ):
        command_seconds("run", scenario, "--episodes", 1)
        one, every = (
            episodes / command_seconds("run", scenario, "--episodes", episodes, *options, *jobs)
            for jobs in (("--jobs", 1), ())
        )
        yield Row(f"`run {scenario}`{label}, default jobs", f"one job ({episodes / one:.0f} s)", every, one, "episodes")
