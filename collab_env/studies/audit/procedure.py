"""An audit from start to finish: gather the candidates, reach a verdict, and measure the leading deviation."""

from collections.abc import Callable, Sequence
from itertools import groupby
from numbers import Integral
from typing import Any

from collab_env.core.catalog import DEFAULT_SCENARIO
from collab_env.core.problem import Problem, named_agents
from collab_env.core.random import Worlds, check_seed
from collab_env.core.registry import agent_index, make_game
from collab_env.errors import InputError
from collab_env.execution.budget import ALWAYS_ALLOWED, budget_seconds, check_budget, check_number, refuse_overrun
from collab_env.execution.costs import episode_cost
from collab_env.execution.options import MAX_EPISODES, Execution, check_count, execution_as_keywords
from collab_env.execution.runner import Runner
from collab_env.learning.players import make_profile
from collab_env.reports.results import Setup, request_of
from collab_env.reports.summary import Summary
from collab_env.studies.audit.allocation import FEWEST_WORLDS, Allocation
from collab_env.studies.audit.candidates import (
    checked_searches,
    found_in_words,
    gather_deviations,
    listed_deviations,
    made_elsewhere,
)
from collab_env.studies.audit.evidence import Evidence
from collab_env.studies.audit.field import make_field
from collab_env.studies.audit.findings import episodes_to_settle, record_of, traces_of, verdict_of
from collab_env.studies.audit.measuring import ASIDE_SHARE, Measuring, measuring_price
from collab_env.studies.audit.notes import audit_notes, left_out_notes
from collab_env.studies.audit.pairs import Candidate
from collab_env.studies.audit.result import SHOWN, AuditResult
from collab_env.studies.audit.training import train_elsewhere
from collab_env.studies.audit.wording import names

PATIENCE = 0.75  # of the budget. Only a verdict that is within reach is worth the rest of the wait
MEASURED_RUNS = 5  # the leader, the honest run, the split's two, and the run alone


