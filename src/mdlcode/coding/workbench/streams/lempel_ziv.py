"""LZ77 (Ziv and Lempel, 1977), LZ78 (1978) and LZW (Welch, 1984)."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from mdlcode.coding.workbench.report import Block, Codeword, Symbol, Table
from mdlcode.coding.workbench.streams import dictionary_loops, lz77_loops
from mdlcode.coding.workbench.streams.base import Frame
from mdlcode.coding.workbench.streams.dispatch import select_loop
from mdlcode.coding.workbench.streams.header import Header
from mdlcode.coding.workbench.streams.token_code import TokenCode, TokenLayout
from mdlcode.utils.arrays import Int32Array, Int64Array
from mdlcode.utils.validation import check_count

MAX_WINDOW = 1 << 16  # bounds the candidates that one match search can read


class LZ77(TokenCode):
    """Sliding-window coding with tokens (offset, length, next symbol).

    A match starts at most `window` symbols back, and has at most `lookahead` - 1 symbols.

    >>> LZ77().decode(LZ77().encode("abracadabra"))
    'abracadabra'
    """

    def __init__(
        self, alphabet: Iterable[Any] | None = None, *, window: int = 4096, lookahead: int = 16
    ) -> None:
        super().__init__(alphabet)
        self.window = check_count("window", window, 1, MAX_WINDOW)
        self.lookahead = check_count("lookahead", lookahead, 2, MAX_WINDOW)

    def _get_layout(self, header: Header) -> TokenLayout:
        return TokenLayout((self.window, self.lookahead, len(header.alphabet)))

    def _parse_indices(self, header: Header, indices: Int32Array, tokens: Int32Array) -> int:
        heads = np.zeros((lz77_loops.N_BUCKETS, lz77_loops.N_LEVELS), np.int32)
        links = np.zeros((1 << (self.window - 1).bit_length(), lz77_loops.N_LEVELS), np.int32)
        parse = select_loop(lz77_loops.parse_lz77, header.length)
        return parse(indices, self.window, self.lookahead, heads, links, tokens)

    def _expand_tokens(
        self, header: Header, tokens: Int32Array, indices: Int32Array, starts: Int32Array
    ) -> int:
        return select_loop(lz77_loops.expand_lz77, header.length)(tokens, indices, starts)

    def _explain_payload(self, frame: Frame) -> Iterator[Block]:
        alphabet = frame.header.alphabet
        offset_bits, length_bits, symbol_bits = self._get_layout(frame.header).get_widths(0)
        yield (
            f"Find the longest match, of at most {self.lookahead - 1} symbols, that starts at most "
            f"{self.window} symbols back; of equal matches take the nearest. It may overlap the "
            f"current position. A token is the offset minus 1 in {offset_bits} bits, the length in "
            f"{length_bits}, and the index of the next symbol in {symbol_bits}."
        )
        rows = []
        position = 0
        for phrase in self._list_phrases(frame):
            stored_offset, length, literal = phrase.fields
            offset = stored_offset + 1 if length else 0
            text, symbol = alphabet.format_phrase(phrase.indices), alphabet.symbols[literal]
            rows.append([position, text, offset, length, Symbol(symbol), Codeword(phrase.bits)])
            position += len(phrase.indices)
        yield Table(["position", "phrase", "offset", "length", "symbol", "bits"], rows, "steps")


class LZ78(TokenCode):
    """Dictionary coding with tokens (entry, next symbol). Each token adds its phrase as an entry.

    >>> LZ78("ab").encode("abab")
    bitarray('00101001011')
    """

    def __init__(self, alphabet: Iterable[Any] | None = None) -> None:
        super().__init__(alphabet)

    def _get_layout(self, header: Header) -> TokenLayout:
        return TokenLayout((1, len(header.alphabet)), growth=1)

    def _parse_indices(self, header: Header, indices: Int32Array, tokens: Int32Array) -> int:
        slots, keys = _allocate_trie(header)
        parse = select_loop(dictionary_loops.parse_lz78, header.length)
        return parse(indices, len(header.alphabet), slots, keys, tokens)

    def _expand_tokens(
        self, header: Header, tokens: Int32Array, indices: Int32Array, starts: Int32Array
    ) -> int:
        return select_loop(dictionary_loops.expand_lz78, header.length)(tokens, indices, starts)

    def _explain_payload(self, frame: Frame) -> Iterator[Block]:
        alphabet = frame.header.alphabet
        yield (
            "Entry 0 is the empty phrase. Each new entry is the longest entry that matches, plus "
            "the next symbol; the last may repeat an earlier one. A token is the number of that "
            "prefix, in log2(entries so far) bits rounded up, then the index of the symbol."
        )
        rows = []
        for entry, phrase in enumerate(self._list_phrases(frame), 1):
            prefix, literal = phrase.fields
            text, symbol = alphabet.format_phrase(phrase.indices), alphabet.symbols[literal]
            rows.append([entry, text, prefix, Symbol(symbol), Codeword(phrase.bits)])
        yield Table(["entry", "phrase", "prefix", "symbol", "bits"], rows, "steps")


class LZW(TokenCode):
    """Dictionary coding whose tokens are entry numbers. The dictionary starts as the alphabet.

    >>> LZW().decode(LZW().encode(b"abababab"))
    b'abababab'
    """

    def __init__(self, alphabet: Iterable[Any] | None = None) -> None:
        super().__init__(alphabet)

    def _get_layout(self, header: Header) -> TokenLayout:
        return TokenLayout((len(header.alphabet),), growth=1)

    def _parse_indices(self, header: Header, indices: Int32Array, tokens: Int32Array) -> int:
        slots, keys = _allocate_trie(header)
        parse = select_loop(dictionary_loops.parse_lzw, header.length)
        return parse(indices, len(header.alphabet), slots, keys, tokens)

    def _expand_tokens(
        self, header: Header, tokens: Int32Array, indices: Int32Array, starts: Int32Array
    ) -> int:
        expand = select_loop(dictionary_loops.expand_lzw, header.length)
        return expand(tokens, len(header.alphabet), indices, starts)

    def _explain_payload(self, frame: Frame) -> Iterator[Block]:
        alphabet = frame.header.alphabet
        entries = (f"{index}={alphabet.format_phrase([index])}" for index in range(len(alphabet)))
        yield (
            f"The dictionary starts as {', '.join(entries)}. A token is the number of the longest "
            "entry that matches, in log2(entries so far) bits rounded up. That phrase plus the "
            "next symbol becomes a new entry."
        )
        phrases = list(self._list_phrases(frame))
        rows = []
        for index, phrase in enumerate(phrases):
            new_entry = None
            if index + 1 < len(phrases):
                extended = alphabet.format_phrase([*phrase.indices, phrases[index + 1].indices[0]])
                new_entry = f"{len(alphabet) + index}={extended}"
            text = alphabet.format_phrase(phrase.indices)
            rows.append([text, *phrase.fields, Codeword(phrase.bits), new_entry])
        yield Table(["phrase", "entry", "bits", "new entry"], rows, "steps")


def _allocate_trie(header: Header) -> tuple[Int32Array, Int64Array]:
    """Return the `slots` and `keys` of a hash table that the parse fills at most half."""
    alphabet_size = len(header.alphabet)
    # Entries are distinct, so at most alphabet_size**(n + 1) tokens consume n symbols each.
    max_tokens, n_remaining, phrase_length = 1, header.length, 1
    while n_remaining >= phrase_length:
        count = min(alphabet_size ** (phrase_length + 1), n_remaining // phrase_length)
        max_tokens += count
        n_remaining -= count * phrase_length
        phrase_length += 1
    slots = np.zeros(2 << max_tokens.bit_length(), np.int32)
    return slots, np.zeros(alphabet_size + max_tokens + 1, np.int64)
