"""A benchmark that sweeps a mechanism's parameter, and so gives frontiers."""

from typing import Any

from collab_env.core.catalog import GAMES, default_scenario
from collab_env.errors import InputError, unknown
from collab_env.execution.budget import budget_seconds
from collab_env.execution.options import Execution
from collab_env.reports.results import request_of
from collab_env.studies.benchmark import suite
from collab_env.studies.benchmark.cases import FULL_FACTOR, sweep_points
from collab_env.studies.benchmark.entries import by_name
from collab_env.studies.benchmark.result import BenchmarkResult
from collab_env.studies.frontier.procedure import Attack, make_designs, trace_frontiers

TOLERANCE = 0.02


def sweep_parameters(
    request: dict[str, Any], settings: dict[str, Any], seed: int, execution: Execution
) -> BenchmarkResult:
    """`request` holds the benchmark's other arguments."""
    scenario, only_game = request["scenario"], request["game"]
    if request["policies"] is not None:
        raise InputError("A sweep of a mechanism's parameter compares mechanisms under honest play. Give no policy.")
    if only_game not in (None, *GAMES):
        raise unknown("game", only_game, GAMES)
    scenario = default_scenario(only_game) if scenario is None else scenario
    mechanisms, rivals = by_name(request["mechanism"]), by_name(request["against"])
    groups = make_designs(scenario, mechanisms, rivals, settings, sweep_points(request["sweep"], settings))
    if only_game not in (None, (game := groups[0][1][0].game).name):
        raise InputError(f"{game.scenario} belongs to the {game.name} game, not the {only_game} game.")
    budget = 1.0 if request["budget"] is None else request["budget"]
    budget_seconds(budget)
    tolerance = TOLERANCE if request["tolerance"] is None else request["tolerance"]
    budget /= FULL_FACTOR if request["quick"] else 1
    attack = Attack(request["search"], tolerance, request["episodes"], budget, seed)
    frontiers, policies, notes = trace_frontiers(groups, attack, execution)
    result = BenchmarkResult(
        request=request_of(**request, **settings),
        seed=seed,
        suite_version=suite.VERSION,
        quick=request["quick"],
        frozen=False,
        boards=[],
        frontiers=frontiers,
        notes=notes,
    )
    result.found_policies.update(policies)
    return result
