"""An audit's finding, in a few sentences."""

import math
from typing import TYPE_CHECKING

from collab_env.studies.audit.records import Deviation, Gain, Split
from collab_env.studies.audit.wording import figure, interval, listing, names

if TYPE_CHECKING:
    from collab_env.studies.audit.result import AuditResult

PARTS = {"learning": "better learning", "free_riding": "free-riding", "lying": "lying"}
MOST_MEMBERS = 4  # of a larger coalition, only the two who fare best and worst are named


def headline(result: "AuditResult") -> str:
    where, baseline = f"on {result.setup.scenario} under {result.setup.mechanism}", "an honest regret"
    if (policies := result.request.get("policies")) not in (None, "honest"):
        where += f" with {policies if isinstance(policies, str) else 'the given policies'} in place of honest play"
        baseline = "that profile's regret"
    tolerance, count = f"the tolerance of {figure(result.tolerance)}", len({item.name for item in result.deviations})
    if result.proven:
        opening = f"{result.verdict.capitalize()}: {where}, {_leading(result)}"
        sentences = [
            f"{opening}, against {baseline} of {figure(result.honest.regret)}.",
            _members(result),
            _why(result),
            _victim(result, [result.best]),
        ]
    elif result.has_no_room:
        opening = f"None found{', and certified' * result.certified}: {where}"
        sentences = [
            f"{opening}, {ceiling_in_words(result)}, {confidence(result)}.",
            "The profile is that near an equilibrium." * result.certified,
        ]
    elif result.verdict == "none-found":
        subject = "the one deviation tried" if count == 1 else f"none of the {count} deviations tried"
        is_harm, top = result.objective == "harm", max(result.deviations, key=lambda item: item.high or 0)
        verb = ("cost" if is_harm else "gain") + "s" * (count > 1)
        sentences = [
            f"None found: {where}, {subject}{_by(result)}{' does not' * (count == 1)} {verb}"
            f"{' the other agents' * is_harm} more than {tolerance}"
            f"{' on average' * (is_harm or result.coalition > 1)}, {confidence(result)}.",
            f"The highest upper bound is {figure(top.high)}, for {_who(result, top)} playing {top.name}."
            if top.high is not None
            else "",
            _victim(result, result.deviations),
            "A deviation that was not tried may still pay.",
        ]
    elif result.untrained:
        kind = "seat" if result.coalition == 1 else "coalition"
        sentences = [
            f"Inconclusive: {where}, no deviation tried was shown to pass {tolerance}, but the budget did not let the "
            f"searches train in {result.untrained:,} {kind}{'s' * (result.untrained > 1)} that may differ.",
            "Raise it, choose a seat with --agent, or try only the library with --search scripted.",
        ]
    else:
        margin = result.lead.gain - result.tolerance
        side = "above" if margin > 0 else "below" if margin < 0 else "equal to"
        sentences = [
            f"Inconclusive: {where}, {_leading(result, with_interval=False)}, in the episodes played. That is {side} "
            f"{tolerance}, but the bounds do not settle the question.",
            _members(result),
            _victim(result, [result.best]),
            _advice(result),
        ]
    return " ".join(filter(None, sentences))


def ceiling_in_words(result: "AuditResult") -> str:
    gains = "raises its members' mean utility by" if result.coalition > 1 else "gains"
    by = _by(result) or f" by {result.coalition} agents" * (result.coalition > 1)
    return f"no deviation at all{by}, tried or not, {gains} more than {figure(result.ceiling or 0)}"


def _by(result: "AuditResult") -> str:
    return f" by {names(result.seats)}" if result.seats else ""


def _who(result: "AuditResult", item: Deviation) -> str:
    return names(item.agents or list(range(result.coalition)))


def _victim(result: "AuditResult", items: list[Deviation]) -> str:
    """A mean over the others can hide one who loses much."""
    item = max(items, key=lambda item: item.most_harm or 0)
    if result.objective != "harm" or item.most_harm is None or item.most_harm <= 0:
        return ""
    cause = "" if result.proven else f", when {item.name} was played by {_who(result, item)}"
    return (
        f"In the episodes behind the verdict, agent_{item.most_harmed} lost most, "
        f"{figure(item.most_harm)} per episode{cause}."
    )


