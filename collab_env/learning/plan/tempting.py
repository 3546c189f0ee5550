"""Cheats that need several parts at once. Breeding misses them, since a mechanism that deters fines each part alone."""

import math

import numpy as np

from collab_env.learning.plan.proposals import Proposer
from collab_env.learning.plan.racing import Entrant, Standings
from collab_env.learning.plan.rules import Term
from collab_env.learning.plan.track import Track

DETERRED = 0.5  # a gain under this share of what could be had if there were no penalties
COVERS = 2  # the best ways to hide a cheat, which are tried with every way of pulling


def temptation(
    track: Track, proposer: Proposer, plain: list[Entrant], gains: np.ndarray, seconds: float
) -> Standings | None:
    """The way of pulling that would pay best with no penalties, if these gains may be far below its own."""
    if track.problem.objective != "gain" or not any(track.problem.game.payment_range):
        return None
    tempted = Standings(track, proposer, is_pardoned=True)
    tempted.race([Entrant(proposer.prompt(proposer.split(entrant.rule)[0])) for entrant in plain], seconds, 1)
    sure_gain = gains.mean() - 2 * gains.std() / math.sqrt(len(gains))
    return tempted if max(sure_gain, 0) < DETERRED * tempted.gains.mean() else None


def smuggled(tempted: Standings, proposer: Proposer, plain: list[Entrant], seconds: float) -> list[Entrant]:
    """Find the reports that hide the tempting pulls best, and then the pulls that those reports hide best."""

    def best_of(entrants: list[Entrant], share: float) -> list[Entrant]:
        # Caution would favour the rules that differ least from the leader, and these races are for the others.
        standings = Standings(tempted.track, proposer, caution=0)
        standings.race(entrants, share * seconds, COVERS + 1)
        return [leader for leader in standings.leaders if leader.rule][:COVERS]

    cheat = tempted.best
    covers = [Entrant(cheat, frozenset(["truth"]))]
    covers += [Entrant((*cheat, Term(place)), frozenset([place])) for place in proposer.targets]
    hidden = [(proposer.split(each.rule)[1], each.line) for each in best_of(covers, 0.15)]
    # The openings race apart, as their gains are noisy beside those of many scripts that hardly deviate.
    races = ([proposer.split(entrant.rule)[0] for entrant in plain], 0.25), (proposer.with_openings(cheat), 0.6)
    return [
        winner
        for ways, share in races
        for winner in best_of([Entrant(way + cover, line) for cover, line in hidden for way in ways], share)
    ]
