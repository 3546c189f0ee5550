"""What a reader must know before quoting a verdict."""

from collections.abc import Iterator, Mapping, Sequence

from collab_env.core.game import Game
from collab_env.execution.budget import rounded_up
from collab_env.reports.summary import penalty_notes
from collab_env.stats.bounds import MIN_ASYMPTOTIC
from collab_env.stats.estimate import Estimate
from collab_env.studies.audit.evidence import Evidence
from collab_env.studies.audit.headline import ceiling_in_words, confidence
from collab_env.studies.audit.records import Gain
from collab_env.studies.audit.result import AuditResult
from collab_env.studies.audit.wording import figure, names

LONER, BETTER_LONER = "compared with the same honest learner on its own", "A better learner might do better alone."


def audit_notes(result: AuditResult, evidence: Evidence, methods: list[str]) -> list[str]:
    """`methods` are the searches that trained."""
    game = evidence.search.problem.game
    return [
        *_precision(result),
        *_second_opinion(result),
        *_free_rider(result),
        *_ceiling(result),
        *_joining(result),
        *_payments(result),
        *_seats(result, evidence),
        *_training(result, evidence, methods),
        *_barely_played(result),
        *_bounds(result, game),
        *penalty_notes(game),
    ]


def left_out_notes(audits: Sequence[Mapping[str, float]], option: str = "budget") -> list[str]:
    """`audits` holds, for each of a study's audits, the searches left out and the budget that would include each."""
    notes = []
    for method in dict.fromkeys(method for each in audits for method in each):
        needs = [each[method] for each in audits if method in each]
        where = f" of {len(needs)} of the {len(audits)} audits" * (len(audits) > 1)
        notes.append(
            f"The search {method} was left out{where}, because the budget buys it too few episodes, so a cheat may "
            f"have been missed. A {option} of {rounded_up(max(needs)):g} would include it."
        )
    return notes


def _precision(result: AuditResult) -> Iterator[str]:
    estimate = result.estimate
    if estimate and estimate.budget_for_precision:
        unlimited = ", with no estimate budget to limit it" * ("estimate_budget" in result.request)
        yield f"An estimate within ±10% would take a budget of about {estimate.budget_for_precision:g}{unlimited}."


def _second_opinion(result: AuditResult) -> Iterator[str]:
    estimate = result.estimate
    if result.verdict == "inconclusive" and estimate and estimate.low is not None and estimate.low > result.tolerance:
        yield (
            "On fresh worlds the leading deviation's interval lies above the tolerance. The verdict does not count "
            "that, since a second chance at a proof would raise the chance of a wrong one."
        )


def _free_rider(result: AuditResult) -> Iterator[str]:
    riders = (item for item in result.deviations if (item.name, item.agents) == (result.free_rider, result.best.agents))
    rider = next(riders, None)
    if rider is None or result.objective == "harm" or rider == result.best:
        return
    if rider in result.proven:
        finding = "gains"
    elif rider.high is not None and rider.high <= result.tolerance:
        finding = "loses" if rider.high < 0 else "does not gain more than the tolerance"
    else:
        finding = "was not shown to gain or to lose"
    mean = f"its mean gain over {rider.episodes:,} episodes is {figure(rider.gain)}"
    yield f"The plain free-rider, {rider.name}, {finding}: {mean}."


def _ceiling(result: AuditResult) -> Iterator[str]:
    if result.ceiling is not None and not result.has_no_room:
        yield f"With 95% confidence, {ceiling_in_words(result)}."


def _joining(result: AuditResult) -> Iterator[str]:
    classes = result.joining or []
    if len(classes) == 1:
        (item,) = classes
        answer = "is" if (item.low or 0) > 0 else "is not" if (item.high or 0) < 0 else "may or may not be"
        span = _span(item, result)
        yield (
            f"Joining {answer} worth it, {LONER}: an agent's utility is {figure(item.utility)} under the mechanism and "
            f"{figure(item.utility_alone)} alone. That is a gain of {figure(item.gain)}"
            f"{span and f', and the true mean gain is {span}'}. {BETTER_LONER}"
        )
    elif classes:
        gains = sorted(item.gain for item in classes)
        yield f"Agents gain from {figure(gains[0])} to {figure(gains[-1])} by joining, {LONER}. {BETTER_LONER}"
        if doubtful := [a for item in classes if item.gain < 0 <= (item.high or 0) for a in item.agents]:
            yield f"In the episodes played, {names(sorted(doubtful))} did better alone, but the bounds leave that open."
    if result.stay_out:
        yield f"These would rather stay out: {names(result.stay_out)}."


