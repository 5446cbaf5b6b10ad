"""Functions of Python's stable C interface, for a kernel that reads lists of objects.

Each takes a tuple of whole numbers, in which an object goes by its `id`. All but `lock` need the
interpreter's lock.
"""

import ctypes
import sys
import sysconfig
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from workings.engines.compiling import inline
from workings.engines.instructions import INT32, INT64, Lowering

_POINTER, _NOTHING = cgutils.voidptr_t, ir.VoidType()
_TYPE_OFFSET = object.__basicsize__ - 8  # An object's header ends with its type.


@cache
def is_usual() -> bool:
    """Whether objects lie in memory as a kernel expects, and the lock keeps other threads out."""
    build = sys.implementation.name, sys.byteorder, sys.maxsize
    if build != ("cpython", "little", 2**63 - 1) or sysconfig.get_config_var("Py_GIL_DISABLED"):
        return False
    return ctypes.c_int64.from_address(id(build) + _TYPE_OFFSET).value == id(tuple)


def _function(name: str, result: Any, *parameters: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        given = cgutils.unpack_tuple(builder, args[0])
        operands = [
            (builder.inttoptr if wanted == _POINTER else builder.trunc)(value, wanted)
            for value, wanted in zip(given, parameters, strict=True)
        ]
        kind = ir.FunctionType(result, parameters)
        value = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)
        if result == _NOTHING:
            return INT64(0)
        return (builder.ptrtoint if result == _POINTER else builder.sext)(value, INT64)

    def call(typing: Any, arguments: Any) -> Lowering:
        return types.int64(arguments), emit

    return intrinsic(call)


lock = _function("PyGILState_Ensure", INT32)
unlock = _function("PyGILState_Release", _NOTHING, INT32)
hold = _function("Py_IncRef", _NOTHING, _POINTER)
release = _function("Py_DecRef", _NOTHING, _POINTER)
clear_error = _function("PyErr_Clear", _NOTHING)
new_list = _function("PySequence_List", _POINTER, _POINTER)
list_length = _function("PyList_Size", INT64, _POINTER)
list_item = _function("PyList_GetItem", _POINTER, _POINTER, INT64)  # The list still owns it.
look_up = _function("PyObject_GetItem", _POINTER, _POINTER, _POINTER)
as_number = _function("PyLong_AsLongLong", INT64, _POINTER)
as_utf8 = _function("PyUnicode_AsUTF8AndSize", _POINTER, _POINTER, _POINTER)


@intrinsic
def word_at(typing: Any, address: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(builder.inttoptr(args[0], INT64.as_pointer()))

    return types.int64(types.int64), emit


@inline
def type_of(value: int) -> int:
    return word_at(value + _TYPE_OFFSET)
