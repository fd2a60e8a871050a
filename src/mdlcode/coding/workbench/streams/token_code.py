"""The base of codes that parse a message into phrases and write one token for each phrase."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from bitarray import bitarray

from mdlcode.coding.kraft import format_bits
from mdlcode.coding.prefix import make_truncation_error
from mdlcode.coding.workbench.streams.base import Frame, StreamCode, make_trailing_bits_error
from mdlcode.coding.workbench.streams.dispatch import select_loop
from mdlcode.coding.workbench.streams.header import Header, make_invalid_error
from mdlcode.coding.workbench.streams.token_loops import pack_tokens, unpack_tokens
from mdlcode.utils.arrays import Int32Array, Int64Array


@dataclass(frozen=True)
class TokenLayout:
    """The number of values of each field. The first increases by `growth` after each token."""

    sizes: tuple[int, ...]
    growth: int = 0
    min_width: int = 0

    def get_widths(self, token_index: int) -> list[int]:
        """Return the bits of each field of the token at `token_index`."""
        sizes = (self.sizes[0] + self.growth * token_index, *self.sizes[1:])
        return [max(self.min_width, (size - 1).bit_length()) for size in sizes]

    def count_bits(self, n_tokens: int) -> int:
        """Return the total length of the first `n_tokens` tokens."""
        # Each token whose first field has more than 2**width values needs one more bit.
        last_size = self.sizes[0] + self.growth * (n_tokens - 1)
        widths = range(self.get_widths(0)[0], last_size.bit_length())
        extra_bits = sum(max(0, last_size - (1 << width)) for width in widths)
        return n_tokens * sum(self.get_widths(0)) + extra_bits

    def to_loop_arguments(self) -> tuple[Int64Array, Int64Array, int]:
        return np.array(self.sizes, np.int64), np.array(self.get_widths(0), np.int64), self.growth


class Phrase(NamedTuple):
    """One step of a parse."""

    indices: list[int]
    fields: list[int]
    bits: str


class _Expansion(NamedTuple):
    """A decoded payload. Token t produced indices[starts[t]:starts[t + 1]]."""

    indices: Int32Array
    tokens: Int32Array
    starts: Int32Array


class TokenCode(StreamCode):
    """A code whose payload is a sequence of tokens with fixed-width fields."""

    @abstractmethod
    def _get_layout(self, header: Header) -> TokenLayout:
        """Return the fields of a token."""

    @abstractmethod
    def _parse_indices(self, header: Header, indices: Int32Array, tokens: Int32Array) -> int:
        """Fill the first rows of `tokens`, and return their number."""

    @abstractmethod
    def _expand_tokens(
        self, header: Header, tokens: Int32Array, indices: Int32Array, starts: Int32Array
    ) -> int:
        """Fill `indices` and `starts` up to the first invalid token. Return the tokens used."""

    def _encode_payload(self, header: Header, indices: Int32Array) -> bitarray:
        layout = self._get_layout(header)
        tokens = np.zeros((header.length, len(layout.sizes)), np.int32)
        n_tokens = self._parse_indices(header, indices, tokens)
        n_bits = layout.count_bits(n_tokens)
        output = np.zeros((n_bits + 7) // 8, np.uint8)
        pack = select_loop(pack_tokens, header.length)
        pack(tokens[:n_tokens], *layout.to_loop_arguments(), output)
        return bitarray(output.tobytes(), endian="big")[:n_bits]

    def _decode_payload(self, frame: Frame) -> Int32Array:
        return self._expand_payload(frame).indices

    def _expand_payload(self, frame: Frame) -> _Expansion:
        header, payload = frame.header, frame.payload
        layout = self._get_layout(header)
        min_token_bits = sum(layout.get_widths(1))  # only the first token can be shorter
        max_tokens = len(payload) // min_token_bits + 1
        tokens = np.zeros((min(header.length, max_tokens), len(layout.sizes)), np.int32)
        data = np.frombuffer(payload.tobytes(), np.uint8)
        unpack = select_loop(unpack_tokens, header.length)
        n_unpacked = unpack(data, len(payload), *layout.to_loop_arguments(), tokens)

        indices, starts = np.zeros(header.length, np.int32), np.zeros(n_unpacked + 1, np.int32)
        n_used = self._expand_tokens(header, tokens[:n_unpacked], indices, starts)
        position = frame.start + layout.count_bits(n_used)
        if starts[n_used] == header.length:
            if position < len(frame.bits):
                raise make_trailing_bits_error(position)
            return _Expansion(indices, tokens[:n_used], starts[: n_used + 1])
        if n_used < n_unpacked:
            raise make_invalid_error(position, f"token {n_used + 1} does not fit in the message")
        if layout.count_bits(n_used + 1) > len(payload):
            raise make_truncation_error(len(frame.bits), position)
        raise make_invalid_error(position, f"a field of token {n_used + 1} is out of range")

    def _list_phrases(self, frame: Frame) -> Iterator[Phrase]:
        expansion, layout = self._expand_payload(frame), self._get_layout(frame.header)
        for token_index, (start, stop) in enumerate(pairwise(expansion.starts)):
            fields = expansion.tokens[token_index].tolist()
            bits = " ".join(filter(None, map(format_bits, fields, layout.get_widths(token_index))))
            yield Phrase(expansion.indices[start:stop].tolist(), fields, bits)