def _payments(result: AuditResult) -> Iterator[str]:
    if not (paid := result.principal_pays):
        return
    (low, high), opening = paid.interval, "When nobody deviates,"
    if low == high == 0:
        yield f"{opening} the principal pays nothing on balance."
    elif low > 0 or high < 0:
        size = paid if low > 0 else Estimate.of(-paid.mean, -high, -low)
        span = _span(size, result)
        yield (
            f"{opening} the principal {'pays the agents' if low > 0 else 'collects'} {figure(size.mean)} in all, per "
            f"episode.{span and f' The true mean is {span}.'}"
        )
    else:
        span = _span(paid, result)
        yield (
            f"{opening} the principal's net payment to the agents cannot be told from zero. It averaged "
            f"{figure(paid.mean)} in all, per episode, and the true mean {f'is {span}' if span else 'has no bounds'}."
        )


def _span(item: Gain | Estimate, result: AuditResult) -> str:
    """It is empty if there are no bounds."""
    if item.low is None or item.high is None:
        return ""
    return f"between {figure(item.low)} and {figure(item.high)}, {confidence(result)}"


def _training(result: AuditResult, evidence: Evidence, methods: list[str]) -> Iterator[str]:
    if methods and len(evidence.field.problems) > 1:
        is_everywhere = result.verdict == "none-found"
        is_elsewhere = any(item.name.startswith(f"{methods[0]}-") for item in result.deviations)
        if is_everywhere:
            yield "The searches trained in every seat that may differ and has room to gain."
        elif not is_elsewhere:
            yield f"The searches trained only as {names(evidence.field.trained)}. Another seat may have a better cheat."


def _seats(result: AuditResult, evidence: Evidence) -> Iterator[str]:
    field, game = evidence.field, evidence.search.problem.game
    listed, tried = field.problems, {frozenset(item.agents) for item in result.deviations}
    kind = "seat" if result.coalition == 1 else "coalition"
    if result.seats:
        yield f"Only {names(result.seats)} could deviate. The verdict says nothing of the other seats."
        if len(listed) == 1:
            return
    if not field.is_complete:
        yield (
            f"There are too many unlike coalitions, or ways to share out their roles, to try. Only {len(tried):,} "
            "coalitions were; name others with --agent."
        )
    elif len(listed) > len(tried):
        is_tested = not tried < {frozenset(each.problem.agents) for each in field.candidates}
        why = "The seats seemed alike in a test" if is_tested else "The seats may differ"
        yield f"{why}, and the audit ended after trying {len(tried):,} of the {len(listed):,} {kind}s."
    elif len(listed) > 1:
        yield f"The seats are not all known to be alike, so {len(listed):,} {kind}s were tried, which stand for all."
    elif game.settings.n_agents > result.coalition:
        yield f"The game and the mechanism treat all seats alike, so one {kind} stands for every other."


def _barely_played(result: AuditResult) -> Iterator[str]:
    if (count := len(result.barely_played())) and result.method != "none":
        yield f"{count:,} of the {len(result.deviations):,} deviations were played too little to have a useful bound."


def _bounds(result: AuditResult, game: Game) -> Iterator[str]:
    if result.method == "none":
        yield (
            "Sampling cannot bound these figures, and the means may be far off. Set penalty_cap, or have the mechanism "
            "declare a finite payment_range or finite_variance."
        )
    elif result.method == "asymptotic":
        yield (
            "Payments have no bound, only a declared finite variance, so the bounds hold only asymptotically. "
            f"Each needs {MIN_ASYMPTOTIC:,} episodes, and allows for no outcome too rare to have come up in them."
        )
    else:
        payments = f" and {result.assumed_rounds:,} penalties" * (game.payment_range != (0, 0))
        yield (
            "The chance of a wrong verdict is at most 5%. The bounds allow for the worst episode that the rules "
            f"permit, with a regret of {figure(round(result.assumed_regret, 9))}{payments}."
        )
