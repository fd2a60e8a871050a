"""A codeword for every threshold of one column."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import inf

from bitarray import bitarray

from mdlcode.coding import EliasGamma, PrefixCode, StreamError, TruncatedBinary
from mdlcode.coding.prefix import make_truncation_error
from mdlcode.errors import MDLCodeError
from mdlcode.vocabulary.scales import Scale, get_scale
from mdlcode.vocabulary.terms import Threshold

_DEPTH_CODE = EliasGamma()
_MIN_RELATIVE_STEP = 2**-50  # a smaller step from a large float would be lost to rounding


class ThresholdCode(PrefixCode[Threshold]):
    """Encodes a base threshold, or an interval between base thresholds and a path within it.

    A path is its length, then one bit per bisection: 0 for the lower half and 1 for the upper.
    Interval i is from `edges[i]` to `edges[i + 1]`.
    """

    def __init__(self, scale: Scale, base_positions: Sequence[float] = ()) -> None:
        self.scale = scale
        self.base_positions = sorted(base_positions) or [scale.origin]
        self.edges = [-inf, *self.base_positions, inf]
        self._head_code = TruncatedBinary(2 * len(self.base_positions) + 1)
        self._span = float(self.base_positions[-1]) - float(self.base_positions[0]) or scale.unit

    @property
    def kraft_sum(self) -> Fraction:
        """An upper bound: it includes paths beyond float precision, which encode nothing."""
        return self._head_code.kraft_sum * _DEPTH_CODE.kraft_sum

    def get_base_bits(self, base_index: int) -> int:
        return self._head_code.length_bits(base_index)

    def get_path_bits(self, interval_index: int, depth: int) -> int:
        """Return the length of the codewords that are `depth` bisections inside an interval."""
        head_bits = self._head_code.length_bits(len(self.base_positions) + interval_index)
        return head_bits + 2 * (depth + 1).bit_length() - 1 + depth

    def find_midpoint(self, low: float, high: float) -> float | None:
        """Return the position that bisects (low, high), or None if the interval is empty."""
        scale = self.scale
        if -inf < low and high < inf:
            return scale.bisect_interval(low, high)
        if high == inf:
            edge, limit, sign, base = low, scale.max_position, 1, self.base_positions[-1]
        else:
            edge, limit, sign, base = high, scale.min_position, -1, self.base_positions[0]
        # Outward steps grow by squaring, so that distant values have short paths.
        distance = abs(float(edge) - base)
        squared_distance = distance / self._span * distance
        step = 2 * max(self._span, distance, squared_distance, abs(edge) * _MIN_RELATIVE_STEP)
        outer = scale.to_position(
            min(max(edge + sign * step, scale.min_position), scale.max_position)
        )
        if outer == limit:
            return None if edge == limit else limit
        return scale.find_roundest_value(*sorted((edge, outer)))

    def trace_midpoints(self, interval_index: int, position: float) -> Iterator[float]:
        """Yield the midpoint at each depth, up to `position` itself if it has a codeword."""
        low, high = self.edges[interval_index : interval_index + 2]
        while (middle := self.find_midpoint(low, high)) is not None:
            yield middle
            if middle == position:
                return
            low, high = (middle, high) if position > middle else (low, middle)

    def encode(self, symbol: Threshold, /) -> bitarray:
        if get_scale(symbol) is not self.scale or symbol != symbol or symbol in (inf, -inf):
            raise MDLCodeError(f"The code has no codeword for the value {symbol!r}.")
        position = self.scale.to_position(symbol)
        index = bisect_left(self.base_positions, position)
        if position == self.edges[index + 1]:
            return self._head_code.encode(index)
        midpoints = list(self.trace_midpoints(index, position))
        if midpoints[-1:] != [position]:
            raise MDLCodeError(f"The code has no codeword for the value {symbol!r}.")
        path = bitarray([position > middle for middle in midpoints[:-1]])
        head = self._head_code.encode(len(self.base_positions) + index)
        return head + _DEPTH_CODE.encode(len(midpoints)) + path

    def read(self, bits: bitarray, start: int = 0) -> tuple[Threshold, int]:
        head, offset = self._head_code.read(bits, start)
        interval_index = head - len(self.base_positions)
        if interval_index < 0:
            return self.scale.to_threshold(self.base_positions[head]), offset
        n_midpoints, offset = _DEPTH_CODE.read(bits, offset)
        end = offset + n_midpoints - 1
        if end > len(bits):
            raise make_truncation_error(len(bits), start)
        low, high = self.edges[interval_index : interval_index + 2]
        while (middle := self.find_midpoint(low, high)) is not None:
            if offset == end:
                return self.scale.to_threshold(middle), end
            low, high = (middle, high) if bits[offset] else (low, middle)
            offset += 1
        raise StreamError(f"The codeword at bit {start} encodes no threshold.", offset)
