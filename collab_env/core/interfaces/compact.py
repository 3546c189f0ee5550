"""The compact interface: a few features in, and a few knobs out that hold for a stretch of pulls."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from collab_env.core.interfaces.base import Flat
from collab_env.core.policy import Action, Observation

FOREVER = 1 << 40  # where agents take turns, one may act more than `horizon` times


class Compact(Flat):
    """Its sizes do not depend on the game's. The engine plays each stretch in compiled code."""

    knobs: Mapping[str, str]  # each entry of an action, and the moments at which it matters

    @property
    def observation_size(self) -> int:
        return len(self.features)

    @property
    def action_size(self) -> int:
        return len(self.knobs)

    @property
    def row_bytes(self) -> int:
        return 1024 + 48 * (self.game.report_size**2 + self.game.settings.n_arms)

    @cached_property
    def starts(self) -> np.ndarray:
        """The pulls at which stretches start. Early ones are short, since that is when most is learned."""
        horizon, count = self.game.settings.horizon, self.options.stretches
        if count is None:
            return np.arange(horizon)
        return np.unique((np.geomspace(4, horizon + 4, count + 1)[:-1] - 4).round().astype(np.int64))

    def stretch(self, pulls: np.ndarray) -> np.ndarray:
        """How many pulls remain of the stretch, for agents that have made so many."""
        if self.options.stretches is None:
            return np.ones(len(pulls), np.int64)
        ends = np.append(self.starts, FOREVER)
        return ends[np.searchsorted(ends, pulls, side="right")] - pulls.astype(np.int64)

    def act(self, observations: Observation, actions: np.ndarray) -> Action:
        return {"knobs": self.knobs_of(actions), "decisions": self.holds_for(observations)}

    def knobs_of(self, actions: np.ndarray) -> np.ndarray:
        """A row of the scripted strategy's knobs for each action."""
        honest = self.game.honest
        knobs = honest.knobs[None].repeat(len(actions), axis=0)
        for name, values in self.strategy(dict(zip(self.knobs, actions.T, strict=True))).items():
            knobs[:, honest.knob_names.index(name)] = values
        return knobs

    @abstractmethod
    def strategy(self, action: Mapping[str, np.ndarray]) -> dict[str, Any]:
        """The scripted strategy's parameters that actions stand for."""

    @abstractmethod
    def holds_for(self, observations: Observation) -> np.ndarray:
        """For how many of the agent's decisions."""

    def option(self, knob: str, values: np.ndarray, low: str, high: str, edge: float = 1 / 3) -> np.ndarray:
        """A knob with named choices: `low` under −edge, `high` over it, and the honest choice between."""
        names = self.game.honest.__dataclass_fields__[knob].metadata["options"]  # the honest one is first
        return (values < -edge) * names.index(low) + (values > edge) * names.index(high)


def bonus_of(values: np.ndarray) -> np.ndarray:
    """From greedy at −1 through honest at 0 to four times the bonus, with the finest steps near greedy."""
    return (1 + values) ** 2
