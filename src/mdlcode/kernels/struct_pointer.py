"""Named tuples passed between kernels by address.

Numba passes a tuple of arrays as hundreds of scalars, which is slow to compile and to call.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class _StructPointerType(types.Type):  # type: ignore[misc]
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(name=f"Reference({target})")


@register_model(_StructPointerType)
class _StructPointerModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, pointer_type: Any) -> None:
        pointer = manager.lookup(pointer_type.target).get_value_type().as_pointer()
        super().__init__(manager, pointer_type, pointer)


@infer_getattr
class _FieldTemplate(AttributeTemplate):  # type: ignore[misc]
    key = _StructPointerType

    def generic_resolve(self, pointer_type: Any, name: str) -> Any:
        return dict(zip(pointer_type.target.fields, pointer_type.target, strict=True)).get(name)


@lower_getattr_generic(_StructPointerType)  # type: ignore[untyped-decorator]
def _read_field(context: Any, builder: Any, pointer_type: Any, address: Any, name: str) -> Any:
    field_index = pointer_type.target.fields.index(name)
    value = builder.load(cgutils.gep_inbounds(builder, address, 0, field_index))
    return impl_ret_borrowed(context, builder, pointer_type.target[field_index], value)


@intrinsic  # type: ignore[untyped-decorator]
def get_struct_pointer(_: Any, fields: Any) -> Any:
    """Return a pointer to an entry kernel's argument, valid until that kernel returns."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once_value(builder, values[0])

    return _StructPointerType(fields)(fields), generate_code
