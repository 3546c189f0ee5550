"""Slips in writing a mechanism, a policy or a game that would otherwise pass silently, or fail far from their cause."""

import inspect
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches
from types import MethodType
from typing import Any

from collab_env.core.mechanism import Mechanism, compiled
from collab_env.errors import InputError

METHODS_OF_SETTINGS = ("memory", "payment_range", "max_rounds", "radius_scale_for", "c1_for", "schedule")
HOOK_ARGUMENTS = ("view", "memory")  # of a hook that its protocol leaves as None


def check_declarations(mechanism: Mechanism, protocol: type[Mechanism], name: str) -> None:
    for method in (*METHODS_OF_SETTINGS, *protocol.hooks):
        if hasattr(protocol, method):
            _check_method(mechanism, protocol, method, name)
    if not isinstance(mechanism.caveats, tuple | list):
        raise InputError(f'{name}.caveats must be a tuple of sentences, such as ("One sentence.",).')
    mechanism.check(name)
    _check_hook_names(mechanism, protocol, name)


def _check_method(mechanism: Mechanism, protocol: type[Mechanism], method: str, name: str) -> None:
    given, is_optional = getattr(mechanism, method), getattr(protocol, method) is None
    arguments = HOOK_ARGUMENTS if is_optional else _arguments_of(protocol, method)
    if is_optional and isinstance(given, compiled):
        check_call(given.function, arguments, f"{name}.{method}", f"{method}({', '.join(arguments)}), with no self")
    elif not (is_optional and given is None):
        call = f"{method}({', '.join(['self', *arguments])})"
        if not callable(given):
            plain = ", written with def and not compiled" * isinstance(given, compiled)
            raise InputError(f"{name}.{method} must be a method{plain}: def {call}.")
        check_call(given, arguments, f"{name}.{method}", call)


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


def check_arguments(owner: Any, base: type, method: str) -> None:
    """Refuse a method, of a class or of an object, that cannot be called as the base's is."""
    kind, given = owner if isinstance(owner, type) else type(owner), getattr(owner, method)
    if owner is kind and inspect.isfunction(inspect.getattr_static(kind, method)):
        given = MethodType(given, kind)  # bound to a stand-in, since only its signature is read
    check_call(given, _arguments_of(base, method), f"{kind.__name__}.{method}", call_of(base, method))


def check_call(function: Any, arguments: Sequence[str], who: str, call: str) -> None:
    """Refuse a function that cannot take so many arguments, or that has their names in another order."""
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        return  # other things that can be called need not have a signature
    with suppress(TypeError, ValueError):  # the latter is of a method with no arguments, not even self
        bound = inspect.signature(function, follow_wrapped=False).bind(*arguments).arguments
        if not any(name in arguments and isinstance(value, str) and name != value for name, value in bound.items()):
            return
    raise InputError(f"{who} must take these arguments: {call}.")


def _arguments_of(base: type, method: str) -> list[str]:
    return list(inspect.signature(getattr(base, method)).parameters)[1:]
