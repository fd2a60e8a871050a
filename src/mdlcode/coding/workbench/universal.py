"""Universal code lengths and their regret, and the choice of a Markov order by them.

Under order r, the first r symbols cost log2(alphabet size) bits each. Every later symbol is coded
with the counts of its context, which is the r symbols before it.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from math import fsum, lgamma, log, log2
from typing import Any, NamedTuple

import numpy as np

from mdlcode.coding.integers import EliasGamma
from mdlcode.coding.workbench.report import Facts, Report, Reportable, Symbol, Table
from mdlcode.coding.workbench.streams.alphabet import Alphabet, as_sequence
from mdlcode.coding.workbench.streams.estimators import (
    COUNT_SCALE,
    MAX_ORDER,
    SCALED_PRIORS,
    check_method_name,
)
from mdlcode.errors import MDLCodeError
from mdlcode.utils.arrays import Int32Array, Int64Array
from mdlcode.utils.validation import check_count

METHODS = ("two-part", "laplace", "kt", "nml")
MAX_EXPLAINED_LENGTH = 1_000
_DENSE_TABLE_FACTOR = 4  # up to this many table entries per symbol, counting is faster than sorting
_FACTORISED_NML_NOTE = (
    "Above order 0, nml normalises each context separately (factorised NML), which approximates "
    "the NML code length."
)


class _Counts(NamedTuple):
    """The positive counts of each context, and of each pair of a context and a symbol."""

    by_context: Int64Array
    by_pair: Int64Array


@dataclass(frozen=True, repr=False)
class UniversalLengths(Reportable):
    """The ideal code lengths of one message under one Markov `order`, by method, in bits."""

    order: int
    maximum_likelihood_bits: float
    bits: dict[str, float]
    _alphabet: Alphabet
    _indices: Int32Array

    @property
    def regrets(self) -> dict[str, float]:
        """Each method's excess over the code length under the maximum likelihood parameters."""
        return {method: bits - self.maximum_likelihood_bits for method, bits in self.bits.items()}

    def report(self) -> Report:
        """Return the code length and the regret of each method."""
        rows = [[method, bits, self.regrets[method]] for method, bits in self.bits.items()]
        facts = {
            "Symbols": len(self._indices),
            "Alphabet size": len(self._alphabet),
            "Order": self.order,
            "Maximum likelihood bits": self.maximum_likelihood_bits,
        }
        notes = [_FACTORISED_NML_NOTE] if self.order else []
        return Report([Table(["method", "bits", "regret"], rows, "methods"), Facts(facts), *notes])

    @property
    def steps(self) -> Report:
        """The probability that the Laplace and KT estimators assign to each symbol in turn."""
        check_count("The message length for steps", len(self._indices), 0, MAX_EXPLAINED_LENGTH)
        indices, alphabet = self._indices.tolist(), self._alphabet
        counts: dict[tuple[int, ...], Counter[int]] = {}
        rows = []
        for position, symbol in enumerate(indices):
            context = tuple(indices[max(0, position - self.order) : position])
            seen = counts.setdefault(context, Counter())
            count, total = seen[symbol], seen.total()
            probabilities = [
                Fraction(COUNT_SCALE * count + prior, COUNT_SCALE * total + len(alphabet) * prior)
                for prior in (SCALED_PRIORS["laplace"], SCALED_PRIORS["kt"])
            ]
            label = Symbol(alphabet.symbols[symbol])
            rows.append([alphabet.format_phrase(context), label, count, total, *probabilities])
            seen[symbol] += 1
        introduction = (
            f"With k = {len(alphabet)} symbols, Laplace predicts (count + 1) / (total + k) and KT "
            "(count + 1/2) / (total + k/2), from the earlier symbols in the same context. A code "
            "length is log2 of 1 over the product. The two-part code sends the table of counts, "
            "then uses their frequencies. NML divides the maximum likelihood by its sum over all "
            "messages of this length."
        )
        columns = ["context", "symbol", "count", "total", "laplace", "kt"]
        return Report([introduction, Table(columns, rows, "steps")])


@dataclass(frozen=True, repr=False)
class OrderSelection(Reportable):
    """The code lengths of a message for each Markov order from 0, and the best under `method`."""

    method: str
    lengths: list[UniversalLengths]

    @property
    def order(self) -> int:
        """The order with the shortest description under `method`; of equal ones, the lowest."""
        return self.find_best_order(self.method)

    def compute_total_bits(self, method: str) -> list[float]:
        """Return, for each order r, the gamma codeword length of r + 1 plus the code length."""
        method = check_method_name("method", method, METHODS)
        return [_count_order_bits(entry.order) + entry.bits[method] for entry in self.lengths]

    def find_best_order(self, method: str) -> int:
        """Return the order that minimises `compute_total_bits(method)`."""
        return int(np.argmin(np.round(self.compute_total_bits(method), 9)))

    def report(self) -> Report:
        """Return the total bits for each order and method, and the order that each selects."""
        totals = list(map(self.compute_total_bits, METHODS))
        rows = [
            [order, entry.maximum_likelihood_bits, *(column[order] for column in totals)]
            for order, entry in enumerate(self.lengths)
        ]
        facts: dict[str, object] = {
            f"Best by {method}": self.find_best_order(method) for method in METHODS
        }
        note = "Each method's total includes the Elias gamma codeword of the order plus 1. "
        return Report(
            [
                Table(["order", "maximum likelihood", *METHODS], rows, "orders"),
                Facts(facts | {"Selected order": self.order}),
                note + _FACTORISED_NML_NOTE,
            ]
        )


