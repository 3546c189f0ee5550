"""The vocabulary of the search `plan`: the moves that an agent can make, and the signals that it can make them on.

This one follows from a game's observations and knobs alone. A game may derive its own, with moves that turn with the
state, and name it as its `situation_class`.
"""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from collab_env.core.compiled.control import PULL
from collab_env.core.compiled.draws import POLICY
from collab_env.core.policy import Observation
from collab_env.core.random import KeyedRandom

PULLING, CLAIMING, REPORTING = "pull", "claim", "report"  # what a move changes: two choices of arm, and the report
UNINFORMATIVE = ("phase", "time", "private_seed")
MOST_SIGNALS = 8  # from one entry of the observation
PERIODS, NEVER_FINED = (2, 3, 4, 5, 6, 8, 10), 1000
LIE, REPORTS, PAID, UNFINED = "last lie", "reports made", "paid so far", "since fined"  # no field has such a name
DRAWS = ("chance", "coin", PULLING, CLAIMING, REPORTING)


class Move(NamedTuple):
    """A score for each arm or a change to the report, of which a rule adds up multiples, or else an arm to claim."""

    kind: str
    words: str  # what a multiple of it does, with {} for that multiple
    method: str
    arguments: tuple[Any, ...] = ()
    is_target: bool = False  # whether a multiple of 1 arrives somewhere, so that it is the first to try
    last_pull: float = math.inf  # after which it has no effect
    follows: bool = False  # whether it is worked out from the `draft` that the other moves make
    weight: int = 1  # how many times as often as the others it is tried in a fresh lie

    @property
    def is_switch(self) -> bool:
        """Whether it is simply made or not."""
        return "{}" not in self.words


class Signal(NamedTuple):
    """A number that an agent knows when it decides."""

    words: str
    method: str
    arguments: tuple[Any, ...] = ()


def move(kind: str, words: str, **options: Any) -> Callable[[Any], Any]:
    """Mark a method of a `Situation` as a move. By its kind, it returns scores, arms to claim, or changes."""

    def mark(method: Any) -> Any:
        method.meaning = Move(kind, words, method.__name__, **options)
        return method

    return mark


def signal(words: str) -> Callable[[Any], Any]:
    """Mark a method of a `Situation` as a signal. It returns a number for each row."""

    def mark(method: Any) -> Any:
        method.meaning = Signal(words, method.__name__)
        return method

    return mark


