"""`linking` overrides private methods of Numba. If a release renamed them, code would silently get slower."""

import re

import numba
import pytest
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from collab_env.core.compiled.jit import OPTIONS, rule, slow_rule
from collab_env.core.compiled.linking import RuleCompiler, _ForLinking

OVERRIDES = [
    (RuleCompiler, Compiler, "compile_extra"),
    (_ForLinking, JITCodeLibrary, "codegen"),
    (_ForLinking, JITCodeLibrary, "add_ir_module"),
    (_ForLinking, JITCodeLibrary, "_optimize_final_module"),
    (_ForLinking, JITCodeLibrary, "_finalize_final_module"),
]


def small_kernel():
    """Compiled afresh, with a rule inside a rule, and a slow rule that calls one too."""

    @rule
    def inner_rule(x):
        return x * x + 1

    @rule
    def outer_rule(x):
        return inner_rule(x) + inner_rule(x + 1)

    @slow_rule
    def rare_rule(x):
        return inner_rule(x) / 2

    kernel = numba.njit(**OPTIONS)(lambda x: outer_rule(x) + rare_rule(x))
    assert kernel(3.0) == 10 + 17 + 5
    return kernel


@pytest.mark.parametrize(("ours", "base", "name"), OVERRIDES)
def test_what_is_overridden_exists(ours, base, name):
    assert name in vars(ours)
    assert hasattr(base, name)


def test_numba_calls_every_override(monkeypatch):
    methods, called = [(ours, name) for ours, _, name in OVERRIDES if name != "codegen"], set()
    methods.append((_ForLinking, "set_env"))  # which is reached only through `codegen`
    for kind, name in methods:
        method = vars(kind)[name]

        def spy(*arguments, method=method, name=name):
            called.add(name)
            return method(*arguments)

        monkeypatch.setattr(kind, name, spy)
    small_kernel()
    assert called == {name for _, name in methods}


def test_a_kernel_takes_in_every_rule_and_calls_only_the_slow_ones():
    (code,) = small_kernel().inspect_llvm().values()
    assert set(re.findall(r"\bcall\b[^@\n]*@\S*?(inner|outer|rare)_rule", code)) == {"rare"}