def confidence(result: "AuditResult") -> str:
    return f"with {'asymptotic ' * (result.method == 'asymptotic')}95% confidence"


def _leading(result: "AuditResult", with_interval: bool = True) -> str:
    item, lead = (result.proven or [result.best])[0], result.lead
    agents, size = item.agents or list(range(result.coalition)), figure(abs(lead.gain))
    bounds = interval(lead if lead.gain >= 0 else _negated(lead)) if with_interval else ""
    if with_interval and item.low is not None and (lead.low is None or lead.low < result.tolerance):
        size, bounds = figure(lead.gain), f" (at least {figure(item.low)})"  # the proof took most of the budget
    bounds = bounds and f"{bounds[:-1]}, {confidence(result)})"
    is_gain = lead.gain >= 0
    if with_interval and item.low is not None and lead.gain < item.low:  # a rough estimate yields to the proof
        is_gain, size, bounds = item.low >= 0, f"at least {figure(item.low)}", f" ({confidence(result)})"
    plural = "s" * (len(agents) == 1)
    if result.objective == "harm":
        does = f"{'cost' if is_gain else 'save'}{plural} the other agents {size} on average{bounds}"
    else:
        does = f"{'gain' if is_gain else 'lose'}{plural} {size}{' on average' * (not plural)}{bounds}"
    return f"{names(agents)} {does} by playing {item.name}"


def _members(result: "AuditResult") -> str:
    if not (result.estimate and result.estimate.members):
        return ""
    members = dict(zip(result.estimate.agents, result.estimate.members, strict=True))
    by_gain = sorted(members, key=lambda agent: -members[agent].gain)
    shown = by_gain if len(members) <= MOST_MEMBERS else [by_gain[0], by_gain[-1]]
    parts = [f"agent_{a} {'gains' if members[a].gain >= 0 else 'loses'} {figure(abs(members[a].gain))}" for a in shown]
    worst, remark = members[by_gain[-1]], ""
    if result.objective == "gain" and worst.gain < 0 < result.estimate.gain:
        remark = f", so the coalition {'needs' if (worst.high or 0) < 0 else 'seems to need'} side payments"
    return f"Of its members, {listing(parts)}{remark}."


def _why(result: "AuditResult") -> str:
    split, estimate = result.split, result.estimate
    if estimate and result.objective == "harm":
        return f"That is {listing([f'{figure(value)} in {term}' for term, value in estimate.terms.items()])}."
    if not (estimate and split):
        return ""
    change = split.gain_if_everyone.gain
    return (
        f"{_source(split, estimate.gain)} If everyone did it, regret would go from {figure(result.honest.regret)} to "
        f"{figure(split.regret_if_everyone)}, and the deviator would be {figure(abs(change))} "
        f"{'better' if change >= 0 else 'worse'} off than if nobody did."
    )


def _source(split: Split, whole: float) -> str:
    """A part is singled out only if no other's mean is in its interval, nor its mean in theirs."""
    parts = sorted(((getattr(split, key), name) for key, name in PARTS.items()), key=lambda pair: -pair[0].gain)
    (first, name), second = parts[0], parts[1][0]
    low = -math.inf if first.low is None else first.low
    high = max(math.inf if part.high is None else part.high for part, _ in parts[1:])
    if second.gain >= low or high >= first.gain:
        sizes = listing([f"{figure(part.gain)} from {name}" for part, name in parts])
        return f"No part of the gain is clearly the largest, with {sizes}."
    verb = "is" if high < low else "seems to be"
    return f"The gain {verb} mostly {name}." if first.gain > whole / 2 else f"The gain's largest part {verb} {name}."


def _advice(result: "AuditResult") -> str:
    if result.method == "none":
        return "Payments have no bound and no finite variance, so no number of episodes would settle it."
    if result.untried and result.is_cleared(result.best):
        return (
            f"The budget did not cover every seat, and left {result.untried:,} deviations untried. Raise it, or choose "
            "a seat with --agent."
        )
    if result.episodes_to_settle is None:
        return "Beside what one episode could cost, the margin is too small for any feasible run to settle."
    return f"About {result.episodes_to_settle:,} episodes of each deviation would likely settle it."


def _negated(item: Gain) -> Gain:
    return Gain(gain=-item.gain, low=item.high and -item.high, high=item.low and -item.low)
