"""The settings that every game has."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from collab_env.errors import InputError, unknown

SATURATION = 1e30  # the largest penalty there is, cap or no cap
# Settings are given as keywords beside these arguments of the studies and environments, so none may share a name.
ARGUMENT_NAMES = frozenset(
    {"scenario", "mechanism", "policy", "policies", "deviations", "strategies", "against", "others", "game"}
    | {"search", "interface", "agent", "coalition", "players", "objective", "tolerance", "sweep", "grow", "quick"}
    | {"episodes", "budget", "seed", "worlds", "jobs", "progress", "scheduler", "checkpoint", "execution"}
    | {"render_mode", "num_envs", "autoreset_mode", "mechanism_name", "search_budget", "estimate_budget", "among"}
)


def _plain(value: Any) -> Any:
    if isinstance(value, bool | np.bool_):
        raise ValueError("it should be a number")
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


Count = Annotated[int, BeforeValidator(_plain)]
Number = Annotated[float, BeforeValidator(_plain)]
Vector = Annotated[tuple[Annotated[float, Field(ge=-1e3, le=1e3)], ...], BeforeValidator(_plain)]
Matrix = Annotated[tuple[Vector, ...], BeforeValidator(_plain)]


def matrix_shape(name: str, value: Any) -> tuple[int, int]:
    try:
        shape = np.shape(value)
    except ValueError:
        shape = ()
    if len(shape) != 2 or 0 in shape:
        raise ValueError(f"{name} must be a matrix with one row of numbers each, all of the same length")
    return shape[0], shape[1]


class Settings(BaseModel):
    """Validated and complete: a default that depends on other settings has been worked out."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    n_agents: Count = Field(ge=1, le=100_000)
    n_arms: Count = Field(ge=1, le=100_000)
    horizon: Count = Field(ge=1, le=10_000_000)
    penalty_cap: Number | None = Field(default_factory=lambda given: float(given["horizon"]), ge=0, le=SATURATION)

    @classmethod
    def implied_by(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that follow from given data, such as the sizes of arrays. They replace a scenario's own."""
        return {}

    @classmethod
    def build(cls, scenario: Mapping[str, Any], given: Mapping[str, Any]) -> Self:
        """Apply the given settings to a scenario's, or say what is wrong with them."""
        for name in given:
            if name not in cls.model_fields:
                raise unknown("setting", name, cls.model_fields)
        try:
            return cls(**{**scenario, **cls.implied_by(given), **given})
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            where = f" {fault['loc'][0]}={str(fault['input'])[:40]}" if fault["loc"] else "s"
            raise InputError(f"Bad setting{where}: {cause}.") from None
        except ValueError as error:
            raise InputError(f"Bad settings: {error}.") from None
