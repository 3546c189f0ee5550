"""How time and memory grow when one size is multiplied. The starting sizes are not those of any scenario."""

import tracemalloc

import collab_env
from benchmarks.timing import cpu_seconds

STARTS = {
    "linear-small": {"n_agents": 7, "n_arms": 37, "dim": 9, "horizon": 900, "episodes": 150},
    "recommender-paper": {"n_agents": 70, "n_arms": 13, "dim": 3, "horizon": 300, "episodes": 16},
    "federated-small": {"n_agents": 20, "n_arms": 13, "dim": 5, "horizon": 300, "episodes": 100},
}
COLUMNS = ("Game", "Change", "Time", "Peak memory")


def measure(scenario, sizes, repeats=1):
    def run():
        collab_env.simulate(scenario, jobs=1, **sizes)

    seconds = cpu_seconds(run, repeats)
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def rows():
    for scenario, sizes in STARTS.items():
        game = scenario.partition("-")[0]
        seconds, peak = measure(scenario, sizes, repeats=3)
        for name, size in sizes.items():
            grown, grown_peak = measure(scenario, sizes | {name: 10 * size})
            memory = f"{peak / 2**20:.1f} → {grown_peak / 2**20:.1f} MB"
            yield game, f"`{name}` {size:,} → {10 * size:,}", f"{grown / seconds:.1f}×", memory
    # The same number of arrivals per agent, so that both runs are at the same stage of learning.
    (few, few_peak), (many, many_peak) = (
        measure("recommender-paper", {"n_agents": agents, "horizon": 200, "episodes": 20_000 // agents})
        for agents in (200, 10_000)
    )
    memory = f"{few_peak / 2**20:.1f} → {many_peak / 2**20:.1f} MB"
    yield "recommender", "`n_agents` 200 → 10,000, per arrival", f"{many / few:.1f}×", memory
