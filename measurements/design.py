"""Print the README's table, and that of docs/findings/frugal.md.

python -m measurements.design {linear,federated} FOLDER

Each result is saved in the folder, and one that is already there is not run again.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import collab_env
from collab_env.linear.mechanisms.scored import Scored
from collab_env.linear.mechanisms.screened import Screened

SCENARIO, WIDTH, WIDTHS = "linear-small", "mechanism.radius_scale", [0.03, 0.06, 0.12, 0.25]
TUNING_SEED, FRESH_SEED = 201, 202  # only the second one's worlds are reported
SWEEP_SEED, LINEAR_SEED = 501, 502  # the same, for the linear table
FEDERATED_SIZES = {"small": {}, "other": {"n_agents": 4, "dim": 8, "horizon": 256}}


class OneWidth:
    """Our mechanisms have a second width for arms that change at every step. Here one parameter sets both."""

    def radius_scale_for(self, settings: Any) -> float:
        return self.radius_scale


class OneWidthScored(OneWidth, Scored):
    treats_agents_alike = True


class OneWidthScreened(OneWidth, Screened):
    treats_agents_alike = True


MECHANISMS = {"monpen": "monpen", "scored": OneWidthScored, "screened": OneWidthScreened, "none": "none"}


def saved(folder: Path, study: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    if not folder.exists():
        study(*arguments, jobs=1, checkpoint=folder.parent / ".checkpoint", **keywords).save(folder)
    return collab_env.load(folder)


def gain_of(audit: Any) -> str:
    """On the worlds that measured it, with its standard error."""
    error = audit.best.se * (audit.best.episodes / audit.estimate.episodes) ** 0.5
    return f"{audit.estimate.gain:.2f} ± {error:.2f}"


def show(*cells: Any) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def linear(folder: Path) -> None:
    sweep = {WIDTH: WIDTHS}
    tuned = saved(
        folder / "frontier", collab_env.benchmark, SCENARIO, MECHANISMS, sweep=sweep, seed=SWEEP_SEED, budget=0.2
    )
    rows = []
    for name in MECHANISMS:
        points = [point for point in tuned.frontiers[0].points if point.mechanism == name]
        rows.append((name, min(points, key=lambda point: sum(point.place)).parameters[WIDTH]))
    for name, width in [*rows, ("monpen", 1)]:
        study = partial(saved, scenario=SCENARIO, mechanism=MECHANISMS[name], seed=LINEAR_SEED, **{WIDTH: width})
        audit = study(folder / f"{name}-{width}-audit", collab_env.audit, budget=0.04, search_budget=0.75)
        growth = study(folder / f"{name}-{width}", collab_env.payoffs, grow=3, budget=0.15).growth
        share, regret = audit.estimate.gain / growth.honest.regret, f"{growth.honest.regret:.2f}"
        show(f"`{name}`", width, regret, gain_of(audit), f"{share:.0%}", f"{growth.final.regret:.2f}", growth.stopped)


def federated(folder: Path) -> None:
    for size, settings in FEDERATED_SIZES.items():
        for name in "frugal", "critical-price":
            study = partial(saved, folder / f"{name}-{size}", collab_env.audit, "federated-small", name, **settings)
            audit = study(seed=FRESH_SEED, budget=0.04, search_budget=0.25)
            figures = audit.honest.regret, audit.honest.cost, min(item.gain for item in audit.joining)
            show(size, f"`{name}`", *(f"{value:.2f}" for value in figures), gain_of(audit), audit.estimate.name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=["linear", "federated"])
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    {"linear": linear, "federated": federated}[arguments.game](arguments.folder)