def compute_universal_lengths(
    message: Iterable[Any], order: int = 0, *, alphabet: Iterable[Any] | None = None
) -> UniversalLengths:
    """Return the two-part, Laplace, Krichevsky-Trofimov and NML code lengths of `message`.

    `alphabet` defaults to the symbols that occur, and is not charged for.

    >>> round(2 ** compute_universal_lengths("aab").bits["laplace"])
    12
    """
    order = check_count("order", order, 0, MAX_ORDER)
    symbols, indices = _index_message(message, alphabet)
    *_, counts = _count_contexts(indices, len(symbols), order)
    return _compute_lengths(symbols, indices, order, counts)


def select_markov_order(
    message: Iterable[Any],
    max_order: int = 4,
    method: str = "kt",
    *,
    alphabet: Iterable[Any] | None = None,
) -> OrderSelection:
    """Select the Markov order, from 0 to `max_order`, that gives the shortest description.

    >>> select_markov_order("aab" * 30).order
    2
    """
    max_order = check_count("max_order", max_order, 0, MAX_ORDER)
    method = check_method_name("method", method, METHODS)
    symbols, indices = _index_message(message, alphabet)
    counts_by_order = enumerate(_count_contexts(indices, len(symbols), max_order))
    lengths = [_compute_lengths(symbols, indices, *item) for item in counts_by_order]
    return OrderSelection(method, lengths)


def compute_nml_regret(length: int, alphabet_size: int) -> float:
    """Return log2 of the sum of the maximum likelihoods of all messages of `length` symbols.

    With n = `length` and k = `alphabet_size`, the sum has the terms t(0) = 1 and
    t(j) = t(j - 1) (n - j + 1) (k + j - 2) / (n j), for j up to n.

    >>> round(2 ** compute_nml_regret(2, 2), 9)
    2.5
    """
    length = check_count("length", length)
    if check_count("alphabet_size", alphabet_size, 1) == 1 or not length:
        return 0.0
    # The terms peak before j = sqrt(n k), then fall at least as fast as exp(-j**2 / 2n).
    n_terms = min(length, int((length * alphabet_size) ** 0.5 + 12 * length**0.5) + 1)
    j = np.arange(1.0, n_terms + 1)
    log_terms = np.cumsum(np.log2((length - j + 1) * (alphabet_size + j - 2) / (length * j)))
    return float(np.logaddexp2.reduce(log_terms, initial=0.0))


def _count_order_bits(order: int) -> int:
    return EliasGamma().length_bits(order + 1)


def _index_message(
    message: Iterable[Any], symbols: Iterable[Any] | None
) -> tuple[Alphabet, Int32Array]:
    sequence = as_sequence(message)
    alphabet = Alphabet.from_message(sequence) if symbols is None else Alphabet(symbols)
    if not alphabet.symbols:
        raise MDLCodeError("There are no symbols. Give a non-empty message or an alphabet.")
    return alphabet, alphabet.to_indices(sequence)


def _count_contexts(indices: Int32Array, alphabet_size: int, max_order: int) -> Iterator[_Counts]:
    """Yield the counts for each order. The pairs of one order are the contexts of the next."""
    context_ids, n_contexts = np.zeros(len(indices), np.int64), 1
    for order in range(max_order + 1):
        pairs = context_ids * alphabet_size + indices[order:]
        if n_contexts * alphabet_size <= _DENSE_TABLE_FACTOR * len(pairs):
            table = np.bincount(pairs)
            pair_ids, by_pair = (np.cumsum(table > 0) - 1)[pairs], table[table > 0]
        else:
            _, pair_ids, by_pair = np.unique(pairs, return_inverse=True, return_counts=True)
        by_context = np.bincount(context_ids)
        yield _Counts(by_context[by_context > 0], by_pair)
        context_ids, n_contexts = pair_ids[:-1], len(by_pair)


def _compute_lengths(
    alphabet: Alphabet, indices: Int32Array, order: int, counts: _Counts
) -> UniversalLengths:
    size = len(alphabet)
    initial_bits = min(order, len(indices)) * log2(size)
    likelihood_bits = (
        initial_bits
        + _sum_over_counts(counts.by_context, lambda count: count * log2(count))
        - _sum_over_counts(counts.by_pair, lambda count: count * log2(count))
    )
    table_bits = _log2_binomial(max(0, len(indices) - order), size ** (order + 1) - 1)
    nml_regret = _sum_over_counts(counts.by_context, lambda count: compute_nml_regret(count, size))
    bits = {
        "two-part": likelihood_bits + table_bits,
        "laplace": initial_bits + _compute_mixture_bits(counts, size, "laplace"),
        "kt": initial_bits + _compute_mixture_bits(counts, size, "kt"),
        "nml": likelihood_bits + nml_regret,
    }
    return UniversalLengths(order, likelihood_bits, bits, alphabet, indices)


def _compute_mixture_bits(counts: _Counts, alphabet_size: int, estimator: str) -> float:
    """Return log2(1/p), where p is the product of the estimator's sequential predictions."""
    prior = SCALED_PRIORS[estimator] / COUNT_SCALE
    total = alphabet_size * prior
    denominator = _sum_over_counts(counts.by_context, lambda n: lgamma(n + total) - lgamma(total))
    numerator = _sum_over_counts(counts.by_pair, lambda n: lgamma(n + prior) - lgamma(prior))
    return (denominator - numerator) / log(2)


def _sum_over_counts(counts: Int64Array, function: Callable[[int], float]) -> float:
    values, repeats = np.unique(counts, return_counts=True)
    pairs = zip(values.tolist(), repeats.tolist(), strict=True)
    return fsum(function(value) * n_repeats for value, n_repeats in pairs)


def _log2_binomial(first: int, second: int) -> float:
    """Return log2 of (first + second)! / (first! second!), which lgamma loses for huge values."""
    smaller, larger = sorted((first, second))
    return float(np.log2(1 + float(larger) / np.arange(1, smaller + 1)).sum())
