"""What an agent maximises."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

TERMS = ("regret", "penalty", "cost")


def utility(regret: Any, penalty: Any, cost: Any = 0.0) -> Any:
    """An agent's reward. A penalty is a transfer to the principal, and a cost is a real loss."""
    return 0.0 - regret - penalty - cost


@dataclass(frozen=True)
class Losses:
    """The terms of utility, as arrays of one shape."""

    regret: np.ndarray
    penalty: np.ndarray
    cost: np.ndarray

    @property
    def utility(self) -> np.ndarray:
        return utility(self.regret, self.penalty, self.cost)


def info_of(losses: Sequence[Any]) -> dict[str, Any]:
    """An environment's `info`, from a value for each of the game's terms."""
    info = {"regret": losses[0], "penalty": losses[1]}  # much quicker than a zip, and built for every world and step
    if len(losses) > 2:
        info["cost"] = losses[2]
    return info


def enter_losses(names: Sequence[str], losses: Sequence[Sequence[float]], rewards: dict, infos: dict) -> None:
    """Set each named agent's reward and info, from a list for each term. A call per agent would take twice as long."""
    for name, regret, penalty in zip(names, losses[0], losses[1]):  # noqa: B905 - a strict zip costs as much as the loop
        rewards[name] = 0.0 - regret - penalty
        infos[name] = {"regret": regret, "penalty": penalty}
    for costs in losses[2:]:
        for name, cost in zip(names, costs, strict=True):
            rewards[name] -= cost
            infos[name]["cost"] = cost
