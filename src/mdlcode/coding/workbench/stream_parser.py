"""Parsing of a stream by dynamic programming, for codes that need not be prefix-free."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mdlcode.coding.finite import make_stream_error

_MAX_PARSES = 2  # enough to prove ambiguity


class _ParseNode(NamedTuple):
    """A linked list of symbols, last symbol first."""

    symbol: Any
    previous: "_ParseNode | None"


def find_parses(
    symbols_by_codeword: Mapping[str, Sequence[Any]],
    digits: str,
    unit: str,
    *,
    is_prefix_free: bool,
) -> list[list[Any]]:
    """Return one or two parses of `digits`. If there is none, raise the furthest `StreamError`."""
    lengths = sorted(set(map(len, symbols_by_codeword)))
    max_length = lengths[-1]
    parses_by_stop: dict[int, list[_ParseNode | None]] = {0: [None]}
    recent_starts: deque[int] = deque(maxlen=1 if is_prefix_free else max_length)
    for start in range(len(digits)):
        if not (prefix_parses := parses_by_stop.pop(start, None)):
            continue
        recent_starts.append(start)
        for length in lengths:
            if start + length > len(digits):
                break
            for symbol in symbols_by_codeword.get(digits[start : start + length], ()):
                parses = parses_by_stop.setdefault(start + length, [])
                n_free = _MAX_PARSES - len(parses)
                parses += [_ParseNode(symbol, previous) for previous in prefix_parses[:n_free]]
    if len(digits) not in parses_by_stop:
        errors = (
            make_stream_error(symbols_by_codeword, digits[start : start + max_length], start, unit)
            for start in reversed(recent_starts)
        )
        raise max(errors, key=lambda error: error.position)
    return [_list_symbols(node) for node in parses_by_stop[len(digits)]]


def _list_symbols(node: _ParseNode | None) -> list[Any]:
    symbols = []
    while node:
        symbols.append(node.symbol)
        node = node.previous
    return symbols[::-1]
