"""Arithmetic codes with a fixed or an adaptive model."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

import numpy as np
from bitarray import bitarray
from bitarray.util import ba2int, int2ba, ones, zeros

from mdlcode.coding.prefix import StreamError, make_truncation_error
from mdlcode.coding.workbench.distribution import DistributionLike
from mdlcode.coding.workbench.report import Block, Drawing, Facts
from mdlcode.coding.workbench.streams import range_loops
from mdlcode.coding.workbench.streams.alphabet import as_sequence
from mdlcode.coding.workbench.streams.base import Frame, StreamCode, make_trailing_bits_error
from mdlcode.coding.workbench.streams.dispatch import select_loop
from mdlcode.coding.workbench.streams.estimators import (
    COUNT_SCALE,
    MAX_ORDER,
    SCALED_PRIORS,
    check_method_name,
)
from mdlcode.coding.workbench.streams.header import Header, make_invalid_error
from mdlcode.coding.workbench.streams.interval_drawing import IntervalDrawing
from mdlcode.coding.workbench.streams.intervals import (
    ExactCoder,
    Interval,
    ProbabilityModel,
    find_dyadic_subinterval,
)
from mdlcode.errors import MDLCodeError
from mdlcode.utils.arrays import Float64Array, Int32Array
from mdlcode.utils.validation import check_count

# Exact coding takes quadratic time. Stored streams depend on this value.
MAX_EXACT_LENGTH = 256
MAX_MODEL_COUNTS = 1 << 26  # 256 MB; allows order 2 on bytes
_N_PADDING_BITS = 64  # more than the range decoder reads beyond a codeword


class IntervalCode(StreamCode):
    """A code whose payload is the shortest dyadic interval inside the interval of the message."""

    max_explained_length = 64

    @abstractmethod
    def _get_model(self, header: Header) -> ProbabilityModel:
        """Return the model of a non-empty message."""

    @abstractmethod
    def _describe_model(self) -> str:
        """Return the sentence that introduces the steps."""

    def draw_intervals(self, message: Iterable[Any]) -> IntervalDrawing:
        """Return the exact interval after each symbol of a short `message`."""
        symbols = as_sequence(message)
        self._check_explained_length(len(symbols))
        header, indices = self._analyse_message(symbols)
        model = self._get_model(header) if header.length else ProbabilityModel([1])
        return IntervalDrawing(model, header.alphabet, indices.tolist())

    def _encode_payload(self, header: Header, indices: Int32Array) -> bitarray:
        encode = _encode_exact if header.length <= MAX_EXACT_LENGTH else _encode_finite
        value, n_bits = encode(self._get_model(header), indices)
        return int2ba(value, n_bits, "big") if n_bits else bitarray()

    def _decode_payload(self, frame: Frame) -> Int32Array:
        payload = frame.payload
        indices = self._decode_point(frame.header, payload + zeros(_N_PADDING_BITS))
        if indices is None:
            raise make_truncation_error(len(frame.bits), frame.start)
        # Without a header, accept any point of the interval, since textbooks choose different ones.
        if frame.start and (expected := self._encode_payload(frame.header, indices)) != payload:
            raise self._diagnose_payload(frame, indices, expected)
        return indices

    def _decode_point(self, header: Header, point: bitarray) -> Int32Array | None:
        """Return the message whose interval contains `point`, or None if `point` is too short."""
        decode = _decode_exact if header.length <= MAX_EXACT_LENGTH else _decode_finite
        return decode(self._get_model(header), point, header.length)

    def _diagnose_payload(
        self, frame: Frame, indices: Int32Array, expected: bitarray
    ) -> StreamError:
        """Return the error for a payload that decodes to `indices` but is not `expected`."""
        payload = frame.payload
        if payload[: len(expected)] == expected:
            return make_trailing_bits_error(frame.start + len(expected))
        upper_indices = self._decode_point(frame.header, payload + ones(_N_PADDING_BITS))
        is_determined = upper_indices is not None and np.array_equal(indices, upper_indices)
        if len(payload) < len(expected) or not is_determined:
            return make_truncation_error(len(frame.bits), frame.start)
        position = frame.start + (payload[: len(expected)] ^ expected).index(1)
        return make_invalid_error(position, "no codeword of a message of this length has that bit")

    def _explain_payload(self, frame: Frame) -> Iterator[Block]:
        header = frame.header
        indices = self._decode_payload(frame).tolist()
        drawing = IntervalDrawing(self._get_model(header), header.alphabet, indices)
        yield (
            f"{self._describe_model()} Start with [0, 1). Divide the interval among the symbols in "
            "proportion to their probabilities, and keep the part of the next symbol."
        )
        yield drawing.to_table()
        yield Drawing(str(drawing))
        yield (
            "The payload is the shortest bit string all of whose continuations, read as binary "
            "fractions, lie in the last interval."
        )
        yield Facts({"Ideal bits": drawing.ideal_bits})


class ArithmeticCode(IntervalCode):
    """The arithmetic code of independent symbols, whose order in `probabilities` is kept.

    If `probabilities` is None, each stream stores and uses the symbol counts of its message.

    >>> code = ArithmeticCode({"a": 0.5, "b": 0.25, "c": 0.25})
    >>> code.encode("bac")  # the length, then 10 0 11
    bitarray('0010010011')
    >>> code.decode("0010010011")
    'bac'
    """

    _uses_probabilities = True

    def __init__(self, probabilities: DistributionLike | None = None) -> None:
        super().__init__(probabilities=probabilities)

    def _get_model(self, header: Header) -> ProbabilityModel:
        assert header.source is not None
        return ProbabilityModel(list(header.source.positive_weights.values()))

    def _describe_model(self) -> str:
        if self.source is None:
            return "The probabilities are the frequencies in the message, which the header stores."
        return "The probabilities are fixed."


class AdaptiveArithmeticCode(IntervalCode):
    """An arithmetic code that predicts each symbol from the counts after the same `order` symbols.

    `estimator` is "kt" (Krichevsky-Trofimov), which adds 1/2 to each count, or "laplace", which
    adds 1.

    >>> code = AdaptiveArithmeticCode(order=1)
    >>> code.decode(code.encode("abababab"))
    'abababab'
    """

    def __init__(
        self, alphabet: Iterable[Any] | None = None, *, estimator: str = "kt", order: int = 0
    ) -> None:
        super().__init__(alphabet)
        self.estimator = check_method_name("estimator", estimator, SCALED_PRIORS)
        self.order = check_count("order", order, 0, MAX_ORDER)

    def _get_model(self, header: Header) -> ProbabilityModel:
        alphabet_size = len(header.alphabet)
        if alphabet_size ** (self.order + 1) > MAX_MODEL_COUNTS:
            raise MDLCodeError(
                f"order={self.order} with {alphabet_size} symbols needs more than "
                f"{MAX_MODEL_COUNTS:,} counts. Use a lower order."
            )
        return ProbabilityModel([SCALED_PRIORS[self.estimator]] * alphabet_size, self.order)

    def _describe_model(self) -> str:
        prior = SCALED_PRIORS[self.estimator] / COUNT_SCALE
        scope = f" after the same {self.order} symbol(s)" if self.order else ""
        return f"A symbol's probability is proportional to {prior:g} plus its count so far{scope}."


def _encode_exact(model: ProbabilityModel, indices: Int32Array) -> tuple[int, int]:
    coder = ExactCoder(model)
    for symbol in indices.tolist():
        coder.push_symbol(symbol)
    return find_dyadic_subinterval(coder.interval)


def _decode_exact(model: ProbabilityModel, point: bitarray, length: int) -> Int32Array:
    # No codeword is longer than this, and the time would grow with a long invalid tail.
    max_bits = length * (sum(model.weights) + COUNT_SCALE * length).bit_length() + _N_PADDING_BITS
    point = point[:max_bits]
    coder, value = ExactCoder(model), ba2int(point)
    for _ in range(length):
        coder.push_symbol(coder.find_symbol(value, len(point)))
    return np.array(coder.indices, np.int32)


def _encode_finite(model: ProbabilityModel, indices: Int32Array) -> tuple[int, int]:
    output = np.zeros(range_loops.MAX_BYTES_PER_SYMBOL * len(indices), np.uint8)
    encode = select_loop(range_loops.encode_range, len(indices))
    n_bytes, low, width = encode(indices, *_build_loop_model(model), output)
    value, n_bits = find_dyadic_subinterval(Interval(low, width, 1 << range_loops.PRECISION))
    # The addition propagates the last carry.
    return (int.from_bytes(output[:n_bytes].tobytes()) << n_bits) + value, 8 * n_bytes + n_bits


def _decode_finite(model: ProbabilityModel, point: bitarray, length: int) -> Int32Array | None:
    data = np.frombuffer((zeros(range_loops.N_LEADING_ZEROS, "big") + point).tobytes(), np.uint8)
    indices = np.zeros(length, np.int32)
    decode = select_loop(range_loops.decode_range, length)
    return indices if decode(data, *_build_loop_model(model), indices) else None


def _build_loop_model(model: ProbabilityModel) -> tuple[Float64Array, Int32Array, int]:
    """Return the `cumulative_priors`, `counts` and `order` that `range_loops` takes."""
    alphabet_size = len(model.weights)
    unit = sum(model.weights) if model.order is None else COUNT_SCALE
    cumulative_priors = np.array([weight / unit for weight in accumulate(model.weights, initial=0)])
    n_contexts = 0 if model.order is None else alphabet_size**model.order
    return cumulative_priors, np.zeros((n_contexts + 1, alphabet_size), np.int32), model.order or 0
