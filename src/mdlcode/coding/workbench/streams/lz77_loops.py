"""The match finder and the decoder loop of LZ77. `select_loop` compiles them as kernels.

Positions are kept in one hash chain per level, keyed by their next 2**level symbols. Every match of
at least that length is in the level's chain, so searching from the top level down finds the
longest match exactly, and reads the long chains of the low levels only when the others fail.
"""

from mdlcode.coding.workbench.streams.dictionary_loops import copy_forward
from mdlcode.utils.arrays import Int32Array

# The fields of a token.
OFFSET = 0  # the distance back to the match, minus 1
LENGTH = 1
LITERAL = 2

N_LEVELS = 4  # more levels shorten the chains of small alphabets, but slow every insertion
N_BUCKETS = 1 << 16
_HASH_MULTIPLIER = 0x9E3779B1
_HASH_MASK = (1 << 30) - 1
_BUCKET_SHIFT = 14  # keeps the top 16 bits of a hash


def parse_lz77(
    indices: Int32Array,
    window: int,
    lookahead: int,
    heads: Int32Array,
    links: Int32Array,
    tokens: Int32Array,
) -> int:
    """Write the greedy parse to `tokens` and return their number.

    `heads` (N_BUCKETS, N_LEVELS) and the ring buffer `links` (a power of two >= `window`,
    N_LEVELS) start as zeros, and hold positions plus 1.
    """
    position = n_tokens = 0
    while position < len(indices):
        max_length = min(lookahead, len(indices) - position) - 1
        offset, length = _find_match(indices, position, window, max_length, heads, links)
        tokens[n_tokens, OFFSET] = max(offset - 1, 0)
        tokens[n_tokens, LENGTH] = length
        tokens[n_tokens, LITERAL] = indices[position + length]
        n_tokens += 1
        for _ in range(length + 1):
            _insert_position(indices, position, heads, links)
            position += 1
    return n_tokens


def expand_lz77(tokens: Int32Array, indices: Int32Array, starts: Int32Array) -> int:
    """Decode tokens until one reaches outside `indices`. Return the number decoded."""
    position = 0
    for token in range(len(tokens)):
        source = position - tokens[token, OFFSET] - 1
        length = tokens[token, LENGTH]
        if position + length >= len(indices) or (length > 0 and source < 0):
            return token
        copy_forward(indices, source, position, length)
        indices[position + length] = tokens[token, LITERAL]
        position += length + 1
        starts[token + 1] = position
    return len(tokens)


def _extend_hash(indices: Int32Array, hash_value: int, start: int, stop: int) -> int:
    for position in range(start, stop):
        hash_value = ((hash_value + indices[position] + 1) * _HASH_MULTIPLIER) & _HASH_MASK
    return hash_value


def _insert_position(
    indices: Int32Array, position: int, heads: Int32Array, links: Int32Array
) -> None:
    hash_value, start = 0, position
    for level in range(N_LEVELS):
        stop = position + (1 << level)
        if stop > len(indices):
            return
        hash_value = _extend_hash(indices, hash_value, start, stop)
        bucket, start = hash_value >> _BUCKET_SHIFT, stop
        links[position & (len(links) - 1), level] = heads[bucket, level]
        heads[bucket, level] = position + 1


def _find_match(
    indices: Int32Array,
    position: int,
    window: int,
    max_length: int,
    heads: Int32Array,
    links: Int32Array,
) -> tuple[int, int]:
    """Return the offset and length of the nearest longest match, or (0, 0)."""
    for level in range(N_LEVELS - 1, -1, -1):
        key_length = 1 << level
        if key_length > max_length:
            continue
        bucket = _extend_hash(indices, 0, position, position + key_length) >> _BUCKET_SHIFT
        candidate = heads[bucket, level] - 1
        best_offset, best_length = 0, key_length - 1
        while candidate >= max(0, position - window) and best_length < max_length:
            if indices[candidate + best_length] == indices[position + best_length]:
                length = 0
                while (
                    length < max_length
                    and indices[candidate + length] == indices[position + length]
                ):
                    length += 1
                if length > best_length:
                    best_offset, best_length = position - candidate, length
            candidate = links[candidate & (len(links) - 1), level] - 1
        if best_offset:
            return best_offset, best_length
        max_length = key_length - 1
    return 0, 0
