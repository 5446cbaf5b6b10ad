"""Pass a named tuple of arrays between the steps of a kernel as one pointer.

By value, each call copies seven words an array, and compiling those copies takes longer than
compiling the algorithm.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model

Bundle = TypeVar("Bundle")


class _Reference(types.Type):
    def __init__(self, bundle: Any) -> None:
        self.bundle = bundle
        super().__init__(name=f"reference({bundle})")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return self.bundle.instance_class.__name__, ()


@register_model(_Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Reference) -> None:
        super().__init__(manager, kind, manager[kind.bundle].get_value_type().as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:
        field = kind.bundle[kind.bundle.fields.index(name)]
        return _Reference(field) if isinstance(field, types.BaseNamedTuple) else field


@lower_getattr_generic(_Reference)
def _read_field(context: Any, builder: Any, kind: _Reference, pointer: Any, name: str) -> Any:
    position = kind.bundle.fields.index(name)
    address = cgutils.gep_inbounds(builder, pointer, 0, position)
    is_bundle = isinstance(kind.bundle[position], types.BaseNamedTuple)
    return address if is_bundle else builder.load(address)


@intrinsic
def _refer_to(typing: Any, bundle: Any) -> tuple[Any, Callable[..., Any]]:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once_value(builder, args[0])

    return _Reference(bundle)(bundle), emit


# The reference reads like the tuple, and is valid until the kernel that made it returns.
by_reference: Callable[[Bundle], Bundle] = _refer_to
