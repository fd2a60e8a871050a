"""The loops of LZ78, LZW and Tunstall codes. `select_loop` compiles them as kernels.

A Lempel-Ziv dictionary is a trie in an open-addressing hash table. `slots`, whose length is a power
of two, holds entry numbers, with 0 for an empty slot. `keys[entry]` is parent * alphabet_size +
symbol. A decoder needs no trie, since each entry is a range of the symbols already decoded.
"""

from mdlcode.utils.arrays import Int32Array, Int64Array

# The fields of a token. LZW and Tunstall tokens have only the first.
ENTRY = 0
LITERAL = 1

# Small enough that a product with an int32 stays within int64.
_PARENT_MULTIPLIER = 0x61C88647
_SYMBOL_MULTIPLIER = 0x2545F491


def parse_lz78(
    indices: Int32Array, alphabet_size: int, slots: Int32Array, keys: Int64Array, tokens: Int32Array
) -> int:
    """Write the parse to `tokens` and return their number. Entry 0 is the empty phrase."""
    entry = n_tokens = 0
    for position in range(len(indices)):
        symbol = indices[position]
        slot = _find_slot(slots, keys, entry, symbol, alphabet_size)
        if slots[slot] and position < len(indices) - 1:
            entry = slots[slot]
            continue
        tokens[n_tokens, ENTRY] = entry
        tokens[n_tokens, LITERAL] = symbol
        n_tokens += 1
        slots[slot] = n_tokens
        keys[n_tokens] = entry * alphabet_size + symbol
        entry = 0
    return n_tokens


def expand_lz78(tokens: Int32Array, indices: Int32Array, starts: Int32Array) -> int:
    """Decode tokens until one reaches outside `indices`. Return the number decoded."""
    for token in range(len(tokens)):
        entry, position = tokens[token, ENTRY], starts[token]
        source = starts[max(entry - 1, 0)]
        length = starts[entry] - source
        if position + length >= len(indices):
            return token
        copy_forward(indices, source, position, length)
        indices[position + length] = tokens[token, LITERAL]
        starts[token + 1] = position + length + 1
    return len(tokens)


def parse_lzw(
    indices: Int32Array, alphabet_size: int, slots: Int32Array, keys: Int64Array, tokens: Int32Array
) -> int:
    """Write the parse to `tokens` and return their number. The first entries are the symbols."""
    entry, n_tokens = indices[0], 0
    for position in range(1, len(indices)):
        symbol = indices[position]
        slot = _find_slot(slots, keys, entry, symbol, alphabet_size)
        if slots[slot]:
            entry = slots[slot]
            continue
        tokens[n_tokens, ENTRY] = entry
        slots[slot] = alphabet_size + n_tokens
        keys[alphabet_size + n_tokens] = entry * alphabet_size + symbol
        n_tokens += 1
        entry = symbol
    tokens[n_tokens, ENTRY] = entry
    return n_tokens + 1


def expand_lzw(
    tokens: Int32Array, alphabet_size: int, indices: Int32Array, starts: Int32Array
) -> int:
    """Decode tokens until one reaches outside `indices`. Return the number decoded."""
    for token in range(len(tokens)):
        entry, position = tokens[token, ENTRY], starts[token]
        # A later entry is the phrase of the token that created it, plus the following symbol.
        creator = entry - alphabet_size
        length = 1 if creator < 0 else starts[creator + 1] - starts[creator] + 1
        if position + length > len(indices):
            return token
        if creator < 0:
            indices[position] = entry
        else:
            copy_forward(indices, starts[creator], position, length)
        starts[token + 1] = position + length
    return len(tokens)


def parse_tunstall(
    indices: Int32Array, first_children: Int32Array, leaf_ranks: Int32Array, tokens: Int32Array
) -> int:
    """Write the rank of each phrase to `tokens` and return their number.

    The children of a node are consecutive from `first_children[node]`, which is 0 for a leaf.
    An incomplete last phrase is padded with symbol 0.
    """
    node = n_tokens = position = 0
    while position < len(indices) or node:
        node = first_children[node] + (indices[position] if position < len(indices) else 0)
        position += 1
        if not first_children[node]:
            tokens[n_tokens, ENTRY] = leaf_ranks[node]
            n_tokens += 1
            node = 0
    return n_tokens


def expand_tunstall(
    tokens: Int32Array,
    leaves: Int32Array,
    parents: Int32Array,
    first_children: Int32Array,
    depths: Int32Array,
    last_stops: Int32Array,
    indices: Int32Array,
    starts: Int32Array,
) -> int:
    """Decode tokens until `indices` is full or a phrase is wrongly padded. Return their number.

    `last_stops` starts as zeros, and records where each leaf's phrase last ended, since copying
    a phrase is faster than following `parents`.
    """
    for token in range(len(tokens)):
        start, node = starts[token], leaves[tokens[token, ENTRY]]
        if start == len(indices):
            return token
        stop = start + depths[node]
        starts[token + 1] = min(stop, len(indices))
        previous_stop, last_stops[node] = last_stops[node], starts[token + 1]
        if previous_stop and stop <= len(indices):
            copy_forward(indices, previous_stop - depths[node], start, depths[node])
            continue
        for position in range(stop - 1, start - 1, -1):
            symbol = node - first_children[parents[node]]
            if position < len(indices):
                indices[position] = symbol
            elif symbol:
                return token
            node = parents[node]
    return len(tokens)


def _find_slot(
    slots: Int32Array, keys: Int64Array, parent: int, symbol: int, alphabet_size: int
) -> int:
    """Return the slot of the child of `parent` by `symbol`, or the empty slot where it belongs."""
    hash_value = parent * _PARENT_MULTIPLIER + symbol * _SYMBOL_MULTIPLIER
    slot = (hash_value ^ (hash_value >> 16)) & (len(slots) - 1)
    while slots[slot] and keys[slots[slot]] != parent * alphabet_size + symbol:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


def copy_forward(indices: Int32Array, source: int, target: int, length: int) -> None:
    """Copy in increasing order, so that overlapping ranges repeat."""
    for step in range(length):
        indices[target + step] = indices[source + step]
