"""The loops of the finite-precision arithmetic coder. `select_loop` compiles them as kernels.

The interval is [low, low + width), in units of 2**-PRECISION after the bytes already written.
Boundaries use one IEEE division and multiplication, so every machine computes the same ones.
Stored streams depend on this arithmetic.

A symbol's weight is its prior plus its count in the current context. `cumulative_priors` has
alphabet size + 1 entries. `counts` has a row per context and a last row of zeros, or only that row
for a fixed model. In a row, entry 0 is the total and the others are a Fenwick tree.
"""

from mdlcode.utils.arrays import Float64Array, Int32Array, UInt8Array

PRECISION = 52  # widths are exact as floats
_FULL_WIDTH = 1 << PRECISION
_TOP_BYTE_SHIFT = PRECISION - 8
_MIN_WIDTH = 1 << _TOP_BYTE_SHIFT
MAX_BYTES_PER_SYMBOL = 7

# The decoder's first read is this many bytes, of which the first holds only 4 bits.
N_INITIAL_BYTES = 7
N_LEADING_ZEROS = 8 * N_INITIAL_BYTES - PRECISION


def encode_range(
    indices: Int32Array,
    cumulative_priors: Float64Array,
    counts: Int32Array,
    order: int,
    output: UInt8Array,
) -> tuple[int, int, int]:
    """Write the leading bytes to `output`. Return their number, and the final low and width."""
    low, width, n_bytes, context = 0, _FULL_WIDTH, 0, 0
    for position in range(len(indices)):
        symbol = indices[position]
        row = context if position >= order else len(counts) - 1
        scale = _compute_scale(cumulative_priors, counts, row, width)
        start, stop = _get_subinterval(cumulative_priors, counts, row, scale, width, symbol)
        low, width = low + start, stop - start
        if low >= _FULL_WIDTH:
            low -= _FULL_WIDTH
            _propagate_carry(output, n_bytes)
        while width < _MIN_WIDTH:
            output[n_bytes] = low >> _TOP_BYTE_SHIFT
            n_bytes += 1
            low, width = (low & (_MIN_WIDTH - 1)) << 8, width << 8
        context = _update_model(counts, len(cumulative_priors) - 1, row, context, symbol)
    return n_bytes, low, width


def decode_range(
    data: UInt8Array,
    cumulative_priors: Float64Array,
    counts: Int32Array,
    order: int,
    indices: Int32Array,
) -> bool:
    """Fill `indices`, or return False if `data` ends first. It starts with N_LEADING_ZEROS."""
    offset, width, context = 0, _FULL_WIDTH, 0  # `offset` is the stream's value minus low
    for index in range(N_INITIAL_BYTES):
        offset = (offset << 8) + data[index]
    n_bytes = N_INITIAL_BYTES
    for position in range(len(indices)):
        row = context if position >= order else len(counts) - 1
        scale = _compute_scale(cumulative_priors, counts, row, width)
        symbol = _find_symbol(cumulative_priors, counts, row, scale, offset)
        start, stop = _get_subinterval(cumulative_priors, counts, row, scale, width, symbol)
        offset, width = offset - start, stop - start
        while width < _MIN_WIDTH:
            if n_bytes == len(data):
                return False
            offset, width = (offset << 8) + data[n_bytes], width << 8
            n_bytes += 1
        indices[position] = symbol
        context = _update_model(counts, len(cumulative_priors) - 1, row, context, symbol)
    return True


def _compute_scale(
    cumulative_priors: Float64Array, counts: Int32Array, row: int, width: int
) -> float:
    """Return the units per weight, after reserving one unit per symbol so that none is empty."""
    alphabet_size = len(cumulative_priors) - 1
    return float((width - alphabet_size) / (cumulative_priors[alphabet_size] + counts[row, 0]))


def _compute_boundary(
    cumulative_priors: Float64Array, scale: float, symbol: int, count: int
) -> int:
    """Return the start of `symbol`, where `count` is the total count of the earlier symbols."""
    return int(scale * (cumulative_priors[symbol] + count)) + symbol


def _get_subinterval(
    cumulative_priors: Float64Array,
    counts: Int32Array,
    row: int,
    scale: float,
    width: int,
    symbol: int,
) -> tuple[int, int]:
    start = _compute_boundary(cumulative_priors, scale, symbol, _sum_counts(counts, row, symbol))
    successor = symbol + 1
    if successor == len(cumulative_priors) - 1:
        return start, width
    count = _sum_counts(counts, row, successor)
    return start, _compute_boundary(cumulative_priors, scale, successor, count)


def _sum_counts(counts: Int32Array, row: int, stop: int) -> int:
    total = 0
    while stop and counts[row, 0]:
        total += counts[row, stop]
        stop &= stop - 1
    return total


def _find_symbol(
    cumulative_priors: Float64Array, counts: Int32Array, row: int, scale: float, offset: int
) -> int:
    """Return the last symbol whose boundary is at most `offset`, by Fenwick tree descent."""
    alphabet_size = len(cumulative_priors) - 1
    symbol, count, step = 0, 0, 1
    while 2 * step < alphabet_size:
        step *= 2
    while step:
        candidate = symbol + step
        if candidate < alphabet_size:
            candidate_count = count + counts[row, candidate]
            if _compute_boundary(cumulative_priors, scale, candidate, candidate_count) <= offset:
                symbol, count = candidate, candidate_count
        step >>= 1
    return symbol


def _update_model(
    counts: Int32Array, alphabet_size: int, row: int, context: int, symbol: int
) -> int:
    """Count `symbol` in `row`, unless that is the row of zeros. Return the next context."""
    n_contexts = len(counts) - 1
    if row < n_contexts:
        counts[row, 0] += 1
        node = symbol + 1
        while node < alphabet_size:
            counts[row, node] += 1
            node += node & -node
    return (context * alphabet_size + symbol) % n_contexts if n_contexts > 1 else 0


def _propagate_carry(output: UInt8Array, n_bytes: int) -> None:
    index = n_bytes - 1
    while output[index] == 0xFF:
        output[index] = 0
        index -= 1
    output[index] += 1
