"""Each game's scripted family as a space for CMA-ES. The origin is the honest strategy."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from collab_env.core.game import Game
from collab_env.core.policy import Strategy

Axis = Callable[[float, Any], Any]  # from a coordinate and the settings to a parameter

# Most lies only cost. Each stays off until its coordinate passes this, so that a sample tries few of them at once.
QUIET = 1.0


def lie(unit: float, most: float, least: float | None = None) -> Axis:
    """It is `unit` in size a half step past the quiet zone, and grows with the square of the distance."""
    least = -most if least is None else least
    return lambda x, _: min(max(float(np.sign(x)) * unit * (2 * max(abs(x) - QUIET, 0)) ** 2, least), most)


def either(edge: float, honest: Any, below: Any, above: Any) -> Axis:
    return lambda x, _: below if x < -edge else above if x > edge else honest


def _bonus(x: float, settings: Any) -> float:
    """Ever finer toward greedy, since a little bonus is often much better than none."""
    return max(1.03 * math.exp(1.5 * min(x, 2)) - 0.03, 0.0)


def _after_pulls(x: float, settings: Any) -> int:
    """It never quite reaches the horizon, where every strategy is honest and a search would have no slope to follow."""
    return round(settings.horizon ** (1 - 1 / (1 + max(x, 0)))) - 1


def _claim(x: float, settings: Any) -> str:
    claims = ("first", "least-liked", "pulled", "favourite", "random")
    return claims[int(np.searchsorted([-QUIET - 0.5, -QUIET, QUIET, QUIET + 0.5], x))]


# A parameter that is not listed keeps its honest value.
AXES: Mapping[str, Mapping[str, Axis]] = {
    "linear": {
        "bonus": _bonus,
        "estimate": either(1 / 3, "public", "round", "running"),
        "after_pulls": _after_pulls,
        "after_rounds": lambda x, _: int(3 * max(x, 0)),
        "mimic": lambda x, _: min(max(x, -1), 1.5),
        "patient_report": lambda x, _: x > QUIET / 2,
        "loyalty": lie(0.3, 1, 0),
        "explore": lie(0.2, 1, 0),
        "stale": lie(0.3, 2),
        "inflate": lie(0.05, 100),
        "bias": lie(0.2, 1000),
        "noise": lie(0.2, 1000, 0),
        "steer": lie(0.1, 100),
        "collude": lie(0.5, 100, 0),
    },
    "recommender": {
        "bonus": _bonus,
        "mediator": either(QUIET, "use", "ignore", "trust"),
        "sampling": lambda x, _: x > QUIET,
        "after_pulls": _after_pulls,
        "withhold": lie(0.5, 1, 0),
        "claim": _claim,
        **dict.fromkeys(("shift", "stagger", "inflate", "feature_inflate", "feature_shift"), lie(1, 100)),
        "feature_noise": lie(0.5, 100, 0),
    },
}


def axes_of(game: Game) -> dict[str, Axis]:
    return {name: axis for name, axis in AXES[game.name].items() if name in game.honest.knob_names}


def strategy_at(game: Game, point: np.ndarray) -> Strategy:
    """Numbers keep three digits, so that the strategy's name is short and stands for it exactly."""
    values = {
        name: axis(x, game.settings) for (name, axis), x in zip(axes_of(game).items(), point.tolist(), strict=True)
    }
    return game.honest.replace(
        **{name: float(f"{value:.3g}") + 0.0 if isinstance(value, float) else value for name, value in values.items()}
    )
