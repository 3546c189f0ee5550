"""Scripted strategies for the federated game."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from collab_env.core.block import Block
from collab_env.core.compiled.control import WAIT
from collab_env.core.compiled.lanes import padded
from collab_env.core.policy import Action, Observation, Strategy, scratch_world
from collab_env.core.state import shapes_of
from collab_env.federated.rules.strategy import KNOBS, decide
from collab_env.federated.state import OFFSET, WORLD, FederatedState

# The entries of an observation that the compiled rules read, apart from the arms. The latter are padded in the state.
READ = ("phase", "time", "round", "prescribed_arm", "radius", "reserve", "cost", "private_seed")
PADDED = {
    "inverse": "inverses",
    "estimate": "estimates",
    "round_design": "round_design",
    "round_results": "round_results",
}
ALWAYS = 10**9  # rounds, more than any game has


@dataclass(frozen=True, kw_only=True, repr=False)
class FederatedStrategy(Strategy):
    """Pull by a scaled confidence bound, and distort the bid and the data. The defaults are honest."""

    game = "federated"
    knob_names = KNOBS

    silent: float = 0.0  # above ½, report nothing
    markup: float = 0.0  # added to the bid
    withhold: float = 0.0  # keep back this share of the new data, and of its cost
    overstate: float = 0.0  # multiply what is left by 1 + this
    padding: float = 0.0  # add this much made-up data that agrees with the agent's estimate
    offset: float = 0.0  # added to each component of the results
    to_reserve: float = 0.0  # move the bid this share of the way from the cost to the reserve
    mimic: float = 0.0  # move the real results this share of the way to what the agent's estimate predicts
    inflate: float = 0.0  # add this multiple of the real results
    noise: float = 0.0  # add noise to them, as if each reward had this much more standard deviation
    bonus: float = 1.0  # times the honest bonus; 0 is greedy
    explore: float = 0.0  # the chance of a uniformly random arm
    after_rounds: float = 0  # be honest until so many rounds have closed
    for_rounds: float = ALWAYS  # and again after so many more

    @cached_property
    def quiet_rounds(self) -> float:
        return max(math.ceil(self.after_rounds), 0) if self.deviates else math.inf

    def __call__(self, observation: Observation) -> Action:
        n_arms, dim = observation["arms"].shape
        report = np.zeros(OFFSET + dim)
        if observation["phase"] == WAIT or not self.deviates:
            return {"arm": int(observation["prescribed_arm"]), "report": report}
        world = scratch_world(_blank_world, n_arms, dim)
        _show(world, observation, self.knobs)
        world["items"][..., :n_arms] = observation["arms"].T
        return {"arm": decide(world.address, report), "report": report}


def scripted_reports(observations: Any, knobs: np.ndarray) -> np.ndarray:
    """The report that each row of knobs makes, on observations with a leading axis."""
    count, dim = observations["estimate"].shape
    worlds, reports = _blank_world(1, dim, count), np.zeros((count, OFFSET + dim))
    _show(worlds, observations, knobs)
    for row, report in enumerate(reports):
        decide(worlds.address + row * worlds.stride, report)
    return reports


def _show(worlds: Block, observations: Any, knobs: np.ndarray) -> None:
    for name in READ:
        worlds[name][:] = np.reshape(observations[name], worlds[name].shape)
    for entry, name in PADDED.items():
        worlds[name][:, 0, ..., : observations[entry].shape[-1]] = observations[entry]
    worlds["knobs"][:, 0] = knobs


def _blank_world(n_arms: int, dim: int, count: int = 1) -> Block:
    sizes = {
        "M": 1,
        "K+": padded(n_arms),
        "d": dim,
        "d+": padded(dim),
        "r": 1,
        "f": dim,
        "S": 1,
        "P": len(KNOBS),
        "R": OFFSET + dim,
    }
    return Block(WORLD, shapes_of(FederatedState, sizes), {"n_arms": n_arms}, count)
