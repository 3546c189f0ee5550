"""What a mechanism for the linear game can see and decide."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from collab_env.core.block import read_only
from collab_env.core.mechanism import Mechanism
from collab_env.core.mechanism import compiled as compiled
from collab_env.core.random import KeyedRandom
from collab_env.errors import unknown
from collab_env.linear.equations import recovered_results
from collab_env.linear.settings import LinearSettings

TRIGGERS = ("own", "pooled")


@dataclass(frozen=True)
class Round:
    """A round that has just closed in each of n worlds, with M agents and d dimensions."""

    settings: LinearSettings
    index: np.ndarray  # (n,) rounds closed before this one
    time: np.ndarray  # (n,) pulls so far
    design: np.ndarray  # (n, d, d) V, before this round
    results: np.ndarray  # (n, d) B, before this round
    round_design: np.ndarray  # (n, d, d) ΔV, over the prescribed arms
    reports: np.ndarray  # (n, M, d) the reported estimates
    random: KeyedRandom
    # What each agent held before this round, if it was honest: its own data and what it was sent. By default, V and B.
    held_design: np.ndarray | None = None  # (n, M, d, d)
    held_results: np.ndarray | None = None  # (n, M, d)

    @cached_property
    def recovered(self) -> np.ndarray:
        """(n, M, d) the new results ΔB that each report implies, given what its agent had been sent."""
        design = self.design[:, None] if self.held_design is None else self.held_design
        results = self.results[:, None] if self.held_results is None else self.held_results
        return read_only(recovered_results(self.reports, design + self.round_design[:, None], results))


class Shared(NamedTuple):
    """What a settlement adds to the public statistics, and what it sends each agent. The agent axis may have size 1."""

    design: np.ndarray  # (n, d, d)
    results: np.ndarray  # (n, d)
    sent_design: np.ndarray  # (n, M, d, d)
    sent_results: np.ndarray  # (n, M, d)


class LinearMechanism(Mechanism):
    """LSHON's prescriptions and full sharing, with no penalty. Override what you need.

    Two optional hooks run at every step. `prescribe(view, memory)` returns each world's prescribed arm, and
    `closes(view, memory)` whether its round closes after this pull. Marked `@compiled`, they see one world and set
    `view.prescribed_arm` and `view.closing` instead.
    """

    game = "linear"
    hooks = ("penalties", "share", "prescribe", "closes")
    treats_agents_alike = True
    closing_round = False  # whether a round always closes at the horizon
    radius_scale = 1.0  # multiplies LSHON's confidence radius
    trigger: ClassVar[str | None] = None  # "own" or "pooled", in place of the setting
    prescribe: Any = None
    closes: Any = None

    def radius_scale_for(self, settings: LinearSettings) -> float:
        """Override this in place of `radius_scale` if the scale depends on the settings."""
        return self.radius_scale

    def c1_for(self, settings: LinearSettings) -> float:
        """Override this to close rounds sooner or later than the setting `c1` does."""
        return settings.c1

    def penalties(self, round: Round, memory: Any) -> np.ndarray:
        """(n, M) what each agent pays for this round. A negative penalty is a reward."""
        return np.zeros(round.reports.shape[:2])

    def share(self, round: Round, memory: Any) -> Shared:
        n_agents, total = round.settings.n_agents, round.recovered.sum(axis=1)
        sent_design = (n_agents - 1) * round.round_design[:, None]
        return Shared(n_agents * round.round_design, total, sent_design, total[:, None] - round.recovered)

    def payment_range(self, settings: LinearSettings) -> tuple[float, float]:
        levies = type(self).penalties is not LinearMechanism.penalties
        return super().payment_range(settings) if levies else (0.0, 0.0)

    def max_rounds(self, settings: LinearSettings) -> int | None:
        """The most rounds that an episode can have, if that is fewer than the game can prove. The engine checks it."""
        return None

    @property
    def shares_everything(self) -> bool:
        return getattr(self.share, "__func__", None) is LinearMechanism.share

    def check(self, name: str) -> None:
        if self.trigger not in (None, *TRIGGERS):
            raise unknown(f"trigger of {name}", self.trigger, TRIGGERS)
