"""The wait for a bare audit of each shipped scenario, by the wall clock and on every core."""

import time

import collab_env
from benchmarks.timing import figure

COLUMNS = ("Scenario", "Verdict", "Gain", "Episodes", "Seconds")
SEED = 602


def rows(scenarios, ratings):
    for scenario in scenarios:
        settings = {"ratings": ratings} if "movielens" in scenario else {}
        collab_env.simulate(scenario, episodes=1, **settings)  # so that compiling is not timed
        start = time.perf_counter()
        result = collab_env.audit(scenario, seed=SEED, **settings)
        seconds = time.perf_counter() - start
        yield (
            f"`{scenario}`",
            f"`{result.verdict}`",
            figure(result.estimate.gain),
            f"{result.episodes:,}",
            f"{seconds:.0f}",
        )
