"""The check that our mediators make of their own parameters."""

from numbers import Real

from collab_env.errors import InputError


def check_parameters(mediator: object, called: str) -> None:
    for name, value in vars(mediator).items():
        if not (isinstance(value, Real) and 1e-3 <= float(value) <= 1e3):
            raise InputError(f"{called}'s {name} must be a number from 0.001 to 1000, not {value!r}.")
