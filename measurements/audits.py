"""Audit each scenario under each mechanism, and print a table row as each ends.

python -m measurements.audits [--scenario NAME ...] [--mechanism NAME ...] [--ratings PATH] [--seed N] [--jobs N]
"""

import argparse
import time
from typing import Any

import collab_env
from collab_env.core.catalog import SCENARIOS
from collab_env.studies.audit.wording import figure, interval

LARGE = (
    "linear-synthetic",
    "recommender-paper",
    "federated-large",
    *(each for each in SCENARIOS if "movielens" in each),
)
COLUMNS = (
    "Scenario",
    "Mechanism",
    "Verdict",
    "Leading deviation",
    "Gain",
    "Proven",
    "Honest regret",
    "Episodes",
    "CPU s",
)


def limits(scenario: str, mechanism: str) -> dict[str, Any]:
    """With these, the whole table takes hours and not a day."""
    is_brief = scenario.startswith("federated") or mechanism == "discreet"
    if scenario not in LARGE:
        return {"estimate_budget": 0.03, "budget": 0.15 if is_brief else 1}
    return {"search": "scripted", "estimate_budget": 0.02, "budget": 0.03 if is_brief or mechanism == "screened" else 1}


def row(scenario: str, mechanism: str, ratings: str | None, **options: Any) -> str:
    start = time.process_time()
    settings = {"ratings": ratings} if "movielens" in scenario else {}
    options |= limits(scenario, mechanism)
    result = collab_env.audit(scenario, mechanism, **options, **settings)
    estimate = result.estimate
    is_telling = None not in (estimate.low, estimate.high) and estimate.high - estimate.low < 2 * abs(estimate.gain)
    cells = [
        *(f"`{text}`" for text in (scenario, mechanism, result.verdict, estimate.name)),
        figure(estimate.gain) + (interval(estimate) if is_telling else ""),
        figure(result.best.low) if result.proven else "",
        figure(result.honest.regret),
        f"{result.episodes:,}",
        f"{time.process_time() - start:,.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scenario", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--mechanism", nargs="+")
    parser.add_argument("--ratings", help="default: download MovieLens 100K")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--jobs", type=int, default=1, help="with more, the CPU seconds leave out other processes")
    options = parser.parse_args()
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    for scenario in options.scenario:
        for mechanism in SCENARIOS[scenario].mechanisms:
            if mechanism in (options.mechanism or [mechanism]):
                print(row(scenario, mechanism, options.ratings, seed=options.seed, jobs=options.jobs), flush=True)


if __name__ == "__main__":
    main()
