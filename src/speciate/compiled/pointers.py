"""Addresses in place of arrays and tuples, for use inside kernels.

Numba passes an array as seven words and a tuple as all its fields, and spells out each slice and
index at length. Where kernels are many and short, that doubles their compiling.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, models, register_model

Value = TypeVar("Value")


class _Reference(types.Type):  # type: ignore[misc]
    """The address of a named tuple."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target})")

    @property
    def mangling_args(self) -> tuple[str, tuple[int]]:
        return "Reference", (len(self.target),)

    def field_type(self, name: str) -> Any:
        field = self.target[self.target.fields.index(name)]
        if isinstance(field, types.BaseNamedTuple):
            return _Reference(field)
        is_flat = isinstance(field, types.Array) and field.ndim == 1
        return types.CPointer(field.dtype) if is_flat else field


@register_model(_Reference)
class _ReferenceModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, reference: _Reference) -> None:
        tuple_type = manager.lookup(reference.target).get_value_type()
        super().__init__(manager, reference, tuple_type.as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:
        return reference.field_type(name)


def _array_field(context: Any, array: Any, name: str) -> int:
    return int(context.data_model_manager[array].get_field_position(name))


@lower_getattr_generic(_Reference)  # type: ignore[untyped-decorator]
def _read_field(context: Any, builder: Any, reference: Any, address: Any, name: str) -> Any:
    position, kind = reference.target.fields.index(name), reference.field_type(name)
    field = cgutils.gep_inbounds(builder, address, 0, position)
    if isinstance(kind, types.CPointer):
        data = _array_field(context, reference.target[position], "data")
        field = cgutils.gep_inbounds(builder, field, 0, data)
    return field if isinstance(kind, _Reference) else builder.load(field)


def _by_reference(_: Any, record: Any) -> Any:
    """A named tuple's address, valid until the calling kernel returns.

    Its fields read as before, but that a flat array has no length and no slices.
    """
    signature = _Reference(record)(record)
    return signature, lambda _, builder, __, values: cgutils.alloca_once_value(builder, values[0])


def _at(_: Any, cells: Any, position: Any) -> Any:
    """The address of `cells[position]`, a cell or a row, which can be indexed but has no length."""
    if getattr(cells, "layout", "C") != "C":
        return None

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data, offset = values
        if isinstance(cells, types.Array):
            if cells.ndim == 2:
                width = builder.extract_value(data, [_array_field(context, cells, "shape"), 1])
                offset = builder.mul(offset, width)
            data = builder.extract_value(data, _array_field(context, cells, "data"))
        return builder.gep(data, [offset])

    return types.CPointer(cells.dtype)(cells, types.int64), generate


by_reference: Callable[[Value], Value] = intrinsic(_by_reference)
at: Callable[[Value, Any], Value] = intrinsic(_at)
