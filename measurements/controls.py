"""Games whose true gains are known exactly, for finding out how often an audit is wrong.

`ControlGame` has one step. An agent's arm names what it plays, with 0 for honest play, and each arm has a lottery of
losses. Half the worlds add a regret of 18 for everyone, so the honest regret is 9 and the default tolerance is 0.18.
Payments run from −50 to 1,280, as five of MONPEN's do in `linear-small`.
"""

import math
from typing import NamedTuple

import numpy as np

import collab_env
from collab_env import custom
from collab_env.linear import LinearMechanism, compiled

REGRET, REBATE, FINE = 9.0, -50.0, 1280.0
TOLERANCE = 0.02 * REGRET
N_DEVIATIONS = 20


class Lottery(NamedTuple):
    """The usual loss, and some rarer ones with their chances."""

    usual: float = 0.0
    rare: tuple[float, ...] = ()
    chances: tuple[float, ...] = ()

    @classmethod
    def with_mean(cls, mean: float, chance: float, rare: float = FINE / 5) -> "Lottery":
        """Where that mean would take more than the largest rebate, the chance is lowered to fit."""
        chance = min(chance, (mean - REBATE) / (rare - REBATE)) if rare > mean else chance
        return cls((mean - chance * rare) / (1 - chance), (rare,), (chance,))

    @property
    def mean(self) -> float:
        return (1 - sum(self.chances)) * self.usual + float(np.dot(self.rare, self.chances))

    def draw(self, luck: np.ndarray) -> np.ndarray:
        return np.array([*self.rare, self.usual])[np.searchsorted(np.cumsum(self.chances), luck)]


class Control(custom.NumpyMechanism):
    """Charges each arm's lottery as a penalty. `in_last_seat` replaces the deviations' lotteries for the last agent."""

    as_regret = False

    def __init__(self, honest: Lottery, deviations: list[Lottery], in_last_seat: list[Lottery] | None = None) -> None:
        self.lotteries, self.last_lotteries = [honest, *deviations], [honest, *(in_last_seat or deviations)]
        self.n_agents = 4 if in_last_seat else 1

    def true_gain(self, arm: int, agent: int) -> float:
        lotteries = self.last_lotteries if agent == self.n_agents - 1 else self.lotteries
        return lotteries[0].mean - lotteries[arm].mean

    def losses(self, arms: np.ndarray, luck: np.ndarray) -> np.ndarray:
        """A multiple of a uniform draw, modulo 1, is all but a new one."""
        losses, draws = np.zeros(arms.shape), luck * (1 + 1009 * arms) % 1
        for seat, table in enumerate([self.lotteries] * (self.n_agents - 1) + [self.last_lotteries]):
            for arm in np.flatnonzero(np.bincount(arms[:, seat])):
                worlds = arms[:, seat] == arm
                losses[worlds, seat] = table[arm].draw(draws[worlds, seat])
        return losses

    def penalties(self, view, memory):
        return self.losses(view.arms, view.luck) * (not self.as_regret)

    def payment_range(self, settings):
        return (0, 0) if self.as_regret else (REBATE, FINE)


class AsRegret(Control):
    """The lotteries are of regret, so the worst world seen says nothing of the worst there is."""

    as_regret = True


class Unbounded(Control):
    """The same payments, declared only to have a finite variance."""

    finite_variance = True

    def payment_range(self, settings):
        return -math.inf, math.inf


class Choice(custom.NumpyStrategy):
    arm: float = custom.knob(0, 0, N_DEVIATIONS)
    lie: float = custom.knob(0, 0, 1)

    def act(self, observations):
        rows = np.zeros(len(observations["phase"]))
        return {"arm": (rows + self.arm).astype(int), "report": (rows + self.lie)[:, None]}


class ControlSettings(custom.Settings):
    n_agents: int = 1
    n_arms: int = 1 + N_DEVIATIONS
    horizon: int = 1
    penalty_cap: float | None = None


class ControlState(custom.NumpyState):
    arms: custom.Integers = custom.field("M", seen_by=custom.PRINCIPAL)
    luck: custom.Floats = custom.field("M", seen_by=custom.PRINCIPAL)
    is_hard: float = custom.field()


class ControlGame(custom.NumpyGame):
    settings_class, state_class, honest = ControlSettings, ControlState, Choice()
    deviations = {f"deviation-{arm}": Choice(arm=arm) for arm in range(1, 1 + N_DEVIATIONS)}  # noqa: RUF012

    @property
    def most_regret(self):
        return 2 * REGRET + 2 * FINE * self.mechanism.as_regret

    def start(self, state, random):
        state.luck, state.is_hard = random.uniform(self.settings.n_agents), random.uniform() < 0.5

    def pull(self, state, arms, random):
        state.arms = arms
        extra = self.mechanism.losses(arms, state.luck) if self.mechanism.as_regret else np.zeros(arms.shape)
        return 2 * REGRET * state.is_hard[:, None] + extra

    def report(self, state, reports, random):
        pass


class SplitSettings(ControlSettings):
    n_agents: int = 3
    saving: float = 4.0  # of regret, for an agent who pulls arm 1
    spoiling: float = 1.0  # of regret, for an agent all of whose peers pull it
    lie_saving: float = 2.0  # of cost, for an agent who lies


