"""Evaluating one expansion over many operand tuples, a batch at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from mdlcode.grammar.primitives import ValueType, get_primitive
from mdlcode.search.engines.general import kernels
from mdlcode.search.engines.general.kernels import ArithmeticOp, ComparisonOp, LogicOp
from mdlcode.search.engines.general.productions import Derivation, Expansion, derive_expansion
from mdlcode.search.engines.general.rows import RowLayout
from mdlcode.search.engines.general.work import WORK_PER_BATCH
from mdlcode.utils.arrays import Array, Int32Array, pack_bits

Op = LogicOp | ArithmeticOp | ComparisonOp

# Larger batches amortise the interpreter's overhead, until they outgrow a core's cache.
_MAX_BATCH_WORDS, _MAX_BATCH_SIZE = 2**16, 4096
_COMPARISON_BATCH_RATIO = 16  # to a numeric batch; limits the time between work checks
_WORK_PER_WORD = {"mod": 8, "div": 0.8}
_DEFAULT_WORK_PER_WORD, _NUMPY_WORK_PER_ROW = 0.3, 8
_OP_BY_NAME: dict[str, Op] = {
    op.name.lower(): op for op in (*LogicOp, *ArithmeticOp, *ComparisonOp)
}


class ValueSource(Protocol):
    """Values of one type, with their derivations."""

    value_type: ValueType
    values: Array

    def get_derivation(self, index: int) -> Derivation: ...


class Batch(NamedTuple):
    """Its arrays are overwritten by the next batch."""

    expansion: Expansion
    sources: Sequence[ValueSource]
    operand_indices: Int32Array  # [value, operand], into `sources`
    values: Array
    work: float

    def get_derivation(self, index: int) -> Derivation:
        operands = zip(self.sources, self.operand_indices[index].tolist(), strict=True)
        return derive_expansion(
            self.expansion, (source.get_derivation(i) for source, i in operands)
        )


def get_batch_size(rows: RowLayout, value_type: ValueType) -> int:
    n_words: int = rows.allocate_values(value_type, 0).shape[1]
    return min(max(_MAX_BATCH_WORDS // n_words, 1), _MAX_BATCH_SIZE)


def generate_batches(
    expansion: Expansion,
    value_type: ValueType,
    sources: Sequence[ValueSource],
    products: Sequence[list[tuple[int, int]]],
    rows: RowLayout,
    is_symmetric: bool,
) -> Iterator[Batch]:
    """Yield the values of `expansion` over Cartesian `products` of (start, stop) index ranges."""
    if not products:
        return
    name = expansion.call.name if expansion.call else ""
    op = _OP_BY_NAME.get(name)
    is_numeric_if = op is LogicOp.IF and value_type is ValueType.NUMBER
    uses_numpy = bool(name) and (op is None or is_numeric_if)
    size = get_batch_size(rows, ValueType.NUMBER if uses_numpy else value_type)
    if isinstance(op, ComparisonOp):
        size = min(size, _COMPARISON_BATCH_RATIO * get_batch_size(rows, ValueType.NUMBER))
    ranges = np.array(products, kernels.RANGE_DTYPE)
    size = int(min(size, (ranges["stop"] - ranges["start"]).prod(axis=1, dtype=float).sum()))
    indices = np.empty((size, len(sources)), np.int32)
    values = rows.allocate_values(value_type, size)
    n_elements = rows.n_rows if uses_numpy or isinstance(op, ComparisonOp) else values.shape[1]
    kernel_work = _WORK_PER_WORD.get(name, _DEFAULT_WORK_PER_WORD)
    work_per_value = 10 + n_elements * (_NUMPY_WORK_PER_ROW if uses_numpy else kernel_work)
    cursor = np.array([0, *ranges["start"][0]])
    while count := kernels.fill_operand_indices(ranges, is_symmetric, cursor, indices):
        if uses_numpy:
            values[:count] = _apply_primitive(name, value_type, sources, indices[:count])
        else:
            _apply_kernel(
                op, [source.values for source in sources], indices[:count], values[:count]
            )
        work = WORK_PER_BATCH + count * work_per_value
        yield Batch(expansion, sources, indices[:count], values[:count], work)


def _apply_kernel(op: Op | None, operands: list[Array], indices: Int32Array, out: Array) -> None:
    """With no `op`, copy the only operand."""
    first, last = operands[0], operands[-1]
    if isinstance(op, LogicOp):
        second = operands[min(1, len(operands) - 1)]
        kernels.apply_logic(op.value, indices, first, second, last, out)
    elif isinstance(op, ComparisonOp):
        kernels.apply_comparison(op.value, indices, first, last, out)
    elif isinstance(op, ArithmeticOp):
        kernels.apply_arithmetic(op.value, indices, first, last, out)
    else:
        np.take(first, indices[:, 0], axis=0, out=out, mode="clip")


def _apply_primitive(
    name: str, value_type: ValueType, sources: Sequence[ValueSource], operand_indices: Int32Array
) -> Array:
    operands = []
    for source, indices in zip(sources, operand_indices.T, strict=True):
        values = source.values[indices]
        if source.value_type is ValueType.BOOLEAN:
            values = np.unpackbits(values.view(np.uint8), axis=1, bitorder="little").view(np.bool_)
        operands.append(values)
    result: Array = get_primitive(name).function(*operands)
    return pack_bits(result) if value_type is ValueType.BOOLEAN else result
