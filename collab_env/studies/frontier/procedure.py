"""Audit every point of a sweep, recommend one, and audit that one again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from collab_env.core import parameters
from collab_env.core.game import Game
from collab_env.core.random import Worlds
from collab_env.core.registry import make_game, names_a_mechanism
from collab_env.execution.budget import audit_budgets, budget_seconds
from collab_env.execution.costs import episode_cost
from collab_env.execution.episodes import Episodes
from collab_env.execution.options import Execution
from collab_env.execution.runner import Runner
from collab_env.reports.results import Setup, request_of
from collab_env.reports.summary import penalty_notes
from collab_env.stats.estimate import Estimate
from collab_env.stats.support import Support
from collab_env.studies.audit import AuditResult, audit
from collab_env.studies.audit.candidates import checked_searches, listed_deviations
from collab_env.studies.audit.notes import left_out_notes
from collab_env.studies.audit.wording import listing, unexplained_proofs
from collab_env.studies.frontier.records import Frontier, Point
from collab_env.studies.ranges import penalty_support

ALPHA = 0.05
SWEEP_SHARE, CONFIRMING_SHARE = 0.45, 0.15  # of the budget. The rest pays for honest runs and training
HONEST_SHARE, HONEST_EPISODES = 0.1, 40_000  # the most that a point adds to its audit's budget, and the most it plays
NOTES = [
    "Honest cost is regret, plus any cost of taking part, plus the mean penalty if that is positive. A subsidy does "
    "not lower it.",
    "Each gain is that of the best deviation found at that point, so another may gain more. It is zero if that "
    "deviation lost, since an agent can stay honest. Points are compared by their means, and each interval holds by "
    "itself at 95%.",
]


class Design(NamedTuple):
    mechanism: str
    parameters: dict[str, Any]
    game: Game


@dataclass(frozen=True)
class Attack:
    """How every point is audited. The fields are the audit's own arguments."""

    search: Any
    tolerance: float
    episodes: int | None
    budget: float
    seed: int
    search_budget: float | None = None
    worlds: int = Worlds.CONFIRM
    deviations: Any = None


def make_designs(
    scenario: Any,
    mechanisms: Mapping[str, Any],
    rivals: Mapping[str, Any],
    settings: Mapping[str, Any],
    points: Sequence[dict[str, Any]],
) -> list[tuple[dict[str, Any], list[Design]]]:
    """For each choice of the game's swept settings, the distinct designs. Bad values are refused before any work.

    A mechanism that the scenario names stands in for `mechanisms`. If there is none, and no rival, they are those
    of the game that have a swept parameter.
    """
    fixed, plain = parameters.split(settings)
    base = make_game(scenario, **plain, **parameters.split(points[0])[1])
    if not mechanisms and names_a_mechanism(scenario):
        mechanisms = {base.mechanism_name: base.mechanism_name}
    named = {  # the scenario's own keeps the parameters that the scenario gave it
        name: base if given == base.mechanism_name else make_game(base, given)
        for name, given in {**rivals, **mechanisms}.items()
    }
    if not named:
        every = {name: make_game(base, name) for name in base.named_mechanisms()} | {base.mechanism_name: base}
        named = {name: game for name, game in every.items() if parameters.held_by(game.mechanism, points[0])} or every
    parameters.check_held([game.mechanism for game in named.values()], [*fixed, *parameters.split(points[0])[0]])
    groups: dict[str, tuple[dict[str, Any], dict[str, Design]]] = {}
    for name, game in named.items():
        for point in points:
            own, swept = parameters.held_by(game.mechanism, point), parameters.split(point)[1]
            variant = game.variant(**swept, **parameters.held_by(game.mechanism, fixed), **own)
            own, swept = request_of(**own), request_of(**swept)
            groups.setdefault(repr(swept), (swept, {}))[1][repr((name, own))] = Design(name, own, variant)
    return [(swept, list(designs.values())) for swept, designs in groups.values()]


