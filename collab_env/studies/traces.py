"""How regret, penalty, cost and z develop over an episode, for figures."""

import numpy as np

from collab_env.core.utility import TERMS
from collab_env.execution.costs import episode_cost
from collab_env.execution.episodes import Episodes
from collab_env.execution.runner import PYTHON_CHUNK_BYTES
from collab_env.reports.results import Table, Trace

POINTS = 32
MOST_EPISODES, SECONDS = 500, 2.0
Z_EDGES = np.linspace(-6, 6, 49)


def traced_worlds(request: Episodes) -> range:
    """The first of a request's worlds: enough for a figure, and cheap beside the result itself."""
    affordable = SECONDS / episode_cost(request.game, request.profile), PYTHON_CHUNK_BYTES / request.game.world_bytes
    return request.worlds[: max(1, int(min(MOST_EPISODES, len(request.worlds) / 16, *affordable)))]


def trace(request: Episodes) -> list[Trace]:
    """One trace per group. Their names are for the caller to set."""
    engine, game = request.start(), request.game
    z_counts = np.zeros((len(request.groups), len(Z_EDGES) - 1), int)

    def count_z(slots: np.ndarray, round: object, penalties: np.ndarray) -> None:
        z, counted = game.mechanism.z_scores(round)  # type: ignore[attr-defined]
        for counts, group in zip(z_counts, request.groups, strict=True):
            values = z[:, list(group)].swapaxes(1, 2)[counted]
            counts += np.histogram(values.clip(Z_EDGES[0], Z_EDGES[-1]), Z_EDGES)[0]

    if hasattr(game.mechanism, "z_scores") and game.settings.n_agents > 1:
        engine.on_round = count_z
    times = np.unique(np.ceil(game.n_steps * np.linspace(0, 1, POINTS + 1) ** 2).astype(int)).tolist()
    points = []
    for time in times:
        engine.advance(until=time)
        totals = engine.totals()
        points.append([request.group_means(getattr(totals, term)).mean(axis=0) for term in game.terms])
    return [
        Trace(
            name="",
            episodes=len(request.worlds),
            time=times,
            **dict(zip(game.terms, losses.tolist(), strict=True)),
            z_edges=Z_EDGES.tolist() if counts.any() else [],
            z_counts=counts.tolist() if counts.any() else [],
        )
        for losses, counts in zip(np.transpose(points), z_counts, strict=True)
    ]


def trace_table(traces: list[Trace]) -> Table:
    rows = [
        {"name": item.name, "time": time}
        | {term: values[point] for term in TERMS if (values := getattr(item, term))}
        | {"episodes": item.episodes}
        for item in traces
        for point, time in enumerate(item.time)
    ]
    return Table("over_time", "Losses over time", rows, shown=False)
