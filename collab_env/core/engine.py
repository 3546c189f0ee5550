"""Drives a game's compiled loop over a batch of worlds, and serves it whenever it stops for Python."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from collab_env.core import actions
from collab_env.core.block import Block, Index, every
from collab_env.core.compiled import control, draws
from collab_env.core.compiled.control import ASKING, DONE, FAILED, FIRST_HOOK, PAUSED, REPORT_LIMIT, SETTLING
from collab_env.core.observations import Observations, read_one
from collab_env.core.policy import LEARNER, Player
from collab_env.core.principal import Principal
from collab_env.core.random import KeyedRandom, world_keys
from collab_env.core.seats import Seating
from collab_env.core.state import own_fields, world_view
from collab_env.core.utility import Losses
from collab_env.errors import InputError

if TYPE_CHECKING:
    from collab_env.core.game import Game

PLAIN_INTEGERS = {int, np.int64}
NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Totals(Losses):
    """How episodes have gone so far, by world and agent."""

    rounds: np.ndarray  # by world: the most penalties that any one agent has faced


class Engine(ABC):
    """A batch of independent worlds, each in a numbered slot. `profile` gives every agent's player."""

    hooks: ClassVar[tuple[str, ...]] = ()  # the mechanism's hooks that the loop calls, in the order of the plan

    def __init__(self, game: "Game", profile: Sequence[Player], n_worlds: int) -> None:
        if len(profile) != game.settings.n_agents:
            raise InputError(f"There are {game.settings.n_agents} agents, but {len(profile)} players.")
        self.game, self.n_worlds = game, n_worlds
        self.is_learner = np.array([player is LEARNER for player in profile])
        self._seating = Seating(game, profile, n_worlds)
        initial = {**game.initial_state(), **self._seating.fields(), "identity": range(len(profile)), "status": DONE}
        self.state = Block(world_view(game.state_class), game.shapes, initial, n_worlds)
        self.slots = self.state.all_rows
        self.principal = Principal(game, self.state, self.hooks)
        self.memory = self.principal.memory
        self._uncollected = slice(control.UNCOLLECTED, control.UNCOLLECTED + len(game.terms))

    def reset(self, seed: int, worlds: Any, slots: np.ndarray | None = None, order: Any = None) -> None:
        """Put the numbered worlds of a seed in the slots (by default, all). `advance` then starts them.

        With `order`, (M,) or one row for each world, seat a gets the features and the luck of agent `order[a]`. The
        players keep their seats. A game that treats its seats alike then gives the same totals, in that order.
        """
        slots = self.slots if slots is None else slots
        keys, rows = world_keys(seed, worlds), self.state.index(slots)
        self.state.reset(rows)
        self.memory.reset(rows)
        private = KeyedRandom(keys, draws.PRIVATE).integers(2**52, self.game.settings.n_agents)
        drawn = {"key": keys, "private_seed": private, **self._seating.reset(slots, keys)}
        for name, value in {**drawn, **self.game.draw_truth(KeyedRandom(keys, draws.TRUTH))}.items():
            self.state[name][rows] = value
        if order is not None:
            self._reorder(slots, order)

    def _reorder(self, slots: np.ndarray, order: Any) -> None:
        self.principal.is_reordered = True
        by_agent = [name for name, item in own_fields(self.game.state_class).items() if item.axes[:1] == ("M",)]
        for name in ("identity", "private_seed", *by_agent):
            self.state[name][slots] = self.state[name][slots[:, None], order]

    def advance(self, slots: np.ndarray | None = None, until: int = NEVER) -> None:
        """Play on until each world ends, asks a learner to act, or reaches the time `until`.

        A world that was asking goes on with the actions last submitted or delegated.
        """
        if slots is None or slots is self.slots:
            slots = self.slots
        elif not every((slots := np.ascontiguousarray(slots, np.int64)).view(np.uint64) < self.n_worlds):
            raise InputError(f"Slots must be from 0 to {self.n_worlds - 1}.")
        plan, resting = self._plan, DONE | PAUSED | (0 if self._seating.consulted else ASKING)
        plan[control.UNTIL] = until
        while (reasons := self._run(plan, slots)) & ~resting:
            slots = self._serve(slots, reasons, reasons & ~resting)

    def _serve(self, slots: np.ndarray, reasons: int, needs: int) -> np.ndarray:
        """Do what each stopped world needs, and return those that can go on."""
        if needs & FAILED:
            raise InputError(
                f"A compiled hook of {self.game.mechanism_name} raised the error shown above, or set an arm that does "
                "not exist, a bound that is NaN, or a penalty outside its payment_range."
            )
        status = self.state["status"][slots] if reasons.bit_count() > 1 else None

        def stopped_for(some: int) -> np.ndarray:
            return slots if status is None or some == reasons else slots[status & some != 0]

        if needs & SETTLING:
            self._settle(stopped_for(SETTLING))
        for number, hook in enumerate(self.hooks):
            if needs & FIRST_HOOK << number:
                self._run_numpy_hook(hook, stopped_for(FIRST_HOOK << number))
        going_on = stopped_for(needs)
        if needs & ASKING:
            asked_slots, agents = self.asked(stopped_for(ASKING))
            self._seating.consult(self, asked_slots, agents)
            if np.count_nonzero(learners := self.is_learner[agents]):
                return going_on[~np.isin(going_on, asked_slots[learners])]
        return going_on

    @property
    def done(self) -> np.ndarray:
        return self.state["status"] == DONE

    def asked(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (slot, agent) pairs that must act, among slots that are asking."""
        if len(outside := self._seating.outside) == 1:
            return slots, np.full(len(slots), min(outside))
        rows, state = self.state.index(slots), self.state
        positions, agents = np.nonzero((state["role"][rows] == control.EXTERNAL) & (state["delegated"][rows] == 0))
        return slots[positions], agents

    def acting(self, slot: int) -> Sequence[int]:
        """The agents who have a decision to make in one world, whoever makes it for them."""
        return range(len(self.is_learner))

    @property
    def everyone(self) -> Index:
        """The quickest index of all agents that this game's observations accept."""
        return slice(None)

    def observe(self, slots: np.ndarray, agents: np.ndarray) -> Observations:
        return Observations(self.game.observed, self.state.arrays, slots, agents)

    def observe_one(self, slot: int, agent: int) -> dict[str, Any]:
        state = self.state.arrays
        return {name: read_one(entry, state, slot, agent) for name, entry in self.game.observed.items()}

    def submit(self, slots: np.ndarray, agents: np.ndarray, action: Any, who: str = "the learner") -> None:
        """Record the actions of (slot, agent) pairs: arms and reports with a leading axis."""
        arms, reports = actions.split_action(action, who)
        arms = actions.checked_arms(arms, slots.shape, self.game.settings.n_arms, who)
        if reports is not None:
            reports = actions.checked_reports(reports, (len(slots), self.game.report_size), who)
        self.state["action_arm"][slots, agents] = arms
        self.state["action_report"][slots, agents] = 0 if reports is None else reports

    def submit_one(self, slot: int, agent: int, action: Any, who: str) -> None:
        arm, report = actions.split_action(action, who)
        state, n_arms, shape = self.state.arrays, self.game.settings.n_arms, (self.game.report_size,)
        # The full checks are several NumPy calls, so the usual, valid forms are recognised first.
        if not (type(arm) in PLAIN_INTEGERS and 0 <= arm < n_arms):
            arm = actions.checked_arms(arm, (), n_arms, who)
        if report is None:
            report = 0
        elif not (
            type(report) is np.ndarray
            and report.shape == shape
            and report.dtype.kind == "f"
            and report.dot(report) <= REPORT_LIMIT**2
        ):
            report = actions.checked_reports(report, shape, who)
        state["action_arm"][slot, agent] = arm
        state["action_report"][slot, agent] = report

    def submit_if_plain(self, slot: int, everyones: Sequence[Any]) -> bool:
        """Record all agents' actions at once if they are valid and in the usual form. If not, use `submit_one`."""
        try:
            arms = [action["arm"] for action in everyones]
            reports = np.array([action["report"] for action in everyones])
        except (LookupError, TypeError, ValueError):
            return False
        valid_arms, shape = self._plain
        if not (
            sum(map(len, everyones)) == 2 * len(arms)
            and PLAIN_INTEGERS.issuperset(map(type, arms))
            and valid_arms.issuperset(arms)
            and reports.shape == shape
            and reports.dtype.char in "df"
            and np.vdot(reports, reports) < REPORT_LIMIT**2
        ):
            return False
        state = self.state.arrays
        state["action_report"][slot], state["action_arm"][slot] = reports, arms
        return True

    @cached_property
    def _plain(self) -> tuple[frozenset[int], tuple[int, ...]]:
        """The arms that there are, and the shape of a world's reports."""
        return frozenset(range(self.game.settings.n_arms)), self.state["action_report"].shape[1:]

    def delegate(self, slots: Index, agents: Index, knobs: np.ndarray, decisions: Any = 1) -> None:
        """Leave this decision, and further ones up to `decisions` in all, to scripted strategies with these knobs.

        In a game with rounds, a closing round ends the delegation, so that the agent is asked for its report.
        """
        if not (every(np.isfinite(knobs)) and every(np.greater_equal(decisions, 1))):
            raise InputError("Delegated knobs must be finite, and must hold for at least one decision.")
        self.state["knobs"][slots, agents] = knobs
        self.state["delegated"][slots, agents] = decisions

    def assign(self, slots: Index, agents: Index, knobs: np.ndarray) -> None:
        """Give seats a scripted strategy for this episode, so that worlds can differ. Call it right after `reset`."""
        self.state["knobs"][slots, agents] = knobs
        self.state["role"][slots, agents] = control.SCRIPTED

    def share_draws(self) -> None:  # noqa: B027
        """Let neighbouring slots that hold one world draw it once, where the game gains by it. Call it after `reset`.

        Totals are unchanged, but the slots can no longer be observed.
        """

    def charge(self, rows: Index, term: int, amounts: np.ndarray) -> None:
        """Add (worlds, agents) amounts to one term of the losses."""
        self.state["losses"][rows, :, term :: control.UNCOLLECTED] += amounts[..., None]

    def collect(self, slots: Index, agents: Index) -> np.ndarray:
        """The game's terms of utility (the last axis) that have accrued since they were last collected."""
        losses = self.state["losses"]
        accrued = losses[slots, agents, self._uncollected].copy()
        losses[slots, agents, self._uncollected] = 0
        return accrued

    def collect_one(self, slot: int, first: int, count: int) -> list[list[float]]:
        """`collect` for a run of agents in one world, as a list of Python numbers for each term."""
        losses = self.state.arrays["losses"][slot, first : first + count, self._uncollected]
        accrued = losses.T.tolist()
        losses.fill(0.0)
        return accrued

    def totals(self) -> Totals:
        regret, penalty, cost = (self.state["losses"][..., term].copy() for term in range(control.UNCOLLECTED))
        return Totals(regret, penalty, cost, self._rounds())

    @cached_property
    def _plan(self) -> np.ndarray:
        addresses = self.principal.hook_addresses()
        return np.array([self.state.address, self.state.stride, self.memory.address, self.memory.stride, 0, *addresses])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_plan"}  # addresses do not travel

    @abstractmethod
    def _run(self, plan: np.ndarray, slots: np.ndarray) -> int:
        """Run the compiled loop, and return every reason for which a world stopped."""

    def _run_numpy_hook(self, hook: str, slots: np.ndarray) -> None:
        raise NotImplementedError("This game has no hooks in its loop.")

    def _settle(self, slots: np.ndarray) -> None:
        raise NotImplementedError("This game has no rounds to settle.")

    @abstractmethod
    def _rounds(self) -> np.ndarray:
        """The `rounds` of `Totals`."""
