"""Time every interface beside its reference, in one run, and print the tables of docs/reference/performance.md."""

import argparse
import tempfile
from itertools import chain
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import (
    audit_rows,
    command_rows,
    cost_rows,
    federated_rows,
    growth_rows,
    pettingzoo_rows,
    simulate_rows,
    study_rows,
)
from benchmarks.synthetic_ratings import write_ratings
from benchmarks.timing import Row, print_table
from collab_env.core.catalog import SCENARIOS

PARTS = ("simulate", "pettingzoo", "learning", "jobs", "searches", "studies", "costs", "growth", "commands")


def learning_rows():
    from benchmarks import learning_rows as rows  # needs the `rl` extra

    yield Row("Vector env, 1,024 worlds, compact", "native vector CartPole", *rows.vector_env(), "steps")
    yield Row("PPO", "PPO on an env that does nothing", *rows.ppo(), "steps")
    yield from rows.audits()


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=(*PARTS, "audits"), default=PARTS)
    parser.add_argument("--scenario", nargs="+", choices=SCENARIOS, default=SCENARIOS, help="for the part audits")
    parser.add_argument("--ratings", type=Path, help="a ratings file (default: made-up ratings)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        folder = Path(name)
        ratings = (options.ratings or write_ratings(folder / "ratings.csv")).resolve()
        ratios = {
            "simulate": chain(simulate_rows.rows(ratings), federated_rows.rows()),
            "pettingzoo": pettingzoo_rows.rows(),
            "learning": learning_rows(),
            "jobs": simulate_rows.job_rows(),
        }
        if chosen := [rows for part, rows in ratios.items() if part in options.only]:
            print_table("Interfaces", ("Interface", "Rate", "Reference", "Ratio"), chain(*chosen))
        if "searches" in options.only:
            from benchmarks import race_rows  # needs the `rl` extra

            print_table("Time to a result", race_rows.COLUMNS, race_rows.rows())
        if "studies" in options.only:
            print_table("Studies", study_rows.COLUMNS, study_rows.rows())
        if "costs" in options.only:
            print_table("Nominal costs", cost_rows.COLUMNS, cost_rows.rows(ratings))
        if "growth" in options.only:
            print_table("Growth", growth_rows.COLUMNS, growth_rows.rows())
        if "commands" in options.only:
            print_table("Compilation", command_rows.COLUMNS, command_rows.rows(folder))
        if "audits" in options.only:  # these take most of an hour
            print_table("Bare audits", audit_rows.COLUMNS, audit_rows.rows(options.scenario, ratings))


if __name__ == "__main__":
    main()