def trace_frontiers(
    groups: Sequence[tuple[dict[str, Any], list[Design]]], attack: Attack, execution: Execution
) -> tuple[list[Frontier], dict[str, Any], list[str]]:
    """The frontiers, the policies that the searches found, and notes. `attack.budget` is for all of them together."""
    count = sum(len(designs) for _, designs in groups)
    each = replace(attack, **audit_budgets(attack.budget, min(SWEEP_SHARE / count, CONFIRMING_SHARE / len(groups))))
    again = replace(attack, **audit_budgets(attack.budget, CONFIRMING_SHARE / len(groups)), worlds=Worlds.REPLAY)
    frontiers, policies, caveats, left_out = [], {}, {}, []

    work = count * each.budget + len(groups) * again.budget

    with Runner(execution) as runner:
        if execution.progress:
            swept_over = list(dict.fromkeys(design.mechanism for _, designs in groups for design in designs))
            runner.progress.tell(f"Sweeping {count:,} point{'s' * (count > 1)}, of {listing(swept_over)}.")

        def measure(design: Design, own: Attack, kind: str, number: int, total: int) -> tuple[Point, Any]:
            """Also the point's deviation, if it is not one of the game's own."""
            label = f"{kind} {number:,} of {total:,}"
            runner.progress.part(label.capitalize(), own.budget / work)
            point, result, notes = _measure(design, own, runner)
            if cheat := result.found_policies.get(point.deviation):
                policies[f"{point.deviation}-{kind}-{number}"] = cheat
            left_out.append(result.needs(attack.budget))
            caveats.update(dict.fromkeys(f"{design.mechanism}: {note}" for note in notes))
            if execution.progress:
                runner.progress.tell(f"Audited {label}, {point.name}: {point.verdict}.")
            return point, cheat

        done = 0
        for number, (swept, designs) in enumerate(groups, 1):
            measured = [measure(design, each, "point", row, count) for row, design in enumerate(designs, done + 1)]
            points = [point for point, _ in measured]
            unbeaten = [i for i, point in enumerate(points) if not any(other.beats(point) for other in points)]
            best, done = min(unbeaten, key=lambda i: sum(points[i].place)), done + len(points)
            second = again
            if cheat := measured[best][1]:  # a fresh search may not find it again
                searches = checked_searches(attack.search, None)
                known = listed_deviations(designs[best].game, None, searches)
                del known["honest"]  # it is the profile, and so no deviation
                name = f"{points[best].deviation}-point-{done - len(points) + best + 1}"  # as it is saved
                second = replace(again, search=searches, deviations=known | {name: cheat})
            confirmation, _ = measure(designs[best], second, "recommendation", number, len(groups))
            frontiers.append(
                Frontier(swept=swept, points=points, unbeaten=unbeaten, recommended=best, confirmation=confirmation)
            )
    shares = (
        f"Each point's searches had a budget of {each.search_budget:.2g}, and its bounds {each.budget:.2g}. The "
        f"recommended point's second audit had {again.search_budget:.2g} and {again.budget:.2g}."
    )
    warnings = [note for item in frontiers for note in item.warnings()]
    audited = [point for item in frontiers for point in (*item.points, item.confirmation)]
    warnings += unexplained_proofs((point.verdict, point.gain) for point in audited)
    return frontiers, policies, [*warnings, *left_out_notes(left_out), *NOTES, shares, *caveats]


def _measure(design: Design, attack: Attack, runner: Runner) -> tuple[Point, AuditResult, list[str]]:
    game = design.game
    result = audit(game, **vars(attack))
    lead = result.estimate
    assert lead is not None
    profile = [game.honest] * game.settings.n_agents
    affordable = HONEST_SHARE * budget_seconds(attack.budget) / episode_cost(game, profile)
    count = attack.episodes or max(2, int(min(affordable, HONEST_EPISODES)))
    worlds = range(attack.worlds, attack.worlds + count)
    runner.progress.stage("Playing honestly", count * episode_cost(game, profile))
    (honest,) = runner.play([Episodes(game, profile, attack.seed, worlds, [range(len(profile))])])
    point = Point(
        mechanism=design.mechanism,
        parameters=design.parameters,
        setup=Setup.of(game),
        honest_cost=_honest_cost(game, (honest.regret + honest.cost)[:, 0], honest.penalty[:, 0]),
        regret=honest.regret.mean(),
        penalty=honest.penalty.mean(),
        gain=Estimate(mean=lead.gain, low=lead.low, high=lead.high, method=result.method, episodes=lead.episodes),
        deviation=lead.name,
        agent=lead.agents[0],
        verdict=result.verdict,  # type: ignore[arg-type]
        searches=tuple(result.searches or ()),
    )
    return point, result, penalty_notes(game)


def _honest_cost(game: Game, losses: np.ndarray, penalties: np.ndarray) -> Estimate:
    """A subsidy is not counted, or a flat payment to everyone would buy any place on the frontier."""
    lost = np.array([losses.mean(), *Support(tails="light").interval(losses, ALPHA / 2)])
    paid = np.array([penalties.mean(), *penalty_support(game).interval(penalties, ALPHA / 2)])
    mean, low, high = np.maximum(lost, 0) + np.maximum(paid, 0)
    return Estimate.of(mean, low, high, episodes=len(losses))
