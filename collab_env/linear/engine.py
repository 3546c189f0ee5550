"""The linear game's engine: the compiled loop, and settlement in NumPy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from collab_env.core import actions
from collab_env.core.block import read_only
from collab_env.core.compiled.control import EXTERNAL, NEW_PENALTY, PENALTY
from collab_env.core.engine import Engine
from collab_env.errors import InputError
from collab_env.linear.mechanisms.protocol import LinearMechanism, Round
from collab_env.linear.observations import dense_arms
from collab_env.linear.rules.abreast import play_abreast
from collab_env.linear.rules.play import play_worlds
from collab_env.linear.rules.views import OFFER, PUBLIC


class LinearEngine(Engine):
    public = PUBLIC
    hooks = ("prescribe", "closes")
    game: Any
    on_round: Callable[[np.ndarray, Round, np.ndarray], None] | None = None  # is shown (slots, round, penalties)
    _is_abreast = False

    def reset(self, seed: int, worlds: Any, slots: np.ndarray | None = None) -> None:
        if self._is_abreast:  # a slot that is reset can no longer lend its arms
            self.state.borrow(OFFER, self.slots)
            self.state["offered_at"][:], self._is_abreast = -1, False
        super().reset(seed, worlds, slots)

    def share_draws(self) -> None:
        keys = self.state["key"]
        is_first = np.append(True, keys[1:] != keys[:-1])
        is_compiled = not self.game.steps_in_python and (self.state["role"] != EXTERNAL).all()
        if self.game.shared_cost and is_compiled and not is_first.all():
            self.state.borrow(OFFER, np.maximum.accumulate(self.slots * is_first))
            self._is_abreast = True

    def _run(self, plan: np.ndarray, slots: np.ndarray) -> int:
        return (play_abreast if self._is_abreast else play_worlds)(plan, slots, self.game.users)

    def _run_numpy_hook(self, hook: str, slots: np.ndarray) -> None:
        result = self.principal.call_hook(hook, slots, arms=lambda: dense_arms(self.state.arrays, slots))
        if hook == "prescribe":
            who = f"{self.game.mechanism_name}.prescribe"
            self.state["prescribed_arm"][slots] = actions.checked_arms(
                result, slots.shape, self.game.settings.n_arms, who
            )
        else:
            self.state["closing"][slots] = self.principal.checked(result, slots.shape, hook) != 0

    def _settle(self, slots: np.ndarray) -> None:
        state, mechanism, rows = self.state, self.game.mechanism, self.state.index(slots)
        names = ("round", "time", "design", "results", "round_design", "reports")
        index, time, design, results, round_design, reports = (read_only(state[name][slots]) for name in names)
        random = self.principal.random(slots)
        round = Round(self.game.settings, index, time, design, results, round_design, reports, random)
        levied = self.principal.call(mechanism.penalties, round, slots)
        penalties = self.principal.levied(levied, reports.shape[:2], "penalties")
        shared = self.principal.call(mechanism.share, round, slots)
        if type(mechanism).share is not LinearMechanism.share:
            self._check_shared(shared, round)
        for name, gain in zip(("design", "results", "received_design", "received_results"), shared, strict=True):
            state[name][rows] += gain
        state["last_penalty"][rows] = penalties
        state["costs"][rows, :, PENALTY :: NEW_PENALTY - PENALTY] += penalties[..., None]
        state["round"][rows] += 1
        if self.on_round:
            self.on_round(slots, round, penalties)

    def _check_shared(self, shared: Any, round: Round) -> None:
        n_worlds, n_agents, dim = round.reports.shape
        if not isinstance(shared, tuple) or len(shared) != 4:
            raise InputError(f"{self.game.mechanism_name}.share must return a `Shared`.")
        for part, shape in zip(shared[:2], [(dim, dim), (dim,)], strict=True):
            self.principal.checked(part, (n_worlds, *shape), "share")
        for part, shape in zip(shared[2:], [(dim, dim), (dim,)], strict=True):
            self.principal.checked(part, (n_worlds, 1 if np.shape(part)[1:2] == (1,) else n_agents, *shape), "share")

    def _exposure(self) -> tuple[np.ndarray, np.ndarray]:
        stake = np.repeat(self.state["stake"][:, None], self.game.settings.n_agents, axis=1)
        return stake, self.state["round"].copy()