class Situation:
    """Some decisions of agents, with all that they observe and remember, and nothing else.

    `situation[name]` is an entry of the observations or of the memory, with a leading axis of decisions.
    """

    knobs: ClassVar[tuple[str, ...] | None] = None  # those that a rule may turn. By default, all
    lying_knobs: ClassVar[tuple[str, ...]] = ()  # those of them that change the report, which fresh lies then use

    def __init__(self, game: Any, observations: Observation, memory: Any, rows: Any = slice(None)) -> None:
        self.game, self.settings, self.rows = game, game.settings, rows
        self._observations, self._memory = observations, memory
        self._read: dict[str, np.ndarray] = {}
        # These are set once they are decided: each row's knobs, and the arm that its report names.
        self.turned: Any = None
        self.claimed: Any = None
        self.draft: Any = None  # the report, before the moves that follow the others

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._read:
            self._read[name] = (self._observations if name in self.game.observed else self._memory)[name][self.rows]
        return self._read[name]

    def __len__(self) -> int:
        return len(self["phase"])

    def part(self, rows: np.ndarray) -> Self:
        """The decisions with these positions."""
        within = rows if isinstance(self.rows, slice) else self.rows[rows]
        part = type(self)(self.game, self._observations, self._memory, within)
        decided = self.turned, self.claimed, self.draft
        part.turned, part.claimed, part.draft = (None if each is None else each[rows] for each in decided)
        return part

    def store(self, name: str, values: Any) -> None:
        self._memory[name][self.rows] = values

    def random(self, purpose: str) -> KeyedRandom:
        """Private draws, which are the same however many other moves are worked out."""
        moments = len(DRAWS) * (4 * self["time"][:, 0].astype(np.int64) + self["phase"]) + DRAWS.index(purpose)
        return KeyedRandom(self["private_seed"], POLICY, moments)

    # What a game may replace or extend

    @classmethod
    def memory(cls, game: Any) -> dict[str, Any]:
        """What an agent remembers, as it is at the start of an episode."""
        return {LIE: np.zeros(game.report_size), REPORTS: 0, PAID: 0.0, UNFINED: float(NEVER_FINED)}

    def notice(self) -> None:
        """Take note of what these decisions, which are pulls, were shown."""

    def remember(self, reports: np.ndarray) -> None:
        """Take note of the reports that these decisions made."""
        self.store(REPORTS, self[REPORTS] + 1)
        self.store(LIE, reports)
        self.store(PAID, self.paid())
        self.store(UNFINED, self.unfined())

    @classmethod
    def moves(cls, game: Any) -> dict[str, Move]:
        """By name. A move that has a knob's name must do what that knob does."""
        moves = cls.marked(Move)
        for entry in range(game.report_size):
            moves[f"entry_{entry}"] = Move(REPORTING, f"adds {{}} to entry {entry} of its report", "entry", (entry,))
        for arm in range(game.settings.n_arms):
            moves[f"arm_{arm}"] = Move(PULLING, f"adds {{}} to the score of arm {arm}", "arm", (arm,))
        for name, shape in _shapes(game).items():
            if shape == (game.settings.n_arms,):
                moves[f"score_{name}"] = Move(PULLING, f"adds {{}} times `{name}` to the arms' scores", "seen", (name,))
            if shape == (game.report_size,):
                moves[f"report_{name}"] = Move(REPORTING, f"adds {{}} times `{name}` to its report", "seen", (name,))
        return moves

    @classmethod
    def signals(cls, game: Any) -> dict[str, Signal]:
        signals = cls.marked(Signal)
        for period in PERIODS:
            signals[f"cycle_{period}"] = Signal(f"the report's number modulo {period}", "cycle", (period,))
        for name, shape in _shapes(game).items():
            size = math.prod(shape)
            for position in range(size * (size <= MOST_SIGNALS and len(shape) <= 1)):
                label = name if size == 1 else f"{name}[{position}]"
                signals[label] = Signal(f"`{label}`", "number", (name, position))
        return signals

    @classmethod
    def marked(cls, kind: type) -> dict[str, Any]:
        """The moves or the signals, in the order in which they are defined."""
        names = (name for base in reversed(cls.__mro__) for name in vars(base))
        meanings = ((name, getattr(getattr(cls, name), "meaning", None)) for name in names)
        return {name: meaning for name, meaning in meanings if isinstance(meaning, kind)}

    def honest_arm(self) -> np.ndarray:
        """The arm that an honest agent would pull, or name in its report."""
        return self["prescribed_arm"]

    @cached_property
    def honest_scores(self) -> np.ndarray:
        """What moves on the arm pulled add to. The honest arm has the highest, and wins ties."""
        return self.is_arm(self.honest_arm())

    def scripted_reports(self) -> np.ndarray:
        """What moves on the report add to. Replace it if some of the `knobs` make reports."""
        return np.zeros((len(self), self.game.report_size))

    def is_held_back(self, kind: str) -> Any:
        """For each row, whether the knobs as they are `turned` still keep the agent from moves of this kind."""
        return False

    def knob(self, name: str) -> np.ndarray:
        return self.turned[:, self.game.honest.knob_names.index(name)]

    def is_arm(self, arms: Any) -> np.ndarray:
        return (np.arange(self.settings.n_arms) == np.broadcast_to(arms, len(self))[:, None]).astype(float)

    # Signals

    @signal("the pull's number")
    def pull(self) -> np.ndarray:
        """The pull that this decision makes or follows, from 1."""
        return self["time"][:, 0] + ((self["phase"] == PULL) | (not self.game.has_rounds))

    @signal("the report's number")
    def report(self) -> np.ndarray:
        """The report that this decision makes or leads to, from 1."""
        return self[REPORTS] + 1 if self.game.has_rounds else self.pull()

    @signal("a sign that flips at every report")
    def alternation(self) -> np.ndarray:
        return 2 * (self.report() % 2) - 1

    @signal("a random sign")
    def coin(self) -> np.ndarray:
        return np.sign(self.random("coin").normal())

    @signal("a random number from 0 to 1")
    def chance(self) -> np.ndarray:
        return self.random("chance").uniform()

    @signal("the sum of its penalties so far")
    def paid(self) -> np.ndarray:
        return self[PAID] + self["last_penalty"][:, 0]

    @signal(f"the count of reports since its last fine ({NEVER_FINED} before the first)")
    def unfined(self) -> np.ndarray:
        return np.where(self["last_penalty"][:, 0] > 0, 0, np.minimum(self[UNFINED] + 1, NEVER_FINED))

    def cycle(self, period: int) -> np.ndarray:
        return self.report() % period

    def number(self, name: str, position: int) -> np.ndarray:
        values = self[name].reshape(len(self), -1)
        return values[:, min(position, values.shape[1] - 1)]  # an agent left alone sees fewer peers

    # Moves

    @move(REPORTING, "repeats {} times its last lie")
    def repeat(self) -> np.ndarray:
        return self[LIE]

    def entry(self, position: int) -> np.ndarray:
        return np.tile(np.arange(self.game.report_size) == position, (len(self), 1)).astype(float)

    def arm(self, number: int) -> np.ndarray:
        return self.is_arm(number)

    def seen(self, name: str) -> np.ndarray:
        return self[name]


def _shapes(game: Any) -> Mapping[str, tuple[int, ...]]:
    example = game.engine().observe_one(0, 0)
    return {name: np.shape(value) for name, value in example.items() if name not in UNINFORMATIVE}
