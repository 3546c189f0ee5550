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
    cheat, standings = tempted.best, Standings(tempted.track, proposer)
    standings.leaders = [Entrant(cheat)]
    covers = [Entrant((*cheat, Term(place)), frozenset([place])) for place in proposer.targets]
    standings.race(covers, seconds / 3, COVERS)
    ways = [proposer.split(entrant.rule)[0] for entrant in plain] + proposer.with_openings(cheat)
    hidden = [Entrant(way + proposer.split(each.rule)[1], each.line) for each in standings.leaders for way in ways]
    standings.race(hidden, seconds * 2 / 3, COVERS)
    return standings.leaders
