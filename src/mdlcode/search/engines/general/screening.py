"""A heuristic enumeration of thresholded arithmetic, on 64 rows of each side of the boundary.

A value is ranked by how consistently it orders pairs of rows from the two sides, which needs no
threshold. Only the best few of each batch are scored on all rows, so nothing is proved.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mdlcode.kernels.jit import entry_kernel
from mdlcode.losses.matrix import LossMatrix
from mdlcode.search.engines.general import kernels
from mdlcode.search.engines.general.batches import Batch
from mdlcode.search.engines.general.expression_cache import ExpressionCache
from mdlcode.search.engines.general.kernels import ArithmeticOp
from mdlcode.search.engines.general.productions import Expansion, NormalisedGrammar, get_tokens
from mdlcode.search.engines.general.rows import RowLayout
from mdlcode.search.engines.general.scorers import Scorer, ThresholdScorer
from mdlcode.search.engines.general.terminals import ValueEnumerator
from mdlcode.search.engines.general.work import WORK_PER_BATCH, WorkAccount
from mdlcode.utils.arrays import Float64Array, Int32Array, Int64Array

# More rows and pairs rank the values more reliably, and take proportionally longer.
_ROWS_PER_SIDE, _PAIRS_PER_ROW = 64, 3
_BATCH_SIZE, _N_SURVIVORS = 2**15, 5  # more survivors lose fewer good values, and take longer
_MAX_CACHE_BYTES = 2**29
_MAX_INTEGER_BITS = 11  # up to 31; larger integers would be most of the cached values
_MAX_EXTRA_BITS = 100  # ends the enumeration on a table with few distinct values
_WORK_PER_VALUE, _WORK_PER_SURVIVOR = 45, 80_000
_SCREENED_OPS = {
    op.name.lower(): op
    for op in (ArithmeticOp.ADD, ArithmeticOp.SUB, ArithmeticOp.MUL, ArithmeticOp.DIV)
}
_VALUE_TERMINALS = {"LABEL", "COLUMN", "INT", "REAL"}


class ValueScreener:
    """Screens the values of `scorer` in order of length. It resumes after a work limit."""

    def __init__(
        self,
        scorer: ThresholdScorer,
        grammar: NormalisedGrammar,
        rows: RowLayout,
        account: WorkAccount,
    ) -> None:
        self._scorer, self._rows, self._account = scorer, rows, account
        sample = _draw_sample(rows)
        terminals = {
            name: ValueEnumerator(name, grammar, sample, _MAX_INTEGER_BITS)
            for name in grammar.terminals
        }
        self._cache = ExpressionCache(grammar, terminals, sample, account, _MAX_CACHE_BYTES)
        min_bits = int(self._cache.min_bits[scorer.symbol])
        self._jobs = [
            (bits, expansion)
            for bits in range(min_bits, min_bits + _MAX_EXTRA_BITS)
            for expansion in scorer.expansions
            if expansion.call and expansion.call.name in _SCREENED_OPS
        ][::-1]
        self._pending: Iterator[float] | None = None
        self.n_screened = 0

    @property
    def is_finished(self) -> bool:
        return not self._jobs or self._cache.is_full

    def screen_values(self, max_count: int) -> None:
        """Continue until `max_count` values have been screened in all."""
        while self.n_screened < max_count and not self.is_finished:
            bits, expansion = self._jobs[-1]
            if self._pending is None:
                operand_bits = bits - self._scorer.expansions[expansion]
                self._cache.prepare_operands(expansion, operand_bits)
                self._pending = self._screen_expansion(expansion, operand_bits, bits)
            if (work := next(self._pending, None)) is None:
                self._pending = None
                self._jobs.pop()
            self._account.charge_work(work or WORK_PER_BATCH)

    def _screen_expansion(
        self, expansion: Expansion, operand_bits: int, bits: int
    ) -> Iterator[float]:
        """Yield the work of each batch."""
        assert expansion.call is not None
        sources = [self._cache.by_symbol[symbol] for symbol in expansion.symbols]
        products, op = (
            self._cache.list_products(expansion, operand_bits),
            _SCREENED_OPS[expansion.call.name],
        )
        for indices in _generate_operand_pairs(products, expansion.is_symmetric):
            size = len(indices)
            scores = np.empty(size, np.int64)
            _score_orderings(op.value, indices, sources[0].values, sources[1].values, scores)
            self.n_screened += size
            batch, derivations = Batch(expansion, sources, indices, np.empty(0), 0), []
            for _ in range(min(_N_SURVIVORS, size)):
                derivations.append(batch.get_derivation(best := int(scores.argmax())))
                scores[best] = -1
            values = np.array(
                [self._rows.evaluate_tokens(get_tokens(item)) for item in derivations]
            )
            lengths = np.full(len(values), bits)
            work = self._scorer.score_values(values, lengths, derivations.__getitem__, 0.0)[1]
            yield (
                work
                + _WORK_PER_VALUE * size
                + len(values) * (_WORK_PER_SURVIVOR + 20 * values.shape[1])
            )


def _generate_operand_pairs(
    products: list[list[tuple[int, int]]], is_symmetric: bool
) -> Iterator[Int32Array]:
    """The smaller range of a product varies fastest, so that its values stay in the CPU cache."""
    for step in (1, -1):
        ordered = [
            [left, right][::step]
            for left, right in products
            if (left[1] - left[0] >= right[1] - right[0]) == (step == 1)
        ]
        if not ordered:
            continue
        ranges = np.array(ordered, kernels.RANGE_DTYPE)
        cursor, indices = np.array([0, *ranges["start"][0]]), np.empty((_BATCH_SIZE, 2), np.int32)
        is_ascending = is_symmetric and step == 1
        while size := kernels.fill_operand_indices(ranges, is_ascending, cursor, indices):
            yield np.ascontiguousarray(indices[:size, ::step])


def find_screenable_scorer(
    scorers: Sequence[Scorer], grammar: NormalisedGrammar, rows: RowLayout
) -> ThresholdScorer | None:
    """Return a scorer whose values combine freely, so that they far outnumber their operands."""
    has_only_values = set(grammar.terminals) <= _VALUE_TERMINALS | grammar.fixed_tokens.keys()
    if not has_only_values or len(rows.starts) < 2 or rows.is_real.sum() <= 2 * _ROWS_PER_SIDE:
        return None
    for scorer in scorers:
        if isinstance(scorer, ThresholdScorer) and any(
            call and call.name in _SCREENED_OPS and symbols == (scorer.symbol,) * 2
            for call, symbols in scorer.expansions
        ):
            return scorer
    return None


def _draw_sample(rows: RowLayout) -> RowLayout:
    """Draw rows that prefer the best constant label, then rows that prefer another."""
    prefers_constant = (rows.losses.argmin(axis=1) == rows.total_losses.argmin())[rows.group_ids]
    order = np.argsort(np.random.PCG64(0).random_raw(rows.n_rows), kind="stable")
    order = order[rows.is_real[order]]
    sides = [order[prefers_constant[order]], order[~prefers_constant[order]]]
    indices = np.concatenate(
        [np.resize(side if len(side) else order, _ROWS_PER_SIDE) for side in sides]
    )
    outputs = rows.problem.loss_matrix.outputs
    matrix = LossMatrix(np.repeat([0, 1], _ROWS_PER_SIDE), np.ones((2, len(outputs))), outputs)
    return RowLayout(replace(rows.problem.take_rows(indices), loss_matrix=matrix), ())


@entry_kernel
def _score_orderings(
    op: int, operand_indices: Int32Array, left: Float64Array, right: Float64Array, out: Int64Array
) -> None:
    """Write the absolute difference between the concordant and the discordant pairs of rows."""
    n_rows = 2 * _ROWS_PER_SIDE
    values = np.empty(n_rows + _PAIRS_PER_ROW, np.float32)
    for i in range(len(out)):
        x, y = np.uint64(operand_indices[i, 0]), np.uint64(operand_indices[i, 1])
        if op == ArithmeticOp.MUL.value:
            for row in range(n_rows):
                values[row] = left[x, row] * right[y, row]
        elif op == ArithmeticOp.DIV.value:
            for row in range(n_rows):
                values[row] = np.float32(left[x, row]) / np.float32(right[y, row])
        else:
            sign = 1.0 if op == ArithmeticOp.ADD.value else -1.0
            for row in range(n_rows):
                values[row] = left[x, row] + sign * right[y, row]
        for shift in range(_PAIRS_PER_ROW):
            values[n_rows + shift] = values[_ROWS_PER_SIDE + shift]
        balance = np.int32(0)
        for shift in range(_PAIRS_PER_ROW):
            for row in range(_ROWS_PER_SIDE):
                first, second = values[row], values[_ROWS_PER_SIDE + shift + row]
                balance = np.int32(balance + np.int32(first < second) - np.int32(first > second))
        out[i] = abs(balance)
