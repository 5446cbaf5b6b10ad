"""Changes to Numba's compiler that cut first-run compile time by more than half.

By default each helper is optimised and assembled on its own, and again within every caller up
the chain. Here helpers stay as plain LLVM code, and the kernel that calls them optimises the
whole once. Passes that only serve Python objects, closures and array expressions are left out.
This relies on Numba's internals, which is why its version is capped.
"""

import gc
from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, compiler, compiler_machinery, registry, typed_passes
from numba.core import untyped_passes as passes
from numba.core.types.misc import unliteral

_PASSES = (
    passes.TranslateByteCode,
    passes.FixupArgs,
    passes.IRProcessing,
    passes.GenericRewrites,
    passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.AnnotateTypes,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class _Library(codegen.JITCodeLibrary):
    _linking_libraries: list[Any]

    def add_linking_library(self, library: Any) -> None:
        super().add_linking_library(library)
        # A helper does not link in its own callees, so whoever calls it must.
        if isinstance(library, _HelperLibrary):
            self._linking_libraries = list(dict.fromkeys(self._linking_libraries + library.callees))

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _HelperLibrary(_Library):
    is_subroutine = False

    @property
    def callees(self) -> list[Any]:
        return self._linking_libraries

    def add_llvm_module(self, module: Any) -> None:
        for function in module.functions if self.is_subroutine else ():
            if not function.is_declaration and self.name in function.name:
                function.add_function_attribute("noinline")
        super().add_llvm_module(module)

    def finalize(self) -> None:
        self._finalized = True


class _KernelLibrary(_Library):
    vectorises = False

    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.loop_unrolling = options.loop_interleaving = self.vectorises
        options.loop_vectorization = self.vectorises
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _QuickFlags(compiler.Flags):
    """Type inference looks the flags up in a table for every operator that it meets."""

    __slots__ = ()

    def __hash__(self) -> int:
        return len(self._values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _QuickFlags) and bool(self._values == other._values)


class _LeanCompiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        self.state.flags = _QuickFlags(self.state.flags)
        manager = compiler_machinery.PassManager("nopython")
        for step in _PASSES:
            manager.add_pass(step)
        manager.finalize()
        return [manager]


class HelperCompiler(_LeanCompiler):
    def compile_extra(self, function: Any) -> Any:
        library = _HelperLibrary(self.state.targetctx.codegen(), function.__name__)
        library.is_subroutine = not self.state.flags.forceinline
        self.state.library, self.state.flags.no_compile = library, True
        # Numba files each result under its entry point, which must be some unique built-in.
        result = super().compile_extra(function)._replace(entry_point=object().__sizeof__)
        result.target_context.insert_user_function(result.entry_point, result.fndesc, [library])
        return result


class HelperDispatcher(registry.CPUDispatcher):
    """Compiles once for an argument that is a constant in one call and a variable in another."""

    def get_call_template(self, args: Any, keywords: Any) -> Any:
        return super().get_call_template(tuple(map(unliteral, args)), keywords)


class KernelCompiler(_LeanCompiler):
    vectorises = False

    def compile_extra(self, function: Any) -> Any:
        library = _KernelLibrary(self.state.targetctx.codegen(), function.__name__)
        library.vectorises, self.state.library = self.vectorises, library
        library.enable_object_caching()
        # The compiler makes millions of short-lived objects, and each sweep visits them all.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class VectorisingCompiler(KernelCompiler):
    vectorises = True
