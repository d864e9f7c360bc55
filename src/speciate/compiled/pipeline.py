"""Numba's compiler without its repeated work, which would double the wait on first use.

Numba optimises every function and makes machine code for it, then does both again inside each
caller. Here a kernel that another calls is only translated, and that work is done once.
"""

import gc
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _EntryLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A kernel that Python calls, with all that it calls in turn."""

    unrolls = False
    """Unrolling doubles the optimiser's time, and pays only in tight loops over floats."""

    def _optimize_functions(self, module: Any) -> None:
        pass  # the passes on the whole module include these

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal  # so no copy stays after inlining
            elif function.name.startswith("_ZN8speciate") and not function.is_declaration:
                function.add_function_attribute("noinline")  # into its wrapper for Python
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization = True
        tuning.loop_unrolling = tuning.loop_interleaving = self.unrolls
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class _CalleeLibrary(_EntryLibrary):
    """A kernel that is only ever linked into its callers."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = llvm.Linkage.linkonce_odr  # Numba would copy the module for this
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> "_CalleeLibrary":
        return self  # for `set_env`

    def set_env(self, name: str, environment: object) -> None:
        """There is no machine code to attach Python objects to, and kernels use none."""


class Pipeline(Compiler):  # type: ignore[misc]
    """Compiles into the libraries above."""

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        kind = _CalleeLibrary if state.flags.no_cpython_wrapper else _EntryLibrary
        state.library = kind(state.targetctx.codegen(), function.__qualname__)
        state.library.unrolls = bool(state.flags.fastmath)
        state.library.enable_object_caching()
        collecting = gc.isenabled()
        gc.disable()  # the compiler makes millions of objects, and few become garbage
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()