class SplitGame(ControlGame):
    """Its deviation gains `lie_saving` by lying, and `saving` by its pull, of which `spoiling` is lost if all do it."""

    settings_class, most_regret, most_cost = SplitSettings, 60.0, 10.0
    deviations = {"cheat": Choice(arm=1, lie=1)}  # noqa: RUF012
    treats_agents_alike = True

    def pull(self, state, arms, random):
        settings, peers = self.settings, (arms.sum(axis=1, keepdims=True) - arms) / (self.settings.n_agents - 1)
        return 20 + 2 * state.luck * (settings.spoiling * peers - settings.saving * arms)

    def report(self, state, reports, random):
        return 5 - 2 * state.luck * self.settings.lie_saving * reports[..., 0]


def losers(count: int, rng: np.random.Generator) -> list[Lottery]:
    return [Lottery.with_mean(rng.uniform(10, 100), 0.02) for _ in range(count)]


def hidden(lottery: Lottery, rng: np.random.Generator, others: list[Lottery] | None = None) -> list[Lottery]:
    others = list(others or losers(N_DEVIATIONS - 1, rng))
    others.insert(rng.integers(N_DEVIATIONS), lottery)
    return others


# Each control is made from the chance of its rare event, and a source of randomness.
def tie(chance, rng):
    chances = [chance] * 10 + list(np.geomspace(chance, 0.1, 10))
    return Control(Lottery(), [Lottery.with_mean(-TOLERANCE, p, FINE / (5, 1)[i % 2]) for i, p in enumerate(chances)])


def lone_tie(chance, rng):
    return Control(Lottery(), hidden(Lottery.with_mean(-TOLERANCE, chance, FINE), rng))


def trap(chance, rng):
    return Control(Lottery(), hidden(Lottery.with_mean(0.5 * min(chance * FINE, 50), chance, FINE), rng))


def reverse(chance, rng):
    honest = Lottery.with_mean(0, chance, FINE)
    return Control(honest, hidden(Lottery(0.5 * honest.usual - TOLERANCE), rng))


def _rare_win(chance: float) -> Lottery:
    """It usually loses, but gains a tenth more than the tolerance, since the largest rebate is a little less rare."""
    return Lottery.with_mean(-1.1 * TOLERANCE, min(20 * chance, 0.25), REBATE)


def jackpot(chance, rng):
    return Control(Lottery(), hidden(_rare_win(chance), rng))


def last_seat(chance, rng):
    others, win = [Lottery(rng.uniform(1, 10)) for _ in range(N_DEVIATIONS - 1)], _rare_win(chance)
    return Control(Lottery(), [*others, Lottery(win.usual)], [*others, win])


def rare_regret(chance, rng):
    saving = 0.5 * min(chance * 2 * FINE, 50)
    return AsRegret(Lottery(saving), hidden(Lottery(0, (2 * FINE,), (chance,)), rng, [Lottery(100)] * 19))


def growing_range(chance, rng):
    """Each doubling of the loss is half as likely, so the largest seen keeps pace with the number of episodes."""
    sizes = 2.0 ** np.arange(1, 12)
    lottery = Lottery(0, tuple(sizes), tuple(0.5 / sizes))
    return AsRegret(Lottery(lottery.mean), hidden(lottery, rng, [Lottery(100)] * 19))


def planted(chance, rng):
    near = [Lottery.with_mean(rng.uniform(0.1, 1) * REGRET, rng.choice([chance, 0.005])) for _ in range(19)]
    return Control(Lottery(), hidden(Lottery.with_mean(-0.1 * REGRET, 0.005), rng, near))


def all_lose(chance, rng):
    return Control(Lottery(), [Lottery.with_mean(0.1 * REGRET, rng.choice([chance, 0.005])) for _ in range(20)])


def unbounded_tie(chance, rng):
    return Unbounded(Lottery(), [Lottery.with_mean(-TOLERANCE, p) for p in np.geomspace(0.05, 0.15, 20)])


def unbounded_trap(chance, rng):
    honest, *deviations = trap(chance, rng).lotteries
    return Unbounded(honest, deviations)


def unbounded_reverse(chance, rng):
    honest, *deviations = reverse(chance, rng).lotteries
    return Unbounded(honest, deviations)


class Probation(LinearMechanism):
    """Pays a bonus for an odd first report. A rare spot check restarts exploring, which adds fined rounds."""

    SETTINGS = {"features": np.eye(8), "theta": [0.0] * 8, "noise_var": 0, "assumed_noise_var": 1, "n_agents": 3}  # noqa: RUF012
    LIAR = "obedient+biased"

    def __init__(self, chance: float = 1.0, bonus: float = 0.0) -> None:
        self.chance, self.bonus = chance, bonus

    @classmethod
    def at_a_loss(cls, chance: float) -> "Probation":
        """The bonus makes up for only 95% of the fines."""
        caught = collab_env.simulate("linear-small", cls(), policies={0: cls.LIAR}, episodes=20, **cls.SETTINGS)
        return cls(chance, 0.95 * caught.policies[0].penalty * chance / (1 - chance))

    def memory(self, settings):
        return {"caught": 0}

    @compiled
    def prescribe(view, memory):
        view.prescribed_arm = view.time % 8 if memory.caught else 0

    def penalties(self, round, memory):
        is_odd = abs(round.reports - np.median(round.reports, axis=1, keepdims=True)).max(axis=2) > 1e-6
        is_first = round.index == 0
        memory.caught |= is_first & is_odd.any(axis=1) & (round.random.uniform() < self.chance)
        return np.where(memory.caught[:, None] > 0, 256, -self.bonus * is_first[:, None]) * is_odd

    def payment_range(self, settings):
        return -self.bonus, 256
