"""First-order Markov sources: stationary distribution, entropy rate, and the rates of codes."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from math import fsum, gcd
from random import Random
from typing import Any

import numpy as np

from mdlcode.coding.workbench.distribution import Distribution, as_symbol_dict
from mdlcode.coding.workbench.methods import construct
from mdlcode.coding.workbench.notation import format_symbol, parse_items, parse_numbers
from mdlcode.coding.workbench.report import Facts, Report, Reportable, Symbol, Table
from mdlcode.coding.workbench.streams.alphabet import Alphabet, Message
from mdlcode.coding.workbench.streams.arithmetic import AdaptiveArithmeticCode, ArithmeticCode
from mdlcode.coding.workbench.streams.base import StreamCode
from mdlcode.coding.workbench.streams.lempel_ziv import LZ77, LZ78, LZW
from mdlcode.coding.workbench.streams.tunstall import TunstallCode
from mdlcode.errors import MDLCodeError
from mdlcode.utils.validation import check_count

MAX_STATES = 32  # the exact solution takes cubic time, on integers that grow with the size
MAX_SAMPLE_LENGTH = 10_000_000
DEFAULT_SAMPLE_LENGTH = 10_000  # short enough that nothing is compiled
_TUNSTALL_BITS = 12
_MAX_EXACT_DENOMINATOR = 10**9  # a larger one is displayed as a decimal


class MarkovSource(Reportable):
    """A stationary Markov chain whose states are the symbols.

    `transitions` has a row of next-state probabilities for each state: a mapping of rows, a list
    of rows for the states a, b, c, ..., or a string with rows separated by semicolons or newlines.
    In a mapping, a row that is itself a mapping may omit states of probability 0.

    >>> source = MarkovSource("0.9 0.1; 0.5 0.5")
    >>> source.stationary_distribution
    {'a': Fraction(5, 6), 'b': Fraction(1, 6)}
    >>> round(source.entropy_rate, 4)
    0.5575
    """

    def __init__(
        self, transitions: Mapping[Any, Any] | Iterable[Any], *, normalize: bool = False
    ) -> None:
        if isinstance(transitions, str):
            transitions = split_rows(transitions)
        if hasattr(transitions, "iterrows"):  # `items` of a DataFrame gives its columns
            transitions = dict(transitions.iterrows())
        rows = as_symbol_dict(transitions)
        check_count("The number of states", len(rows), 1, MAX_STATES)
        self.states = list(rows)
        self.transitions = {
            state: self._parse_row(state, row, normalize) for state, row in rows.items()
        }

    @cached_property
    def stationary_distribution(self) -> dict[Any, Fraction]:
        """The exact solution of πP = π. Raises `MDLCodeError` if it is not unique."""
        rows = list(self.transitions.values())
        # In the unknowns π(i) / total(i), the balance equations have integer coefficients.
        equations = [
            [row.weights[state] - row.total * (row is own_row) for row in rows] + [0]
            for state, own_row in self.transitions.items()
        ]
        equations[-1] = [*(row.total for row in rows), 1]  # replaces a redundant equation
        if (solution := _solve_linear_system(equations)) is None:
            raise MDLCodeError(
                "The chain has several closed classes of states, so its stationary distribution "
                "is not unique. Analyse each class separately."
            )
        items = zip(self.states, solution, rows, strict=True)
        return {state: value * row.total for state, value, row in items}

    @property
    def entropy_rate(self) -> float:
        """The entropy of the next state given the current one, in bits per symbol."""
        stationary = self.stationary_distribution
        return fsum(stationary[state] * row.entropy() for state, row in self.transitions.items())

    def sample(self, length: int, seed: int = 0) -> Message:
        """Return a random message whose first symbol has the stationary distribution."""
        length = check_count("length", length, 0, MAX_SAMPLE_LENGTH)
        rng = Random(check_count("seed", seed, 0, 2**64))
        boundaries = [_list_boundaries(row.probabilities) for row in self.transitions.values()]
        current = _list_boundaries(self.stationary_distribution)
        indices = []
        for _ in range(length):
            indices.append(state := bisect_right(current, rng.random()))
            current = boundaries[state]
        return Alphabet(self.states).to_message(np.array(indices, np.int32))

    def report(self) -> Report:
        """Return the transition matrix, the stationary distribution and the entropy rate."""
        rows = [
            [
                Symbol(state),
                " ".join(map(row.format_weight, row.weights.values())),
                _simplify_fraction(self.stationary_distribution[state]),
                row.entropy(),
            ]
            for state, row in self.transitions.items()
        ]
        facts = {"Entropy rate": self.entropy_rate, "Marginal entropy": self._marginal.entropy()}
        columns = ["state", "transitions", "stationary", "entropy"]
        return Report([Table(columns, rows, "states"), Facts(facts)])

    @property
    def steps(self) -> Report:
        """The balance equations, and the sum that gives the entropy rate."""
        equations = []
        for target in self.states:
            terms = (
                f"{row.format_weight(row.weights[target])} π({format_symbol(state)})"
                for state, row in self.transitions.items()
                if row.weights[target]
            )
            equations.append([f"π({format_symbol(target)}) = {' + '.join(terms) or 0}"])
        rate_terms = (
            f"{float(self.stationary_distribution[state]):.4f}×{row.entropy():.4f}"
            for state, row in self.transitions.items()
        )
        return Report(
            [
                "The stationary distribution π sums to 1 and is unchanged by a transition.",
                Table(["balance equation"], equations, "steps"),
                "The entropy rate is the mean under π of the entropy of each row: "
                f"{' + '.join(rate_terms)} = {self.entropy_rate:.4f}.",
            ]
        )

    def compare_codes(self, length: int = DEFAULT_SAMPLE_LENGTH, seed: int = 0) -> Report:
        """Return the bits per symbol of each code on one sample, beside the entropy rate."""
        length = check_count("length", length, 1, MAX_SAMPLE_LENGTH)
        message, marginal = self.sample(length, seed), self._marginal
        stream_codes: dict[str, StreamCode] = {
            f"tunstall:{_TUNSTALL_BITS}": TunstallCode(marginal, _TUNSTALL_BITS),
            "arithmetic": ArithmeticCode(marginal),
            "adaptive, order 1": AdaptiveArithmeticCode(self.states, order=1),
            "lz77": LZ77(self.states),
            "lz78": LZ78(self.states),
            "lzw": LZW(self.states),
        }
        bits = self._count_huffman_bits(message)
        bits |= {name: len(code.encode(message)) for name, code in stream_codes.items()}
        rate = self.entropy_rate
        rows = [[name, total / length, total / length - rate] for name, total in bits.items()]
        note = (
            f"Measured on a sample of {length:,} symbols. The huffman, tunstall and arithmetic "
            "codes use only the stationary distribution, so the marginal entropy limits them."
        )
        return Report([Table(["code", "bits per symbol", "excess"], rows, "codes"), note])

    @cached_property
    def _marginal(self) -> Distribution[Any]:
        # As floats, since the exact denominators can exceed the limit of a Distribution.
        stationary = self.stationary_distribution.items()
        return Distribution({state: float(probability) for state, probability in stationary})

    def _count_huffman_bits(self, message: Message) -> dict[str, int]:
        indices, n_states = Alphabet(self.states).to_indices(message), len(self.states)
        codes = [construct(source) for source in (*self.transitions.values(), self._marginal)]
        lengths = np.array(
            [[code.lengths.get(state, 0) for state in self.states] for code in codes]
        )
        previous = np.append(n_states, indices[:-1])  # the first symbol uses the marginal code
        return {
            "huffman": int(lengths[n_states, indices].sum()),
            "huffman per state": int(lengths[previous, indices].sum()),
        }

    def _parse_row(self, state: Any, row: Any, normalize: bool) -> Distribution[Any]:
        try:
            if isinstance(row, str):
                state_by_name = {str(name): name for name in self.states}
                if all(name is None for name, _ in parse_items(row)):
                    row = list(parse_numbers(row).values())
                else:
                    items = parse_numbers(row).items()
                    row = {state_by_name.get(name, name): value for name, value in items}
            if not hasattr(row, "items"):
                values = list(as_symbol_dict(row).values())
                if len(values) != len(self.states):
                    raise MDLCodeError(
                        f"It has {len(values)} value(s), but the matrix has {len(self.states)} "
                        "row(s). The matrix must be square, with no title or header."
                    )
                row = dict(zip(self.states, values, strict=True))
            row = dict(row.items())
            if unknown := [name for name in row if name not in self.states]:
                raise MDLCodeError(f"The state {unknown[0]!r} has no row.")
            return Distribution(
                {name: row.get(name, 0) for name in self.states}, normalize=normalize
            )
        except MDLCodeError as error:
            raise MDLCodeError(f"In the row of state {state!r}: {error}") from None


def split_rows(text: str) -> list[str]:
    """Split a matrix into rows, at newlines if it has several lines and otherwise at semicolons."""
    lines = text.strip().splitlines()
    return [row for row in (lines if len(lines) > 1 else text.split(";")) if row.strip(" \t,;")]


def _list_boundaries(probabilities: Mapping[Any, Fraction]) -> list[float]:
    return list(map(float, accumulate(probabilities.values())))


def _simplify_fraction(value: Fraction) -> Fraction | float:
    return value if value.denominator <= _MAX_EXACT_DENOMINATOR else float(value)


def _solve_linear_system(rows: list[list[int]]) -> list[Fraction] | None:
    """Solve an augmented integer matrix by Gauss-Jordan elimination. Return None if singular."""
    for column in range(len(rows)):
        pivot_index = next(
            (index for index in range(column, len(rows)) if rows[index][column]), None
        )
        if pivot_index is None:
            return None
        rows[column], rows[pivot_index] = rows[pivot_index], rows[column]
        pivot = rows[column]
        for index, row in enumerate(rows):
            if index != column and row[column]:
                pairs = zip(row, pivot, strict=True)
                reduced = [value * pivot[column] - above * row[column] for value, above in pairs]
                divisor = gcd(*reduced) or 1
                rows[index] = [value // divisor for value in reduced]
    return [Fraction(row[-1], row[index]) for index, row in enumerate(rows)]