@execution_as_keywords
def audit(
    scenario: Any = DEFAULT_SCENARIO,
    mechanism: Any = None,
    *,
    deviations: Any = None,
    search: str | Sequence[str] | None = None,
    policies: Any = None,
    agent: Any = None,
    coalition: Any = 1,
    among: Sequence[Any] | None = None,
    objective: str = "gain",
    tolerance: float = 0.02,
    episodes: int | None = None,
    budget: float = 1.0,
    search_budget: float | None = None,
    estimate_budget: float | None = None,
    seed: int = 0,
    worlds: int = Worlds.CONFIRM,
    execution: Execution,
    **settings: Any,
) -> AuditResult:
    """Find out whether any agent gains by deviating while the rest keep to a profile, how much, and why.

    Args:
        scenario: A scenario's name or file, or a game.
        mechanism: The mechanism to audit. By default, the scenario's own.
        deviations: The policies to try in place of the game's library: one, a list, or a dict by label.
        search: Any of "scripted" (the library), "cma", "plan" and "ppo". By default, the first three.
        policies: The profile that is audited. By default, everyone is honest.
        agent: The seat that deviates, or a list of the seats of a coalition. By default, every seat is tried.
        coalition: How many agents deviate together, or a list of them.
        among: The seats that may deviate, one at a time or in any coalition. By default, all.
        objective: "gain", or "harm" for the other agents' loss of utility.
        tolerance: A gain counts only if it is above this share of the honest regret.
        episodes: Play every deviation on exactly so many worlds, in place of as many as the verdict needs.
        budget: Multiplies the most work that the audit may do, its searches in the first seat included.
        search_budget: Gives the searches that train a budget of their own, in place of their share of `budget`.
        estimate_budget: Limits the work of measuring the leading deviation, which follows the verdict, to this budget.
        seed: The same seed gives the same numbers.
        worlds: The first of the worlds that the bounds rest on.
        **settings: Changes to the scenario's settings.
    """
    searches, seconds, seed = checked_searches(search, deviations), budget_seconds(budget), check_seed(seed)
    check_number("tolerance", tolerance, 0, 1)
    if not isinstance(worlds, Integral) or not (0 <= worlds < Worlds.SCREEN // 2 or Worlds.REPLAY <= worlds < 2**62):
        raise InputError(f"worlds={worlds!r} is not a world that the searches leave fresh.")
    training = budget if search_budget is None else check_budget(search_budget, "search_budget")
    measuring = seconds if estimate_budget is None else budget_seconds(check_budget(estimate_budget, "estimate_budget"))
    game = make_game(scenario, mechanism, **settings)
    problem = Problem.of(game, make_profile(game, policies), agent, coalition, objective)
    is_named = named_agents(game, agent, coalition) is not None
    if among is not None:
        among = sorted({agent_index(game, each) for each in ([among] if isinstance(among, Integral | str) else among)})
        if is_named or len(among) < problem.coalition:
            raise InputError("among needs at least as many seats as deviate together, and no agents named elsewhere.")
    listed = listed_deviations(game, deviations, searches)
    check_audit_size(problem, list(listed.values()), episodes, budget)
    found: list[Any] = []
    left_out: dict[str, float] = {}

    with Runner(execution) as runner:

        def gather(seated: Problem) -> dict[str, Any]:
            gathered, found[:], needs = gather_deviations(seated, listed, searches, seed, runner, training)
            left_out.update(needs)
            return gathered

        def search_again(seated: Problem, share: float) -> list[Any]:
            return gather_deviations(seated, listed, methods, seed, runner, share)[1]

        def decide() -> list[Candidate]:
            return (
                _allocate(evidence, seconds - trained, room, measuring, methods)
                if episodes is None
                else _play_each(evidence, episodes, seconds)
            )

        field = make_field(problem, is_named, gather, deviations is None, seed, runner, seconds, among)
        methods, untrained = [item.name for item in found], 0
        evidence = Evidence(field, int(worlds), tolerance, episodes is None, len(methods) * (len(field.problems) - 1))
        trained = min(sum(item.seconds for item in found), seconds / 2) if search_budget is None else 0
        room = PATIENCE * seconds - trained
        contenders = decide()
        if methods and verdict_of(evidence) == "none-found":
            elsewhere, untrained = train_elsewhere(evidence, search_again, training)
            found += elsewhere
            contenders = decide() if elsewhere else contenders
        leader = _leader(evidence, contenders)
        left = max(room - evidence.spent, min(ASIDE_SHARE * seconds, seconds - trained - evidence.spent), 0)
        figures, failures = _measure(Measuring(evidence, leader, min(left, measuring), episodes, room / budget))

    verdict, margin = verdict_of(evidence, untrained), tolerance * figures["honest"].regret

    def order(candidate: Candidate) -> tuple[bool, float]:
        return candidate is not leader, -evidence.moments(candidate).mean

    records = [record_of(each, evidence, margin) for each in sorted(evidence.played, key=order)]
    result = AuditResult(
        request=request_of(
            **{"scenario": scenario, "mechanism": mechanism, "deviations": deviations, "search": search},
            **{"policies": policies, "agent": agent, "coalition": coalition, "objective": objective},
            **{"tolerance": tolerance, "episodes": episodes, "budget": budget, "worlds": int(worlds), **settings},
            **({} if search_budget is None else {"search_budget": search_budget}),
            **({} if estimate_budget is None else {"estimate_budget": estimate_budget}),
            **({} if among is None else {"among": among}),
        ),
        seed=seed,
        setup=Setup.of(game),
        verdict=verdict,
        objective=objective,  # type: ignore[arg-type]
        coalition=problem.coalition,
        tolerance=margin,
        method=evidence.method,  # type: ignore[arg-type]
        assumed_rounds=int(game.limits.payments.max()),
        assumed_regret=game.limits.regret.max(),
        episodes_to_settle=episodes_to_settle(evidence, leader)
        if verdict == "inconclusive" and not untrained
        else None,
        best=records[0],
        deviations=records,
        untried=len(field.candidates) + len(field.reserves) - len(records),
        untrained=untrained,
        searches=[method for method in searches if method in ("scripted", *methods)],
        left_out=left_out,
        seats=field.covered,
        free_rider=game.free_rider,
        curves=[item.curve for item in found if item.name in (*methods, leader.name)],
        **figures,
    )
    result.found_policies.update({item.name: item.saved for item in found})
    missed = left_out_notes([left_out], option="budget" if search_budget is None else "search_budget")
    notes = [*found_in_words(game, found, leader.name), *missed, *audit_notes(result, evidence, methods), *failures]
    return result.model_copy(update={"notes": made_elsewhere(listed) + notes})


def check_audit_size(problem: Problem, players: Sequence[Any], episodes: int | None, budget: float) -> None:
    """Refuse an audit of these deviations whose least work, in one seat, is far past its budget."""
    budget_seconds(budget)
    if episodes is not None:
        check_count("episodes", episodes, MAX_EPISODES // (len(players) + 1))
    costs = [episode_cost(problem.game, profile) for profile in (problem.profile, *map(problem.deviating, players))]
    refuse_overrun("This audit", (episodes or FEWEST_WORLDS) * (sum(costs) + MEASURED_RUNS * costs[0]), budget)


def _allocate(
    evidence: Evidence, seconds: float, patience: float, measuring: float, methods: list[str]
) -> list[Candidate]:
    def price(candidate: Candidate) -> float:
        return min(measuring_price(evidence, candidate), measuring)

    allocation = Allocation(evidence, (1 - ASIDE_SHARE) * seconds, patience, price, methods[-1] if methods else "")
    allocation.run()
    return allocation.contenders()


def _play_each(evidence: Evidence, episodes: int, seconds: float) -> list[Candidate]:
    """Seat by seat, until a gain is proven or the budget is spent. The reserves wait until the rest are cleared."""
    shared = evidence.shared
    while True:
        waiting = [each for each in evidence.candidates if not evidence.has_played(each)]
        for _, group in groupby(waiting, lambda each: set(each.problem.agents)):
            seat = list(group)
            work = episodes * sum(each.cost for each in seat)
            if evidence.played and evidence.spent + work > max(seconds, ALWAYS_ALLOWED):
                return evidence.played
            shared.runner.progress.stage(f"Playing every deviation by {names(seat[0].problem.agents)}", work)
            shared.extend(dict.fromkeys(seat, episodes))
            if any(map(evidence.pays, seat)):
                return evidence.played
        if not (all(map(evidence.is_cleared, evidence.candidates)) and evidence.call_reserves()):
            return evidence.played


def _leader(evidence: Evidence, contenders: list[Candidate]) -> Candidate:
    proven = list(filter(evidence.pays, evidence.played))
    return max(proven or contenders, key=lambda candidate: evidence.moments(candidate).mean)


def _measure(measuring: Measuring) -> tuple[dict[str, Any], list[str]]:
    """The result's figures, and a note for any that could not be had."""
    evidence, leader, episodes = measuring.evidence, measuring.leader, measuring.episodes
    problem, failures = leader.problem, []

    def attempt(aside: Callable[[], Any], what: str) -> Any:
        try:
            return aside()
        except Exception as error:  # a user's code may not suit these other games, which must not cost the verdict
            failures.append(f"{what} could not be played: {error!r:.200}.")

    def joining() -> Any:
        return (alone := problem.game.without_sharing()) and measuring.joining(alone)

    figures: dict[str, Any] = {"estimate": measuring.estimate()}
    figures["traces"] = traces_of(measuring.pairs, leader)
    if problem.objective == "gain":
        figures["split"] = attempt(measuring.split, f"The runs that split the gain of {leader.name}")
        figures["ceiling"] = measuring.ceiling()
    figures["joining"] = attempt(joining, "The game with no sharing")
    if episodes is None and evidence.pays(leader):
        rivals = [each for each in evidence.played if each.problem is problem]
        measuring.settle([each for each in rivals if len(rivals) <= SHOWN or each.name == problem.game.free_rider])
    stretches = [*evidence.stretches(), measuring.pairs]
    largest = max(stretches, key=lambda pairs: pairs.count(pairs.unchanged))
    largest = evidence.shared if episodes else largest
    figures["honest"] = Summary.of(largest.pooled(largest.honest), 0)
    figures |= {"principal_pays": measuring.principal_pays(), "episodes": sum(pairs.episodes for pairs in stretches)}
    return figures, failures
