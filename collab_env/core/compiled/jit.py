"""How rules are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core.ccallback import CFunc
from numba.extending import register_jitable

from collab_env.core.compiled.disk_cache import cache_for
from collab_env.core.compiled.linking import RuleCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Rules never allocate, so they run without reference counting. No sum is reordered, so `lanes` sets every order.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract", "nsz"}}
_RULE_OPTIONS = OPTIONS | {"pipeline_class": RuleCompiler, "no_cfunc_wrapper": True}


def rule(function: Function) -> Function:
    """Make a function callable from compiled code."""
    return register_jitable(forceinline=True, **_RULE_OPTIONS)(function)


def slow_rule(function: Function) -> Function:
    """A large rule with several callers, or one that rarely runs. It is not copied into them."""
    return register_jitable(**_RULE_OPTIONS)(function)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, so threads can run it side by side."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **OPTIONS)(function)
    dispatcher._cache = cache_for(function)
    return dispatcher


def callback(function: Any, signature: Any) -> Any:
    """Compile a function of this package now, so that compiled code can call it by its `address`."""
    compiled = CFunc(function, (signature.args, signature.return_type), locals={}, options=dict(OPTIONS))
    compiled._cache = cache_for(function)
    compiled.compile()
    return compiled
