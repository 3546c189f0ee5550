"""Slips in writing a mechanism, a policy or a game that would otherwise pass silently, or fail far from their cause."""

import inspect
from difflib import get_close_matches
from typing import Any

from collab_env.core.mechanism import Mechanism, compiled
from collab_env.errors import InputError

METHODS_OF_SETTINGS = ("memory", "payment_range", "max_rounds", "radius_scale_for", "c1_for")


def check_declarations(mechanism: Mechanism, protocol: type[Mechanism], name: str) -> None:
    for method in METHODS_OF_SETTINGS:
        if hasattr(mechanism, method) and not callable(getattr(mechanism, method)):
            raise InputError(f"{name}.{method} must be a method: def {method}(self, settings).")
    if not isinstance(mechanism.caveats, tuple | list):
        raise InputError(f'{name}.caveats must be a tuple of sentences, such as ("One sentence.",).')
    mechanism.check(name)
    _check_hook_names(mechanism, protocol, name)


def _check_hook_names(mechanism: Mechanism, protocol: type[Mechanism], name: str) -> None:
    """A misnamed hook is never called, so every result would be about another mechanism than its author's."""
    bases = type(mechanism).__mro__
    members = {key: value for base in bases if base not in protocol.__mro__ for key, value in vars(base).items()}
    hooks = protocol.hooks
    missing = [hook for hook in hooks if hook not in members and hook not in vars(mechanism)]
    functions = {key: value.function if isinstance(value, compiled) else value for key, value in members.items()}
    mentioned = {name for function in functions.values() for name in _names_in(function)}
    for member, function in functions.items():
        if member in hooks or member.startswith("_") or not inspect.isfunction(function):
            continue
        takes_memory = list(inspect.signature(function).parameters)[-1:] == ["memory"]
        if takes_memory and (member not in mentioned or get_close_matches(member, missing, cutoff=0.7)):
            raise InputError(
                f"{name}.{member} looks like a hook, but this game calls only {', '.join(hooks)}. "
                "Rename it, or start its name with _ if it is a helper."
            )


def _names_in(function: Any) -> set[str]:
    """The attributes and globals that a function's code mentions."""
    code = getattr(function, "__code__", function)
    return {*code.co_names}.union(*map(_names_in, code.co_consts)) if inspect.iscode(code) else set()


def call_of(base: type, method: str) -> str:
    """How a method is written, such as "act(self, observations)"."""
    return f"{method}({', '.join(inspect.signature(getattr(base, method)).parameters)})"


def check_arguments(kind: type, base: type, method: str) -> None:
    """Refuse a method that cannot be called as the base's is."""
    if inspect.isfunction(function := inspect.getattr_static(kind, method)):
        try:
            inspect.signature(function).bind(*inspect.signature(getattr(base, method)).parameters)
        except TypeError:
            raise InputError(f"{kind.__name__}.{method} must take these arguments: {call_of(base, method)}.") from None
