"""What a mechanism for the federated game can see and decide."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from collab_env.core.block import read_only
from collab_env.core.mechanism import Mechanism
from collab_env.core.random import KeyedRandom
from collab_env.federated.equations import of_the_others, only
from collab_env.federated.settings import FederatedSettings


class Sent(NamedTuple):
    """What each agent adds to its V and B."""

    design: np.ndarray  # (n, M, d, d)
    results: np.ndarray  # (n, M, d)

    def to(self, chosen: np.ndarray) -> "Sent":
        """The same for the chosen agents, and nothing for the rest. `chosen` is (n, M), and may hold shares."""
        chosen = np.atleast_2d(chosen)
        return Sent(only(chosen, self.design), only(chosen, self.results))


@dataclass(frozen=True)
class Offers:
    """What the principal sees before it takes any data, in each of n worlds with M agents and d dimensions."""

    settings: FederatedSettings
    random: KeyedRandom
    index: np.ndarray  # (n,) rounds closed before this one
    time: np.ndarray  # (n,) pulls so far
    pooled_design: np.ndarray  # (n, d, d) P: the identity, plus all designs taken in earlier rounds
    pooled_results: np.ndarray  # (n, d) all results taken in earlier rounds
    reported: np.ndarray  # (n, M) whether each agent offers any data. If not, its bid and design are zero.
    bids: np.ndarray  # (n, M)
    designs: np.ndarray  # (n, M, d, d) the claimed ΔV


@dataclass(frozen=True)
class Round(Offers):
    """The offers, and the results that the principal chose to take."""

    taken: np.ndarray  # (n, M)
    results: np.ndarray  # (n, M, d) the claimed ΔB, or zeros where it was not taken

    @cached_property
    def taken_designs(self) -> np.ndarray:
        """(n, M, d, d) the claimed ΔV, or zeros where it was not taken."""
        return read_only(only(self.taken, self.designs))

    @property
    def others(self) -> Sent:
        """For each agent, the sum of the data that was taken from the rest in this round."""
        return Sent(of_the_others(self.taken_designs), of_the_others(self.results))


class FederatedMechanism(Mechanism):
    """Takes all that is reported, sends it to everyone, and pays nothing. Override what you need.

    When a round closes, `take`, `penalties` and `send` are called in that order.
    """

    game = "federated"
    hooks = ("take", "penalties", "send")
    treats_agents_alike = True

    def schedule(self, settings: FederatedSettings) -> Iterable[int]:
        """The pulls after which a round closes, in rising order, from 1 up to the horizon."""
        return [1 << power for power in range((settings.horizon - 1).bit_length())]

    def take(self, offers: Offers, memory: Any) -> np.ndarray:
        """(n, M) whose data to take. Nothing can be taken from an agent who did not report."""
        return offers.reported

    def penalties(self, round: Round, memory: Any) -> np.ndarray:
        """(n, M) what each agent pays for this round. A payment to the agent is a negative penalty."""
        return np.zeros(round.bids.shape)

    def send(self, round: Round, memory: Any) -> Sent:
        """What each agent is sent. It must leave the agent's V symmetric and positive definite."""
        return round.others

    def payment_range(self, settings: FederatedSettings) -> tuple[float, float]:
        levies = getattr(self.penalties, "__func__", None) is not FederatedMechanism.penalties
        return super().payment_range(settings) if levies else (0.0, 0.0)

    @property
    def sends_only_taken_data(self) -> bool:
        """Whether `send` is a shipped one, whose designs need no checking."""
        return getattr(self.send, "__module__", "").startswith(f"{__package__}.")
