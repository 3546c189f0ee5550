"""Drives a game's compiled loop over a batch of worlds, and serves it whenever it stops for Python."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from collab_env.core import actions
from collab_env.core.block import Block, Index
from collab_env.core.compiled import control, draws
from collab_env.core.compiled.control import ASKING, DONE, FAILED, FIRST_HOOK, PAUSED, REPORT_LIMIT, SETTLING
from collab_env.core.compiled.views import View
from collab_env.core.observations import Observations, read_one
from collab_env.core.policy import LEARNER, Player, Policy, Strategy
from collab_env.core.principal import Principal
from collab_env.core.random import KeyedRandom, world_keys
from collab_env.core.seats import FunctionSeats, PolicySeats
from collab_env.errors import InputError

if TYPE_CHECKING:
    from collab_env.core.game import Game

PLAIN_INTEGERS = {int, np.int64}
NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Totals:
    """How episodes have gone so far. Every array has a leading axis of worlds."""

    regret: np.ndarray  # per agent
    penalty: np.ndarray  # per agent
    stake: np.ndarray  # per agent: the regret of pulling the worst arm every time
    rounds: np.ndarray  # the most penalties that any one agent has faced


class Engine(ABC):
    """A batch of independent worlds, each in a numbered slot. `profile` gives every agent's player."""

    public: ClassVar[View]  # what the mechanism's hooks may see
    hooks: ClassVar[tuple[str, ...]]  # their names, in the order of the plan

    def __init__(self, game: "Game", profile: Sequence[Player], n_worlds: int) -> None:
        if len(profile) != game.settings.n_agents:
            raise InputError(f"There are {game.settings.n_agents} agents, but {len(profile)} players.")
        self.game, self.n_worlds = game, n_worlds
        self.is_learner = np.array([player is LEARNER for player in profile])
        self._seat_of = np.full(len(profile), -1)
        self._seats: list[PolicySeats | FunctionSeats] = []
        roles, knobs = self._seat_players(profile)
        initial = {**game.initial_state(), "role": roles, "knobs": knobs, "status": DONE}
        self.state = Block(game.world, game.shapes, initial, n_worlds)
        self.slots = self.state.all_rows
        self.principal = Principal(game, self.state, self.public, self.hooks)
        self.memory = self.principal.memory

    def _seat_players(self, profile: Sequence[Player]) -> tuple[np.ndarray, np.ndarray]:
        honest = self.game.honest.knobs
        roles, knobs = np.full(len(profile), control.EXTERNAL), np.tile(honest, (len(profile), 1))
        groups: dict[int, list[int]] = {}
        for agent, player in enumerate(profile):
            groups.setdefault(id(player), []).append(agent)
        for agents in groups.values():
            player = profile[agents[0]]
            if isinstance(player, Strategy) and self.game.runs_compiled(player):
                knobs[agents] = player.knobs
                roles[agents] = control.SCRIPTED if player.deviates else control.HONEST
            elif player is not LEARNER:
                self._seat_of[agents] = len(self._seats)
                self._seats.append(
                    PolicySeats(player, agents, self.game.settings, self.n_worlds)
                    if isinstance(player, Policy)
                    else FunctionSeats(player)
                )
        return roles, knobs

    def reset(self, seed: int, worlds: Any, slots: np.ndarray | None = None) -> None:
        """Put the numbered worlds of a seed in the slots (by default, all). `advance` then starts them."""
        slots = self.slots if slots is None else slots
        keys, rows = world_keys(seed, worlds), self.state.index(slots)
        self.state.reset(rows)
        self.memory.reset(rows)
        for seats in self._seats:
            seats.reset(slots)
        private = KeyedRandom(keys, draws.PRIVATE).integers(2**52, self.game.settings.n_agents)
        drawn = {"key": keys, "private_seed": private, **self.game.draw_truth(KeyedRandom(keys, draws.TRUTH))}
        for name, value in drawn.items():
            self.state[name][rows] = value

    def advance(self, slots: np.ndarray | None = None, until: int = NEVER) -> None:
        """Play on until each world ends, asks a learner to act, or reaches the time `until`.

        A world that was asking goes on with the actions last submitted or delegated.
        """
        slots = self.slots if slots is None else np.ascontiguousarray(slots, np.int64)
        if slots is not self.slots and slots.size and not 0 <= slots.min() <= slots.max() < self.n_worlds:
            raise InputError(f"Slots must be from 0 to {self.n_worlds - 1}.")
        plan, resting = self._plan, DONE | PAUSED | (0 if self._seats else ASKING)
        plan[control.UNTIL] = until
        while (reasons := self._run(plan, slots)) & ~resting:
            slots = self._serve(slots, reasons & ~resting)

    def _serve(self, slots: np.ndarray, reasons: int) -> np.ndarray:
        """Do what each stopped world needs, and return those that can go on."""
        if reasons & FAILED:
            raise InputError(
                f"A compiled hook of {self.game.mechanism_name} raised the error shown above, or set an arm that does "
                "not exist, a bound that is NaN, or a penalty outside its payment_range."
            )
        status = self.state["status"][slots]
        goes_on = status & reasons != 0
        if reasons & SETTLING:
            self._settle(slots[status == SETTLING])
        for number, hook in enumerate(self.hooks):
            if reasons & FIRST_HOOK << number:
                self._run_numpy_hook(hook, slots[status == FIRST_HOOK << number])
        if reasons & ASKING:
            asked_slots, agents = self.asked(slots[status == ASKING])
            for number, seats in enumerate(self._seats):
                if (theirs := self._seat_of[agents] == number).any():
                    seats.consult(self, asked_slots[theirs], agents[theirs])
            if (learners := self.is_learner[agents]).any():
                goes_on &= ~np.isin(slots, asked_slots[learners])
        return slots[goes_on]

    @property
    def done(self) -> np.ndarray:
        return self.state["status"] == DONE

    def asked(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (slot, agent) pairs that must act, among slots that are asking."""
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
        inbox = self.state.arrays["action_report"][slot]
        if not (
            sum(map(len, everyones)) == 2 * len(arms)
            and PLAIN_INTEGERS.issuperset(map(type, arms))
            and 0 <= min(arms) <= max(arms) < self.game.settings.n_arms
            and reports.shape == inbox.shape
            and reports.dtype.char in "df"
        ):
            return False
        inbox[...] = reports
        self.state.arrays["action_arm"][slot] = arms
        return bool(np.vdot(inbox, inbox) <= REPORT_LIMIT**2)

    def delegate(self, slots: Index, agents: Index, knobs: np.ndarray, decisions: Any = 1) -> None:
        """Leave this decision, and further ones up to `decisions` in all, to scripted strategies with these knobs.

        In the linear game a closing round ends the delegation, so that the agent is asked for its report.
        """
        if not np.isfinite(knobs).all() or np.min(decisions) < 1:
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

    def collect(self, slots: Index, agents: Index) -> np.ndarray:
        """The regret and penalty (the last axis) that have accrued since they were last collected."""
        costs = self.state["costs"]
        accrued = costs[slots, agents, control.NEW_REGRET :].copy()
        costs[slots, agents, control.NEW_REGRET :] = 0
        return accrued

    def collect_one(self, slot: int, first: int, count: int) -> list[list[float]]:
        """`collect` for a run of agents in one world, as Python numbers."""
        costs = self.state.arrays["costs"][slot, first : first + count, control.NEW_REGRET :]
        accrued = costs.tolist()
        costs.fill(0.0)
        return accrued

    def totals(self) -> Totals:
        costs = self.state["costs"]
        return Totals(costs[..., control.REGRET].copy(), costs[..., control.PENALTY].copy(), *self._exposure())

    @cached_property
    def _plan(self) -> np.ndarray:
        addresses = self.principal.hook_addresses()
        return np.array([self.state.address, self.state.stride, self.memory.address, self.memory.stride, 0, *addresses])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_plan"}  # addresses do not travel

    @abstractmethod
    def _run(self, plan: np.ndarray, slots: np.ndarray) -> int:
        """Run the compiled loop, and return every reason for which a world stopped."""

    @abstractmethod
    def _run_numpy_hook(self, hook: str, slots: np.ndarray) -> None: ...

    def _settle(self, slots: np.ndarray) -> None:
        raise NotImplementedError("This game has no rounds to settle.")

    @abstractmethod
    def _exposure(self) -> tuple[np.ndarray, np.ndarray]:
        """The stake and rounds of `Totals`."""
