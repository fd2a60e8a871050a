"""SIMD vectors of 32-bit integers for kernels, with one condition per lane.

The loops over conditions are short, and LLVM's own vectoriser spends most of a short loop in its
scalar remainder. These intrinsics emit generic LLVM vector instructions, which become AVX-512,
AVX2, NEON or scalar code as the processor allows. An integer operand is copied to every lane.
`as_reals` converts to float64 lanes, which support +, -, * and `maximum`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 32

_INT32 = ir.IntType(32)
_VECTOR = ir.VectorType(_INT32, LANES)
_LANE_INDICES, _ONES = _VECTOR(list(range(LANES))), _VECTOR([1] * LANES)

Emitter = Callable[..., Any]


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, vector: Any) -> None:
        self.element, self.vector = element, vector
        super().__init__(name=f"Lanes({element})")


_INT_VECTOR = _VectorType(types.int32, _VECTOR)
_FLOAT_VECTOR = _VectorType(types.float64, ir.VectorType(ir.DoubleType(), LANES))


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector_type: Any) -> None:
        super().__init__(manager, vector_type, vector_type.vector)


def _convert_to_vector(
    context: Any, builder: Any, value: Any, value_type: Any, vector_type: Any
) -> Any:
    if isinstance(value_type, _VectorType):
        return value if value_type == vector_type else builder.sitofp(value, vector_type.vector)
    element = context.cast(builder, value, value_type, vector_type.element)
    first_lane = builder.insert_element(vector_type.vector(ir.Undefined), element, _INT32(0))
    return builder.shuffle_vector(first_lane, first_lane, _VECTOR(None))


def _bind_llvm_intrinsic(name: str, result: Any = _VECTOR) -> Emitter:
    def emit(builder: Any, *vectors: Any) -> Any:
        signature = ir.FunctionType(result, [_VECTOR] * len(vectors))
        full_name = f"llvm.{name}.v{LANES}i32"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, signature, full_name), vectors
        )

    return emit


def _emit_float_maximum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _make_code_generator(emit: Emitter, vector_type: Any) -> Emitter:
    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(values, signature.args, strict=True)
        return emit(
            builder,
            *(_convert_to_vector(context, builder, *operand, vector_type) for operand in operands),
        )

    return generate_code


def _define_unary(emit: Emitter, result: Any = _INT_VECTOR, vector_type: Any = _INT_VECTOR) -> Any:
    return intrinsic(lambda _, value: (result(value), _make_code_generator(emit, vector_type)))


def _define_binary(emit: Emitter, emit_float: Emitter | None = None) -> Any:
    def resolve_types(_: Any, left: Any, right: Any) -> Any:
        if _FLOAT_VECTOR in (left, right):
            return emit_float and (
                _FLOAT_VECTOR(left, right),
                _make_code_generator(emit_float, _FLOAT_VECTOR),
            )
        return _INT_VECTOR(left, right), _make_code_generator(emit, _INT_VECTOR)

    return intrinsic(resolve_types)


def _overload_operator(
    python_operator: Any, emit: Emitter, emit_float: Emitter | None = None
) -> None:
    operation = _define_binary(emit, emit_float)

    def select_overload(left, right):  # type: ignore[no-untyped-def]  # signatures must match
        has_vector_operand = isinstance(left, _VectorType) or isinstance(right, _VectorType)
        return (lambda left, right: operation(left, right)) if has_vector_operand else None

    overload(python_operator)(select_overload)


_overload_operator(operator.add, ir.IRBuilder.add, ir.IRBuilder.fadd)
_overload_operator(operator.sub, ir.IRBuilder.sub, ir.IRBuilder.fsub)
_overload_operator(operator.mul, ir.IRBuilder.mul, ir.IRBuilder.fmul)
_overload_operator(operator.and_, ir.IRBuilder.and_)
_overload_operator(operator.or_, ir.IRBuilder.or_)
_overload_operator(operator.xor, ir.IRBuilder.xor)
_overload_operator(operator.lshift, ir.IRBuilder.shl)
_overload_operator(operator.rshift, ir.IRBuilder.lshr)

broadcast_scalar = _define_unary(lambda _, vector: vector)
as_reals = _define_unary(lambda _, vector: vector, _FLOAT_VECTOR, _FLOAT_VECTOR)
count_ones = _define_unary(_bind_llvm_intrinsic("ctpop"))
reduce_min = _define_unary(_bind_llvm_intrinsic("vector.reduce.smin", _INT32), types.int32)
minimum = _define_binary(_bind_llvm_intrinsic("smin"))
maximum = _define_binary(_bind_llvm_intrinsic("smax"), _emit_float_maximum)
expand_bits = _define_unary(
    lambda builder, word: builder.and_(builder.lshr(word, _LANE_INDICES), _ONES)
)


def _get_vector_type(array: Any) -> Any:
    return _FLOAT_VECTOR if array.dtype == types.float64 else _INT_VECTOR


def _emit_vector_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = signature.args[0]
    data = context.make_array(array)(context, builder, values[0]).data
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _get_vector_type(array).vector.as_pointer()), [index])


@intrinsic  # type: ignore[untyped-decorator]
def load_vector(_: Any, array: Any, index: Any) -> Any:
    """Return vector `index` of a contiguous 32-bit integer or float64 array of any shape."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_emit_vector_address(context, builder, signature, values), align=4)

    return _get_vector_type(array)(array, index), generate_code


@intrinsic  # type: ignore[untyped-decorator]
def store_vector(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write the vector that `load_vector` reads."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _emit_vector_address(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return types.void(array, index, _get_vector_type(array)), generate_code


@intrinsic  # type: ignore[untyped-decorator]
def popcount(_: Any, word: Any) -> Any:
    """Count the set bits of one unsigned word."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.cast(builder, builder.ctpop(values[0]), word, types.int64)

    return types.int64(word), generate_code
