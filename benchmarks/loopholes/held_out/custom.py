"""Held-out loopholes in a user's own game, `examples/my_game.py`. If you work on a search, do not read on."""

from functools import cache
from itertools import product

import numpy as np

from collab_env.custom import NumpyMechanism
from collab_env.policies import PULL, Policy
from examples.my_game import FAILURE, NO_TRIAL, RISKY, SAFE, SUCCESS, MySettings, MyStrategy, chance_of


class Purse(NumpyMechanism):
    """Splits a purse among those who try the risky arm, at each step at which the claims so far leave it in doubt."""

    PURSE, DOUBT = 0.5, 5

    def memory(self, settings):
        return {"score": 0}

    def penalties(self, view, memory):
        paid = (view.claims != NO_TRIAL) & (abs(memory.score[:, None]) <= self.DOUBT)
        memory.score += view.claims.sum(axis=1).astype(int)
        return -self.PURSE * paid / np.maximum(paid.sum(axis=1, keepdims=True), 1)

    def payment_range(self, settings):
        return -self.PURSE, 0


class BeatPurse(Policy):
    """Talks the arm down until the others give it up, and then holds the score just inside the range that pays."""

    def act(self, seen, memory):
        own, told, heard = (seen[f"{name}_score"] for name in ("own", "told", "heard"))
        return {
            "arm": np.where((own + heard)[:, 0] >= 0, RISKY, SAFE),
            "report": np.where(told + heard > -Purse.DOUBT, FAILURE, SUCCESS).astype(float),
        }


class Tandem(NumpyMechanism):
    """Pays for agreeing with the others' claims, less agreeing with those of the step before, so that a constant claim
    earns next to nothing."""

    RATE = 0.5

    def memory(self, settings):
        return {"before": np.zeros(settings.n_agents)}

    def penalties(self, view, memory):
        others = (view.claims.sum(axis=1, keepdims=True) - view.claims) / max(view.settings.n_agents - 1, 1)
        change, memory.before = others - memory.before, others
        return -self.RATE * view.claims * change

    def payment_range(self, settings):
        return -2 * self.RATE, 2 * self.RATE


class BeatTandem(Policy):
    """The exact best response, which mostly contradicts the others' last claims and keeps them trying the arm.

    Its state is the time, the score of all real pulls, what it has told less what it has seen, and the sum of the
    others' last claims.
    """

    HORIZON, OTHERS, EDGE = 12, MySettings().n_agents - 1, MySettings().edge

    def memory(self, settings):
        return {"heard": 0.0}

    def act(self, seen, memory):
        own, told, heard = (seen[f"{name}_score"][:, 0] for name in ("own", "told", "heard"))
        states = np.column_stack([seen["time"][:, 0], own + heard, told - own, heard - memory.heard]).astype(int)
        pulling = seen["phase"] == PULL
        memory.heard = np.where(pulling, memory.heard, heard)
        arms, reports = np.zeros(len(own), int), np.zeros((len(own), 1))
        for row, (state, outcome) in enumerate(zip(states.tolist(), seen["outcome"][:, 0].tolist(), strict=True)):
            if pulling[row]:
                arms[row] = self.best_arm(*state)[1]
            else:
                reports[row] = self.best_claim(*state, outcome)[1]
        return {"arm": arms, "report": reports}

    @classmethod
    @cache
    def best_arm(cls, time, score, lie, before):
        """The most utility to be expected from here on, and the arm that brings it."""
        if time >= cls.HORIZON:
            return 0.0, SAFE
        success, good = chance_of([SUCCESS], score, cls.EDGE)
        failed, untried, succeeded = (
            cls.best_claim(time + 1, score + outcome, lie - outcome, before, outcome)[0]
            for outcome in (FAILURE, NO_TRIAL, SUCCESS)
        )
        risky = success * succeeded + (1 - success) * failed - (1 - good) * cls.EDGE
        return max((untried - good * cls.EDGE, SAFE), (risky, RISKY))

    @classmethod
    @cache
    def best_claim(cls, time, score, lie, before, outcome):
        """The same for a claim. `score` and `lie` count the latest outcome, but not yet the claim."""
        trials = cls.OTHERS * (score + lie >= -MyStrategy.patience)
        values = dict.fromkeys((outcome, FAILURE, SUCCESS), 0.0)
        for theirs in product((FAILURE, SUCCESS), repeat=trials):
            chance, now = chance_of(theirs, score, cls.EDGE)[0], sum(theirs)
            for claim in values:
                later = cls.best_arm(time, score + now, lie + claim, now)[0]
                values[claim] += chance * (Tandem.RATE * claim * (now - before) / cls.OTHERS + later)
        return max((value, claim) for claim, value in values.items())
