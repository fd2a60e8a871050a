"""The code of LABEL in regression: a number on the scale of the pilot's targets.

It is a threshold code whose base values are round numbers at the pilot's quantiles. Each further
bisection about halves the distance to a value, so precision adapts to a skewed target.
"""

import sys
from bisect import bisect_left
from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise
from math import inf, isfinite
from typing import NamedTuple, cast

import numpy as np
from bitarray import bitarray
from numpy.typing import ArrayLike

from mdlcode.errors import MDLCodeError
from mdlcode.utils.arrays import Float64Array, Int64Array
from mdlcode.vocabulary.reals import Rounding
from mdlcode.vocabulary.scales import NUMBERS
from mdlcode.vocabulary.terminal import TerminalCode
from mdlcode.vocabulary.terms import Constant, OutputType, Token
from mdlcode.vocabulary.thresholds import ThresholdCode

# Stored codewords depend on this. More bands follow the distribution more closely, and lengthen
# the shortest codewords, which take 4 bits with 7 bands.
_N_QUANTILE_BANDS = 7
_MAX_LISTED_BITS = 12  # about 130 values; enumeration treats longer codewords as escapes
_MAX_GRID_SIZE = 2**18  # limits the time of `list_values` to a few seconds


class ValueGrid(NamedTuple):
    """Outputs in increasing order, with the length of each one's codeword."""

    values: Float64Array
    length_bits: Int64Array


class NumericOutputCode(TerminalCode[Constant]):
    """Encodes any finite number. `pilot_targets` must hold no certified row.

    >>> code = NumericOutputCode(range(100, 800))
    >>> code.list_values(max_bits=4).values.tolist()
    [150.0, 250.0, 350.0, 450.0, 550.0, 650.0, 750.0]
    >>> [tuple(rounding) for rounding in code.list_roundings(412.3, max_bits=9)]
    [(150, 3), (450, 4), (400, 5), (420, 8), (410, 9)]
    """

    output_type = OutputType.NUMBER

    def __init__(self, pilot_targets: ArrayLike) -> None:
        self._code = ThresholdCode(NUMBERS, _choose_base_values(pilot_targets))

    @property
    def kraft_sum(self) -> Fraction:
        return self._code.kraft_sum

    def accepts_token(self, token: Token) -> bool:
        if not isinstance(token, Constant) or isinstance(token.value, str):
            return False
        value = token.value
        return abs(value) <= sys.float_info.max and NUMBERS.to_position(value) == value

    def list_unescaped_tokens(self) -> Iterable[tuple[Constant, int]]:
        values = self.list_values(_MAX_LISTED_BITS).values.tolist()
        return self.sort_by_length(map(self.make_token, values))

    def encode(self, symbol: Constant, /) -> bitarray:
        if not self.accepts_token(symbol):
            raise MDLCodeError(f"A regression output must be a finite number; got {symbol}.")
        return self._code.encode(cast(float, symbol.value))

    def read(self, bits: bitarray, start: int = 0) -> tuple[Constant, int]:
        value, end = self._code.read(bits, start)
        return Constant(cast(float, value)), end

    def make_token(self, value: float) -> Constant:
        """Return the token of a finite `value` as the decoder gives it: 3, not 3.0."""
        return Constant(NUMBERS.to_position(float(value)))

    def list_values(
        self, max_bits: float = inf, *, low: float = -inf, high: float = inf, resolution: float = 0
    ) -> ValueGrid:
        """Return the outputs of at most `max_bits` in [low, high], and the nearest one each side.

        An interval no wider than `resolution` is not bisected, so the result is the shortest
        codewords that cover the range at that resolution.
        """
        code = self._code
        lengths = {base: code.get_base_bits(i) for i, base in enumerate(code.base_positions)}
        stack = [(index, *edges, 0) for index, edges in enumerate(pairwise(code.edges))]
        while stack:
            index, left, right, depth = stack.pop()
            if right <= low or left >= high or right - left <= resolution:
                continue
            bits = code.get_path_bits(index, depth)
            if bits <= max_bits and (middle := code.find_midpoint(left, right)) is not None:
                lengths[middle] = bits
                stack += [(index, left, middle, depth + 1), (index, middle, right, depth + 1)]
            if len(lengths) > _MAX_GRID_SIZE:
                raise MDLCodeError(
                    f"max_bits={max_bits} and resolution={resolution} give more than "
                    f"{_MAX_GRID_SIZE:,} outputs. Lower max_bits or raise resolution."
                )
        # Integers beyond float precision have codewords, but would not survive in the array.
        values = sorted(v for v, bits in lengths.items() if bits <= max_bits and float(v) == v)
        start = max(bisect_left(values, low) - (low not in values), 0)
        values = values[start : bisect_left(values, high) + 1]
        length_bits = np.array([lengths[value] for value in values], np.int64)
        return ValueGrid(np.array(values, np.float64), length_bits)

    def list_roundings(self, value: float, max_bits: float = inf) -> list[Rounding]:
        """Return the Pareto frontier of length and distance to `value`, shortest first."""
        if not isfinite(value):
            raise MDLCodeError(f"value must be finite; got {value}.")
        code, position = self._code, NUMBERS.to_position(float(value))
        candidates = [
            Rounding(base, code.get_base_bits(index))
            for index, base in enumerate(code.base_positions)
        ]
        if position not in code.base_positions:
            index = bisect_left(code.base_positions, position)
            for depth, middle in enumerate(code.trace_midpoints(index, position)):
                if (bits := code.get_path_bits(index, depth)) > max_bits:
                    break
                candidates.append(Rounding(middle, bits))
        candidates.sort(key=lambda rounding: (rounding.length_bits, abs(rounding.value - position)))
        frontier: list[Rounding] = []
        for rounding in candidates:
            is_closer = not frontier or (
                abs(rounding.value - position) < abs(frontier[-1].value - position)
            )
            if rounding.length_bits <= max_bits and (is_closer or rounding.value == position):
                frontier.append(rounding)
        return frontier


def _choose_base_values(pilot_targets: ArrayLike) -> list[float]:
    """Return a round value from each quantile band. A value that fills a band is kept exactly."""
    targets = np.asarray(pilot_targets, np.float64).ravel()
    targets = np.sort(targets[np.isfinite(targets)])
    if not len(targets):
        return []
    ranks = np.arange(_N_QUANTILE_BANDS + 1) * (len(targets) - 1) // _N_QUANTILE_BANDS
    quantiles = map(NUMBERS.to_position, targets[ranks].tolist())
    return list({NUMBERS.in_gap(low, high) for low, high in pairwise(quantiles)})
