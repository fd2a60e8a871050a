"""Kraft's inequality and its converse, in exact arithmetic (Cover and Thomas, chapter 5)."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from mdlcode.errors import MDLCodeError
from mdlcode.utils.validation import check_count

DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
MAX_CODEWORD_LENGTH = 10_000


class KraftError(MDLCodeError):
    """No prefix code has the requested lengths."""


def check_radix(radix: int) -> int:
    """Validate the size of a code alphabet, whose digits are the first `radix` of 0-9 and a-z."""
    return check_count("radix", radix, 2, len(DIGITS))


def kraft_sum(lengths: Iterable[int] | Mapping[Any, int], radix: int = 2) -> Fraction:
    """Return the sum of radix**-length, over lengths or over a mapping from symbols to lengths.

    >>> kraft_sum([1, 2, 3])
    Fraction(7, 8)
    >>> kraft_sum({"a": 1, "b": 1, "c": 1}, radix=3)
    Fraction(1, 1)
    """
    radix = check_radix(radix)
    count_by_length = {
        check_count("A codeword length", length, 0, MAX_CODEWORD_LENGTH): count
        for length, count in Counter(
            lengths.values() if isinstance(lengths, Mapping) else lengths
        ).items()
    }
    max_length = max(count_by_length, default=0)
    numerator = sum(
        count * radix ** (max_length - length) for length, count in count_by_length.items()
    )
    return Fraction(numerator, radix**max_length)


def check_kraft_inequality(lengths: Iterable[int], radix: int = 2) -> Fraction:
    """Return the Kraft sum, or raise `KraftError` if no prefix code has these lengths."""
    total = kraft_sum(lengths, radix)
    if total > 1:
        extra_length = ceil_log_ratio(total.numerator, total.denominator, radix)
        comparison = f"{total} > 1" if total.denominator < 10**20 else "above 1"
        raise KraftError(
            f"The Kraft sum is {comparison}, so no prefix code has these lengths. "
            f"Adding {extra_length} to each length would be enough."
        )
    return total


def ceil_log_ratio(numerator: int, denominator: int, radix: int = 2) -> int:
    """Return ceil(log(numerator / denominator)) in base `radix`, exactly, for a ratio >= 1."""
    digits = 0
    while denominator < numerator:
        denominator *= radix
        digits += 1
    return digits


def format_bits(value: int, length: int, radix: int = 2) -> str:
    """Write `value`, which is below radix**length, in exactly `length` digits."""
    if radix == 2:
        return bin(value | 1 << length)[3:]
    digits = []
    for _ in range(length):
        value, digit = divmod(value, radix)
        digits.append(DIGITS[digit])
    return "".join(reversed(digits))


def assign_canonical_codewords(lengths: Sequence[int], radix: int = 2) -> list[str]:
    """Return consecutive codewords, assigned in order of length and then of index."""
    check_kraft_inequality(lengths, radix)
    codewords = [""] * len(lengths)
    value = previous_length = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        length = int(lengths[index])
        if length != previous_length:
            value *= radix ** (length - previous_length)
            previous_length = length
        codewords[index] = format_bits(value, length, radix)
        value += 1
    return codewords
