"""SIMD vectors of two or four float64 values, with the arithmetic operators.

LLVM does not vectorise the short, irregular loops over histogram cells by itself. Offsets count
elements from the start of a C-contiguous array, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model


class _FloatVectorType(types.Type):  # type: ignore[misc]
    def __init__(self, n_lanes: int) -> None:
        self.llvm_type = ir.VectorType(ir.DoubleType(), n_lanes)
        super().__init__(name=f"FloatVector({n_lanes})")


@register_model(_FloatVectorType)
class _FloatVectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector_type: Any) -> None:
        super().__init__(manager, vector_type, vector_type.llvm_type)


def _get_pointer(context: Any, builder: Any, signature: Any, values: Any, vector_type: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), vector_type.llvm_type.as_pointer())


def _define_load(n_lanes: int) -> Any:
    result = _FloatVectorType(n_lanes)

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_get_pointer(context, builder, signature, values, result), align=8)

    return intrinsic(lambda _, array, offset: (result(array, types.intp), generate_code))


load_pair, load_quad = _define_load(2), _define_load(4)


@intrinsic  # type: ignore[untyped-decorator]
def store_lanes(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _get_pointer(context, builder, signature, values, vector), align=8)

    return types.void(array, types.intp, vector), generate_code


@intrinsic  # type: ignore[untyped-decorator]
def make_vector(_: Any, lanes: Any) -> Any:
    """Convert a tuple of floats."""
    result = _FloatVectorType(len(lanes))

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.Constant(result.llvm_type, ir.Undefined)
        for lane in range(len(lanes)):
            value = builder.extract_value(values[0], lane)
            vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
        return vector

    return result(types.UniTuple(types.float64, len(lanes))), generate_code


@intrinsic  # type: ignore[untyped-decorator]
def get_lane(_: Any, vector: Any, lane: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return types.float64(vector, types.intp), generate_code


def _define_binary(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """The right operand may be a scalar, which is broadcast."""

    def resolve_types(_: Any, left: Any, right: Any) -> Any:
        def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operand = values[1]
            if right != left:
                operand = ir.Constant(left.llvm_type, ir.Undefined)
                for lane in range(left.llvm_type.count):
                    operand = builder.insert_element(operand, values[1], ir.IntType(32)(lane))
            return emit(builder, values[0], operand)

        return left(left, left if right == left else types.float64), generate_code

    return intrinsic(resolve_types)


def _define_extremum(comparison: str) -> Any:
    return _define_binary(
        lambda builder, left, right: builder.select(
            builder.fcmp_ordered(comparison, left, right), left, right
        )
    )


def _overload_operator(function: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    operation = _define_binary(emit)

    @overload(function, jit_options={"forceinline": True, "_nrt": False})
    def resolve_types(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, _FloatVectorType):
            return lambda left, right: operation(left, right)
        return None


max_lanes, min_lanes = _define_extremum(">"), _define_extremum("<")
_overload_operator(operator.add, ir.IRBuilder.fadd)
_overload_operator(operator.sub, ir.IRBuilder.fsub)
_overload_operator(operator.mul, ir.IRBuilder.fmul)
_overload_operator(operator.truediv, ir.IRBuilder.fdiv)
