"""From the evidence to the records of a result."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from collab_env.core.problem import DEVIATORS, OTHERS
from collab_env.execution.budget import rounded_up
from collab_env.reports.parts import Trace
from collab_env.stats.bounds import samples_to_separate
from collab_env.stats.estimate import finite
from collab_env.studies.audit.evidence import Evidence
from collab_env.studies.audit.pairs import COST, PENALTY, REGRET, SQUARE, UTILITY, Candidate, Pairs
from collab_env.studies.audit.records import Deviation
from collab_env.studies.traces import trace, traced_worlds


def verdict_of(evidence: Evidence, untrained: int = 0) -> Any:
    """`untrained` counts the seats in which the searches should have trained, and did not."""
    field = evidence.field
    if any(map(evidence.pays, evidence.played)):
        return "harmful" if evidence.search.problem.objective == "harm" else "profitable"
    is_clear = field.is_complete and all(map(evidence.is_cleared, field.candidates + field.reserves))
    return "none-found" if is_clear and not untrained else "inconclusive"


def episodes_to_settle(evidence: Evidence, leader: Candidate) -> int | None:
    """About what `episodes` must be, if the means stay as they are: to prove the leader, or to clear the hardest."""
    if evidence.method == "none":
        return None
    moments = evidence.moments(leader)
    if moments.mean > 0:
        alpha = evidence.alpha_without_proofs
        needed = float(evidence.excess_support(leader).samples_to_exceed(0, moments.mean, moments.variance, alpha))
    else:
        reach = leader.support.high if evidence.method == "betting" else None
        needed = float(samples_to_separate(-moments.mean, moments.variance, reach, evidence.alpha_upper(math.inf)))
    return int(rounded_up(max(needed, 1.5 * moments.worlds))) if needed < 1e15 else None


def record_of(candidate: Candidate, evidence: Evidence, tolerance: float) -> Deviation:
    """Its means are over all the worlds that it played before the verdict, and its bounds rest on the fresh ones."""
    played = [pairs.differences[candidate] for pairs in evidence.stretches(candidate) if pairs.count(candidate)]
    count, proof = sum(map(len, played)), evidence.proofs.get(candidate)
    own, others = (np.sum([each.sums for each in played], axis=0) / count + 0.0)[[DEVIATORS, OTHERS]]
    members = [batch for each in played for batch in each.members]

    def standard_error(means: np.ndarray) -> float | None:
        return math.sqrt(max(means[SQUARE] - means[UTILITY] ** 2, 0) / (count - 1)) if count > 1 else None

    victim, loss = _most_harmed(candidate, evidence, sum(each.cell_losses for each in played) / count)
    return Deviation(
        name=candidate.name,
        agent=candidate.problem.agents[0],
        agents=list(candidate.problem.agents),
        episodes=count,
        unpaired_episodes=proof.unpaired * len(proof) if proof else 0,
        gain=own[UTILITY],
        se=standard_error(own),
        low=finite(evidence.low(candidate) + tolerance),
        high=finite(evidence.high(candidate) + tolerance),
        regret_saved=0.0 - own[REGRET],
        extra_penalty=own[PENALTY],
        extra_cost=own[COST],
        harm_to_others=0.0 - others[UTILITY],
        others_regret=others[REGRET],
        others_penalty=others[PENALTY],
        others_cost=others[COST],
        most_harmed=victim,
        most_harm=loss,
        harm_se=standard_error(others),
        member_gains=np.concatenate(members).mean(axis=0).tolist() if members else [],
    )


def _most_harmed(candidate: Candidate, evidence: Evidence, losses: Any) -> tuple[int | None, float | None]:
    """The other agent who lost most, and how much, unless they all lost the same. Seats that are alike are pooled."""
    search, others = evidence.search, set(candidate.problem.others)
    classes = list(filter(None, ([agent for agent in seats if agent in others] for seats in evidence.field.alike)))
    means = np.array([sum(losses[search.cell_of[agent]] for agent in seats) / len(seats) for seats in classes])
    if len(classes) < 2 or np.allclose(means, means[0]):
        return None, None
    return classes[means.argmax()][0], float(means.max()) + 0.0


def traces_of(pairs: Pairs, leader: Candidate) -> list[Trace]:
    problem = leader.problem
    request = replace(pairs.request(leader.profile, 0, pairs.count(leader)), groups=[problem.scored])
    request = replace(request, worlds=traced_worlds(request))
    traces = pairs.runner.map(trace, [replace(request, profile=problem.profile), request])
    names = ["without deviating", leader.name]
    if problem.objective == "harm":
        names = ["others, without the deviation", f"others, under {leader.name}"]
    return [item.model_copy(update={"name": name}) for name, (item,) in zip(names, traces, strict=True)]
