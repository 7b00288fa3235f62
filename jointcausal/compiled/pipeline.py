"""numba's compiler, less the work that these kernels do not need."""

import gc
from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

# No kernel has closures, `with`, expressions of whole arrays, or anything for numba itself to inline or unroll.
_NEEDLESS = {
    "WithLifting",
    "InlineClosureLikes",
    "MakeFunctionToJitFunction",
    "InlineInlinables",
    "FindLiterallyCalls",
    "LiteralUnroll",
    "LiteralPropagationSubPipelinePass",
    "InlineOverloads",
    "NopythonRewrites",
}


class Brief(Compiler):
    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0].__name__ not in _NEEDLESS]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        usual = gc.get_threshold()
        gc.set_threshold(100_000, 1_000)  # the compiler makes millions of objects, of which the old ones stay alive
        try:
            return super().compile_extra(function)
        finally:
            gc.set_threshold(*usual)


class ForLinking(Brief):
    """For a kernel that only others call. It gets its machine code within theirs, and not again at every level."""

    def define_pipelines(self) -> Any:
        self.state.library = _Unoptimised(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()


class _Unoptimised(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        """Once it is finished, all that is asked of this is to store an address, for which there is no place."""
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen
