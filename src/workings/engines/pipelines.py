"""Changes to Numba's compiler that cut first-run compile time by more than half.

By default each helper is optimised and assembled on its own, and again within every caller up
the chain. Here helpers stay as plain LLVM code, and the kernel that calls them optimises the
whole once. This relies on Numba's internals, which is why its version is capped.
"""

import gc
from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, compiler


class _UnoptimisedLibrary(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _HelperLibrary(_UnoptimisedLibrary):
    subroutine = False

    def add_llvm_module(self, module: Any) -> None:
        for function in module.functions if self.subroutine else ():
            if not function.is_declaration and self.name in function.name:
                function.add_function_attribute("noinline")
        super().add_llvm_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _PlainLibrary(_UnoptimisedLibrary):
    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.loop_unrolling = options.loop_vectorization = options.loop_interleaving = False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _QuickFlags(compiler.Flags):
    """Type inference looks the flags up in a table for every operator that it meets."""

    __slots__ = ()

    def __hash__(self) -> int:
        return len(self._values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _QuickFlags) and bool(self._values == other._values)


class HelperCompiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        library = _HelperLibrary(self.state.targetctx.codegen(), function.__name__)
        library.subroutine = not self.state.flags.forceinline
        self.state.flags = _QuickFlags(self.state.flags)
        self.state.library, self.state.flags.no_compile = library, True
        # Numba files each result under its entry point, which must be some unique built-in.
        result = super().compile_extra(function)._replace(entry_point=object().__sizeof__)
        result.target_context.insert_user_function(result.entry_point, result.fndesc, [library])
        return result


class PlainCompiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _PlainLibrary(self.state.targetctx.codegen(), function.__name__)
        self.state.flags = _QuickFlags(self.state.flags)
        self.state.library.enable_object_caching()
        # The compiler makes millions of short-lived objects, and each sweep visits them all.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()
