"""Play every profile of a few strategies, and report the game that results."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from collab_env.core.catalog import DEFAULT_SCENARIO
from collab_env.core.game import Game
from collab_env.core.random import Worlds, check_seed
from collab_env.core.registry import make_game
from collab_env.errors import InputError
from collab_env.execution.budget import BUDGET_SECONDS, budget_seconds, check_number, refuse_overrun
from collab_env.execution.costs import episode_cost
from collab_env.execution.options import Execution, check_count, execution_as_keywords
from collab_env.execution.runner import Runner
from collab_env.reports.results import Setup, request_of
from collab_env.reports.summary import Summary, penalty_notes
from collab_env.stats.estimate import Estimate, finite
from collab_env.studies.payoffs.equilibria import SymmetricGame, chances, compositions
from collab_env.studies.payoffs.growing import Growing
from collab_env.studies.payoffs.players import (
    DEFAULT_EPISODES,
    MAX_PROFILES,
    count_players,
    named_strategies,
    seat_notes,
)
from collab_env.studies.payoffs.result import Equilibrium, Payoff, PayoffsResult
from collab_env.studies.payoffs.table import ALPHA, HIGH, LOW, MEAN, PayoffTable, profile_request, weighted

MAX_TOTAL_EPISODES = 4_000_000
DEFAULT_SECONDS = 60.0  # the default run is the smaller of this and `DEFAULT_EPISODES`


@execution_as_keywords
def payoffs(
    scenario: Any = DEFAULT_SCENARIO,
    mechanism: Any = None,
    *,
    strategies: Any = None,
    players: int | None = None,
    grow: int | None = None,
    search: str | Sequence[str] | None = None,
    episodes: int | None = None,
    tolerance: float = 0.02,
    budget: float = 1.0,
    seed: int = 0,
    execution: Execution,
    **settings: Any,
) -> PayoffsResult:
    """Estimate each strategy's payoff by how many players use each, and find the symmetric equilibria.

    `strategies` is a list of policies or a dict of them by name, by default the game's free-rider. Honest play is
    always among them. The first `players` agents choose (by default, all), and the rest are honest. `episodes` is per
    profile, `tolerance` is a share of honest regret, and `budget` multiplies the default work.
    Further keywords are settings of the game.

    `grow` starts from honest play and any `strategies`, and adds up to so many best responses, each to the equilibrium
    of the table so far. An audit finds them, with `search`.
    """
    game, seed = make_game(scenario, mechanism, **settings), check_seed(seed)
    check_number("tolerance", tolerance, 0, 1)
    request = {"scenario": scenario, "mechanism": mechanism, "strategies": strategies, "players": players}
    request |= {"episodes": episodes, "tolerance": tolerance, "budget": budget, **settings}
    if grow is not None:
        named = named_strategies(game, [] if strategies is None else strategies, least=0)
        with Runner(execution) as runner:
            growing = Growing(game, named, count_players(game, players), grow, episodes, budget, seed, runner)
            return growing.run(search, tolerance, request_of(**request, grow=grow, search=search))
    if search is not None:
        raise InputError("search applies only with grow, which adds the strategies that it finds to the table.")
    seconds = DEFAULT_SECONDS * budget_seconds(budget) / BUDGET_SECONDS
    named = named_strategies(game, [game.free_rider] if strategies is None else strategies, least=1)
    profiles = _profiles(game, len(named), players)
    options = list(named.values())
    seatings = [profile_request(game, options, row, seed, range(1)).profile for row in profiles]
    cost = sum(episode_cost(game, profile) for profile in seatings)
    most = MAX_TOTAL_EPISODES // len(profiles)
    count = (
        max(2, min(int(DEFAULT_EPISODES * max(budget, 1)), most, int(seconds / cost))) if episodes is None else episodes
    )
    worlds = Worlds.CONFIRM.first(check_count("episodes", count, most))
    refuse_overrun("This table", count * cost, budget, DEFAULT_SECONDS if episodes is None else BUDGET_SECONDS)
    with Runner(execution) as runner:
        runner.progress.stage(f"Playing {count:,} episodes of {len(profiles):,} profiles", count * cost)
        outcomes = runner.play([profile_request(game, options, row, seed, worlds) for row in profiles])
        runner.progress.stage("Solving the game", None)
        table, names, honest = PayoffTable(game, profiles, outcomes), list(named), Summary.of(outcomes[0], -1)
        margin = tolerance * honest.regret
        equilibria = _equilibria(table, names, honest, margin)
    temptations = table.switches[0, 0]
    is_refuted, is_cleared = temptations[:, LOW].max() > margin, temptations[:, HIGH].max() <= margin
    return PayoffsResult(
        request=request_of(**request | {"episodes": count}),
        seed=seed,
        setup=Setup.of(game),
        strategies=names,
        players=int(profiles[0, 0]),
        random_seats=not game.known_to_treat_seats_alike,
        method=table.method,  # type: ignore[arg-type]
        tolerance=margin,
        honest=honest,
        honesty="not-an-equilibrium" if is_refuted else "equilibrium" if is_cleared else "inconclusive",
        equilibria=equilibria,
        cells=_cells(table, names),
        notes=[*_notes(table, equilibria, count), *seat_notes(game, int(profiles[0, 0])), *penalty_notes(game)],
    )


def _profiles(game: Game, n_strategies: int, players: Any) -> np.ndarray:
    players = count_players(game, players)
    if (count := math.comb(players + n_strategies - 1, players)) > MAX_PROFILES:
        raise InputError(
            f"{players} players and {n_strategies} strategies make {count:,} profiles, past the limit of "
            f"{MAX_PROFILES:,}. Use fewer strategies, or set players."
        )
    return compositions(players, n_strategies)


def _cells(table: PayoffTable, names: list[str]) -> list[Payoff]:
    places = sorted((row, strategy, i) for (i, strategy), row in np.ndenumerate(table.rows))
    return [
        Payoff(
            counts=table.profiles[row].tolist(),
            strategy=names[strategy],
            utility=Estimate.of(*table.payoffs[i, strategy]),
            gain=Estimate.of(*table.switches[i, 0, strategy]),
            regret=table.outcomes[row].regret[:, strategy].mean(),
            penalty=table.outcomes[row].penalty[:, strategy].mean(),
            cost=table.outcomes[row].cost[:, strategy].mean(),
        )
        for row, strategy, i in places
    ]


def _equilibria(table: PayoffTable, names: list[str], honest: Summary, margin: float) -> list[Equilibrium]:
    game, found = SymmetricGame(table.others, table.payoffs[..., MEAN]), []
    for mixture in game.equilibria():
        most_gain = weighted(mixture, weighted(chances(table.others, mixture), table.switches[..., HIGH])).max()
        weights = chances(table.profiles, mixture)
        change = weighted(weights, table.welfare_change)
        found.append(
            Equilibrium(
                mixture=dict(zip(names, mixture.tolist(), strict=True)),
                confirmed=bool(most_gain <= margin),
                stable=game.is_stable(mixture),
                most_gain=finite(most_gain),
                welfare=honest.utility + change[MEAN],
                welfare_change=Estimate.of(*change),
                regret_change=Estimate.of(*weighted(weights, table.regret_change)),
            )
        )
    return found


def _notes(table: PayoffTable, equilibria: list[Equilibrium], episodes: int) -> list[str]:
    bounds = {
        "betting": f"All bounds hold together at {1 - ALPHA:.0%}.",
        "asymptotic": f"Payments are unbounded, so the bounds hold together at {1 - ALPHA:.0%} only in the limit.",
        "none": "Payments are unbounded and may have no variance, so sampling cannot bound them. Set penalty_cap.",
    }[table.method]
    notes = [f"{episodes:,} episodes of each profile. {bounds}", "A strategy outside the table may still pay."]
    if not all(item.confirmed for item in equilibria):
        notes.append("An unconfirmed equilibrium is one of the estimated table only. More episodes may move it.")
    return notes
