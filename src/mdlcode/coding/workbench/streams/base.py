"""The interface of stream codes, and the framing of a stream as a header and a payload."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from bitarray import bitarray

from mdlcode.coding.prefix import StreamError, as_bits
from mdlcode.coding.workbench.distribution import Distribution, DistributionLike, as_distribution
from mdlcode.coding.workbench.report import Block, Codeword, Facts, Report
from mdlcode.coding.workbench.streams.alphabet import Alphabet, Message, as_sequence
from mdlcode.coding.workbench.streams.header import (
    Header,
    HeaderReader,
    describe_alphabet,
    encode_numbers,
    make_invalid_error,
)
from mdlcode.errors import MDLCodeError
from mdlcode.utils.arrays import Int32Array
from mdlcode.utils.validation import check_count

# A stream of 60 bits can declare this many symbols, which take about 0.5 GB to decode.
DEFAULT_MAX_SYMBOLS = 50_000_000
MAX_MESSAGE_LENGTH = 2_000_000_000  # positions are int32


@dataclass(frozen=True)
class Frame:
    """A stream split into its header and its payload, which starts at bit `start`."""

    header: Header
    bits: bitarray
    start: int

    @property
    def payload(self) -> bitarray:
        return self.bits[self.start :]


class StreamCode(ABC):
    """A prefix code for whole messages.

    A stream starts with the message length. If the code was created without an alphabet or
    probabilities, the stream also stores those of the message.
    """

    max_explained_length: ClassVar[int] = 10_000
    _uses_probabilities: ClassVar[bool] = False

    def __init__(
        self, alphabet: Iterable[Any] | None = None, probabilities: DistributionLike | None = None
    ) -> None:
        self.source = None if probabilities is None else as_distribution(probabilities)
        if self.source is not None:
            alphabet = list(self.source.positive_weights)
        self.alphabet = None if alphabet is None else Alphabet(alphabet)
        if self.alphabet is not None and not self.alphabet.symbols:
            raise MDLCodeError("alphabet must have at least one symbol.")

    def encode(self, message: Iterable[Any]) -> bitarray:
        """Return the stream of `message`: a str, bytes, or a sequence of symbols."""
        header, indices = self._analyse_message(message)
        bits = self._encode_header(header)
        return bits + self._encode_payload(header, indices) if header.length else bits

    def decode(
        self,
        bits: bitarray | str,
        *,
        length: int | None = None,
        max_symbols: int = DEFAULT_MAX_SYMBOLS,
    ) -> Message:
        """Return the message. With `length`, `bits` is a payload without a header.

        Raises `StreamError` with the position where the stream is truncated or invalid, or if it
        declares more than `max_symbols` symbols.
        """
        frame = self._read_frame(bits, length, max_symbols)
        indices = self._decode_payload(frame) if frame.header.length else np.zeros(0, np.int32)
        return frame.header.alphabet.to_message(indices)

    def explain(self, message: Iterable[Any]) -> Report:
        """Return the steps that encode `message`."""
        symbols = as_sequence(message)
        self._check_explained_length(len(symbols))
        return self.explain_stream(self.encode(symbols))

    def explain_stream(self, bits: bitarray | str, *, length: int | None = None) -> Report:
        """Return the steps that decode `bits`. `length` is as in `decode`."""
        frame = self._read_frame(bits, length, MAX_MESSAGE_LENGTH)
        n_symbols = frame.header.length
        self._check_explained_length(n_symbols)
        facts: dict[str, object] = {
            "Header": Codeword(frame.bits[: frame.start].to01()),
            "Payload": Codeword(frame.payload.to01()),
            "Payload bits": len(frame.payload),
        }
        if not n_symbols:
            return Report(["The message is empty, so there is no payload.", Facts(facts)])
        facts["Payload bits per symbol"] = len(frame.payload) / n_symbols
        return Report([*self._explain_payload(frame), Facts(facts)])

    @abstractmethod
    def _encode_payload(self, header: Header, indices: Int32Array) -> bitarray:
        """Encode the symbol `indices` of a non-empty message."""

    @abstractmethod
    def _decode_payload(self, frame: Frame) -> Int32Array:
        """Return the symbol indices of a non-empty message, which must use the whole payload."""

    @abstractmethod
    def _explain_payload(self, frame: Frame) -> Iterable[Block]:
        """Return the steps of a non-empty message."""

    def _check_explained_length(self, length: int) -> None:
        if length > self.max_explained_length:
            raise MDLCodeError(
                f"Steps and drawings take a message of at most {self.max_explained_length:,} "
                f"symbols, not {length:,}."
            )

    def _analyse_message(self, message: Iterable[Any]) -> tuple[Header, Int32Array]:
        symbols = as_sequence(message)
        check_count("The message length", len(symbols), 0, MAX_MESSAGE_LENGTH)
        alphabet = Alphabet.from_message(symbols) if self.alphabet is None else self.alphabet
        indices = alphabet.to_indices(symbols)
        source = self.source
        if self._uses_probabilities and source is None and len(indices):
            source = _make_source(alphabet, np.bincount(indices).tolist())
        return Header(len(indices), alphabet, source), indices

    def _encode_header(self, header: Header) -> bitarray:
        numbers = [header.length]
        if self.alphabet is None:
            numbers += describe_alphabet(header.alphabet)
            if header.source is not None:
                numbers += list(header.source.weights.values())[:-1]
        return encode_numbers(numbers)

    def _read_frame(self, stream: bitarray | str, length: int | None, max_symbols: int) -> Frame:
        if not isinstance(stream, bitarray | str):
            raise MDLCodeError(
                f"bits must be a bitarray or a str of 0s and 1s, not {type(stream).__name__}."
            )
        max_symbols = check_count("max_symbols", max_symbols, 0, MAX_MESSAGE_LENGTH)
        bits = bitarray(as_bits(stream), endian="big")
        reader = HeaderReader(bits)
        if length is None:
            length = reader.read_number("the message length")
        elif self.alphabet is None:
            raise MDLCodeError("With `length`, the code needs its alphabet or probabilities.")
        else:
            length = check_count("length", length)
        if length > max_symbols:
            raise StreamError(
                f"The message length, at bit 0, exceeds the limit of {max_symbols:,} symbols. "
                "If that is expected, raise --max-symbols (max_symbols in Python)."
            )
        alphabet = reader.read_alphabet(length) if self.alphabet is None else self.alphabet
        source = self.source
        if self._uses_probabilities and source is None and length:
            source = _make_source(alphabet, reader.read_counts(len(alphabet), length))
        if not length and reader.position < len(bits):
            raise make_trailing_bits_error(reader.position)
        return Frame(Header(length, alphabet, source), bits, reader.position)


def make_trailing_bits_error(position: int) -> StreamError:
    """Return the error for a stream that continues after its message ends at bit `position`."""
    return make_invalid_error(position, "the message is complete, but the stream continues")


def _make_source(alphabet: Alphabet, counts: list[int]) -> Distribution[Any]:
    return Distribution(dict(zip(alphabet.symbols, counts, strict=True)))
