"""Whole studies at small budgets, on sizes that no scenario has: the CPU time, beside the nominal time."""

import time
from importlib import import_module

import collab_env
from benchmarks.timing import figure
from benchmarks.users_code import Pooling, PostedPrice
from collab_env.execution.episodes import Episodes
from collab_env.execution.options import Execution
from collab_env.execution.progress import Progress
from collab_env.execution.runner import Runner
from collab_env.learning.players import make_profile
from examples.my_monpen import MyMonpen

COLUMNS = ("Study", "Game (agents, arms, dimensions, horizon)", "Our mechanism", "A user's in NumPy")
SIZES = ("n_agents", "n_arms", "dim", "horizon")
# A scenario, our mechanism and a user's, and a small and a large input.
GAMES = {
    "linear": ("linear-small", ("monpen", MyMonpen), [(5, 13, 3, 300), (12, 150, 16, 1200)]),
    "recommender": ("recommender-paper", ("cfucb", Pooling), [(18, 7, 3, 50)]),
    "federated": ("federated-small", ("frugal", PostedPrice), [(5, 13, 3, 300), (16, 30, 9, 500)]),
}
STUDIES = {
    "`audit`": (GAMES, lambda game: collab_env.audit(game, agent=0, budget=0.002, search_budget=0.03)),
    "`train`": (["linear"], lambda game: collab_env.train(game, budget=0.015)),
    "`payoffs --grow 1`": (["linear"], lambda game: collab_env.payoffs(game, players=2, grow=1, budget=0.004)),
    "A sweep of two points": (
        ["linear"],
        lambda game: collab_env.benchmark(
            game, game.mechanism, sweep={"mechanism.radius_scale": [0.3, 1]}, budget=0.003
        ),
    ),
}


class Tally(Progress):
    """Adds up the nominal seconds by which a progress bar would advance."""

    seconds = 0.0

    def advance(self, amount):
        self.seconds += amount


def cell(study, game):
    request = Episodes(game, make_profile(game, {0: "greedy"}), 0, range(1), [[0]])
    with Runner(Execution(jobs=1)) as runner:  # which the study then uses
        for runs in 1, 2:  # so that compiling is not timed. Runs of one large world have a loop of their own
            runner.play([request] * runs)
        runner.progress, start = Tally(), time.process_time()
        study(game)
        real, nominal = time.process_time() - start, runner.progress.seconds
    return f"{figure(real)} s, {figure(real / nominal)}× nominal"


def rows():
    for library in "cma", "collab_env.learning.ppo", "torch._dynamo":  # untimed. The first optimiser imports the last
        import_module(library)
    for name, (games, study) in STUDIES.items():
        for game in games:
            scenario, mechanisms, inputs = GAMES[game]
            for sizes in inputs:
                settings = dict(zip(SIZES, sizes, strict=True))
                cells = (cell(study, collab_env.make_game(scenario, each, **settings)) for each in mechanisms)
                yield name, f"{game} {sizes}", *cells
