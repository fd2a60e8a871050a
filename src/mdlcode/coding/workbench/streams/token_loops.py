"""Loops that pack and unpack tokens. `select_loop` compiles them as kernels.

`tokens` has a row per token and a column per field. Field f has `sizes[f]` possible values and
takes `widths[f]` bits. After each token the size of field 0 increases by `growth`, and its width
with it; both arrays are modified.
"""

from mdlcode.utils.arrays import Int32Array, Int64Array, UInt8Array


def pack_tokens(
    tokens: Int32Array, sizes: Int64Array, widths: Int64Array, growth: int, output: UInt8Array
) -> None:
    """Write the fields to `output`, most significant bit first."""
    buffer = n_buffered = n_bytes = 0
    for token in range(len(tokens)):
        for field in range(len(sizes)):
            buffer = (buffer << widths[field]) + tokens[token, field]
            n_buffered += widths[field]
            while n_buffered >= 8:
                n_buffered -= 8
                output[n_bytes] = buffer >> n_buffered
                buffer &= (1 << n_buffered) - 1
                n_bytes += 1
        _grow_first_field(sizes, widths, growth)
    if n_buffered:
        output[n_bytes] = buffer << (8 - n_buffered)


def unpack_tokens(
    data: UInt8Array,
    n_bits: int,
    sizes: Int64Array,
    widths: Int64Array,
    growth: int,
    tokens: Int32Array,
) -> int:
    """Read until `tokens` is full or a token is truncated or out of range. Return the count."""
    buffer = n_buffered = n_bytes = 0
    for token in range(len(tokens)):
        for field in range(len(sizes)):
            if 8 * n_bytes - n_buffered + widths[field] > n_bits:
                return token
            while n_buffered < widths[field]:
                buffer = (buffer << 8) + data[n_bytes]
                n_buffered += 8
                n_bytes += 1
            n_buffered -= widths[field]
            value = buffer >> n_buffered
            if value >= sizes[field]:
                return token
            tokens[token, field] = value
            buffer &= (1 << n_buffered) - 1
        _grow_first_field(sizes, widths, growth)
    return len(tokens)


def _grow_first_field(sizes: Int64Array, widths: Int64Array, growth: int) -> None:
    sizes[0] += growth
    if sizes[0] > 1 << widths[0]:
        widths[0] += 1
