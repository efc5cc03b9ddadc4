"""Helpers are compiled only as parts of the kernels that call them.

numba would optimise each helper and turn it into machine code, and then do both again in every
function above it. That is most of the time of a first run.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _OnlyLinked(JITCodeLibrary):
    """Code that is never run by itself, and so has no address."""

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class HelperCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _OnlyLinked(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
