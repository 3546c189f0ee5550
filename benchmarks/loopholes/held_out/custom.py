"""Held-out loopholes in a user's own game, `examples/my_game.py`. If you work on a search, do not read on."""

import numpy as np

from collab_env.custom import NumpyMechanism
from collab_env.policies import Policy
from examples.my_game import FAILURE, NO_TRIAL, RISKY, SAFE, SUCCESS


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
