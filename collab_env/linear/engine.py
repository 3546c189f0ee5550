"""The linear game's engine: the compiled loop, and settlement in NumPy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from collab_env.core import actions
from collab_env.core.block import read_only
from collab_env.core.compiled.control import EXTERNAL, PENALTY
from collab_env.core.engine import Engine
from collab_env.errors import InputError
from collab_env.linear.mechanisms.protocol import Round
from collab_env.linear.observations import dense_arms
from collab_env.linear.rules.lockstep import play_in_lockstep
from collab_env.linear.rules.play import play_worlds
from collab_env.linear.state import OFFER


class LinearEngine(Engine):
    hooks = ("prescribe", "closes")
    game: Any
    on_round: Callable[[np.ndarray, Round, np.ndarray], None] | None = None  # is shown (slots, round, penalties)
    _is_in_lockstep = False

    def reset(self, seed: int, worlds: Any, slots: np.ndarray | None = None, order: Any = None) -> None:
        if self._is_in_lockstep:  # a slot that is reset can no longer lend its arms
            self.state.borrow(OFFER, self.slots)
            self.state["offered_at"][:], self._is_in_lockstep = -1, False
        super().reset(seed, worlds, slots, order)

    def share_draws(self) -> None:
        keys = self.state["key"]
        is_first = np.append(True, keys[1:] != keys[:-1])
        is_compiled = not self.game.steps_in_python and (self.state["role"] != EXTERNAL).all()
        if self.game.workload.shared and is_compiled and not is_first.all():
            self.state.borrow(OFFER, np.maximum.accumulate(self.slots * is_first))
            self._is_in_lockstep = True

    def _run(self, plan: np.ndarray, slots: np.ndarray) -> int:
        return (play_in_lockstep if self._is_in_lockstep else play_worlds)(plan, slots, self.game.users)

    def _run_numpy_hook(self, hook: str, slots: np.ndarray) -> None:
        rows = self.state.index(slots)
        result = self.principal.call_hook(hook, slots, arms=lambda: read_only(dense_arms(self.state.arrays, rows)))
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
        round = Round(
            self.game.settings, index, time, design, results, round_design, reports, random, *self._held(slots)
        )
        levied = self.principal.call(mechanism.penalties, round, slots)
        penalties = self.principal.levied(levied, reports.shape[:2], "penalties")
        shared = self.principal.call(mechanism.share, round, slots)
        if not mechanism.shares_everything:
            self._check_shared(shared, round)
            state["prescribed_design"][rows] += round_design
            state["recovered_results"][rows] += round.recovered
        for name, gain in zip(("design", "results", "received_design", "received_results"), shared, strict=True):
            state[name][rows] += gain
        state["last_penalty"][rows] = penalties
        self.charge(rows, PENALTY, penalties)
        state["round"][rows] += 1
        if index.max() >= self.game.declared_rounds:
            raise InputError(
                f"The max_rounds of {self.game.mechanism_name} is {self.game.declared_rounds}, but an episode had more "
                "rounds. Declare the true number: an audit's bounds rest on it."
            )
        if self.on_round:
            self.on_round(slots, round, penalties)

    def _held(self, slots: np.ndarray) -> tuple[np.ndarray, ...]:
        """The design and results that each agent would hold if it were honest. With full sharing, V and B."""
        state, settings = self.state, self.game.settings
        if self.game.mechanism.shares_everything:
            return ()
        own_design = settings.ridge * np.eye(settings.dim) + state["prescribed_design"][slots, None]
        results = state["recovered_results"][slots] + state["received_results"][slots]
        return read_only(own_design + state["received_design"][slots]), read_only(results)

    def _check_shared(self, shared: Any, round: Round) -> None:
        n_worlds, n_agents, dim = round.reports.shape
        if not isinstance(shared, tuple) or len(shared) != 4:
            raise InputError(f"{self.game.mechanism_name}.share must return a `Shared`.")
        for part, shape in zip(shared[:2], [(dim, dim), (dim,)], strict=True):
            self.principal.checked(part, (n_worlds, *shape), "share")
        for part, shape in zip(shared[2:], [(dim, dim), (dim,)], strict=True):
            self.principal.checked(part, (n_worlds, 1 if np.shape(part)[1:2] == (1,) else n_agents, *shape), "share")

    def _rounds(self) -> np.ndarray:
        return self.state["round"].copy()
