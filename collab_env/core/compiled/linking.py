"""Compiles a rule no further than its callers need.

Numba optimises every function and turns it into machine code, and does both again for each caller that takes in a copy.
Python never calls a compiled rule, so all of that can wait for the kernel, which then does it once.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _ForLinking(JITCodeLibrary):
    @property
    def codegen(self) -> Any:
        return self  # Numba asks this only to `set_env`

    def set_env(self, *_: Any) -> None:
        """Numba would tell the machine code where Python's objects are. There is no such code."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class RuleCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _ForLinking(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
