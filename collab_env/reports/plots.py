"""The figures that several kinds of result share, as data."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from collab_env.records import Curve
from collab_env.reports.parts import Plot, Series, Trace


def gain_plot(groups: Mapping[str, Sequence[tuple[Any, ...]]], objective: str, tolerance: float) -> Plot:
    """An audit's findings, as groups of (label, mean, low, high) rows."""

    def series(name: str, rows: Sequence[tuple[Any, ...]]) -> Series:
        x, y, low, high = zip(*rows, strict=True)
        return Series(name=name, x=x, y=y, low=low, high=high)

    return Plot(
        name="gains",
        title=f"{objective.capitalize()} from deviating",
        y_label="harm per other agent" if objective == "harm" else "gain per episode",
        series=[series(name, rows) for name, rows in groups.items() if rows],
        style="intervals",
        reference=tolerance,
        reference_label="tolerance",
        caption="Means, with bounds that hold with 95% confidence.",
    )


def trace_plots(traces: list[Trace]) -> list[Plot]:
    """Regret, penalty and cost over time, and the distribution of z. Those with nothing to show are left out."""
    episodes = min((trace.episodes for trace in traces), default=0)
    caption = f"Means per agent over {episodes:,} episode{'s' * (episodes != 1)}."
    plots = [
        Plot(
            name=f"{field}_over_time",
            title=f"{field.capitalize()} over time",
            x_label="step",
            y_label=f"{field} so far",
            series=[Series(name=trace.name, x=trace.time, y=getattr(trace, field)) for trace in traces],
            caption=caption,
        )
        for field in ("regret", "penalty", "cost")
        if any(any(getattr(trace, field)) for trace in traces)
    ]
    scored = [trace for trace in traces if trace.z_counts]
    return [*plots, _z_plot(scored)] if scored else plots


def _z_plot(traces: list[Trace]) -> Plot:
    def density(trace: Trace) -> Series:
        heights = np.divide(trace.z_counts, sum(trace.z_counts) * np.diff(trace.z_edges))
        return Series(name=trace.name, x=trace.z_edges, y=heights.tolist())

    z = np.linspace(traces[0].z_edges[0], traces[0].z_edges[-1], 121)
    normal = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    return Plot(
        name="z",
        title="Distribution of z",
        x_label="z",
        y_label="density",
        series=[*map(density, traces), Series(name="standard normal", x=z.tolist(), y=normal.tolist(), dashed=True)],
        style="histogram",
        caption="The scores that penalties rest on. The end bins also hold what lies beyond them.",
    )


def curve_plots(curves: list[Curve], objective: str = "gain") -> list[Plot]:
    """One plot of learning curves for each unit of work."""
    return [
        Plot(
            name=f"learning_by_{unit}",
            title="Learning curves",
            x_label=unit,
            y_label=objective,
            series=[Series(name=curve.name, x=curve.work, y=curve.value) for curve in curves if curve.unit == unit],
            reference=0,
            caption="Measured on the worlds used to choose a policy, so the best point flatters it.",
        )
        for unit in dict.fromkeys(curve.unit for curve in curves if curve.work)
    ]
