"""The code of REAL: a decimal constant whose codeword grows with its significant digits.

A finite float is written as its shortest decimal that converts back to it. The codeword is the
digit count (0 for zero, which ends there), the sign, the exponent of the leading digit, and the
significand at a fixed length. So the length depends only on the digit count and the exponent.
"""

import sys
from collections.abc import Iterable, Iterator
from decimal import Decimal
from fractions import Fraction
from math import isfinite
from typing import NamedTuple

import numpy as np
from bitarray import bitarray
from numpy.typing import ArrayLike

from mdlcode.coding import EliasGamma, StreamError, canonical_code
from mdlcode.errors import MDLCodeError
from mdlcode.tables.column import EXACT_FLOATS
from mdlcode.utils.arrays import Float64Array, Int64Array
from mdlcode.vocabulary.terminal import FLAG_CODE, FixedLengthCode, TerminalCode
from mdlcode.vocabulary.terms import Constant, Token

MAX_DIGITS = 17  # enough to identify every float64
MIN_EXPONENT, MAX_EXPONENT = -324, 308

# Stored codewords depend on these lengths, which favour 1 to 3 digits at the expense of the rest.
_DIGIT_COUNT_CODE = canonical_code(
    {1: 1, 2: 2, 3: 3, 0: 4, 4: 5, 5: 6, 6: 7} | dict.fromkeys(range(7, MAX_DIGITS + 1), 11)
)
_MAGNITUDE_CODE = EliasGamma()
# The first and the last digit of a significand are nonzero.
_SIGNIFICAND_CODES = {
    n_digits: FixedLengthCode(9 if n_digits == 1 else 81 * 10 ** (n_digits - 2))
    for n_digits in range(1, MAX_DIGITS + 1)
}
# Enumeration treats other constants as escapes. Wider ranges slow it, and change no codeword.
_LISTED_DIGIT_COUNTS, _LISTED_EXPONENTS = (1, 2), range(-3, 3)
# Up to these limits, significands and powers of ten are exact floats.
_MAX_EXACT_DIGITS = 15
_EXACT_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])


class Rounding(NamedTuple):
    """A value that has a codeword, with that codeword's length."""

    value: int | float
    length_bits: int


def _encode_exponent(exponent: int) -> bitarray:
    magnitude = -exponent if exponent < 0 else exponent + 1
    return FLAG_CODE.encode(exponent < 0) + _MAGNITUDE_CODE.encode(magnitude)


def _tabulate_lengths() -> Int64Array:
    exponents = np.arange(MIN_EXPONENT, MAX_EXPONENT + 1)
    # A flag and a gamma codeword take twice the magnitude's bit length.
    exponent_bits = 2 * np.frexp(np.where(exponents < 0, -exponents, exponents + 1))[1]
    lengths = np.full((MAX_DIGITS + 1, len(exponents)), _DIGIT_COUNT_CODE.lengths[0], np.int64)
    for n_digits, code in _SIGNIFICAND_CODES.items():
        lengths[n_digits] = _DIGIT_COUNT_CODE.lengths[n_digits] + 1 + exponent_bits + code.width
    lengths.flags.writeable = False
    return lengths


# Indexed by [n_digits, exponent - MIN_EXPONENT]. Kernels can take it as an argument.
REAL_LENGTH_BITS = _tabulate_lengths()


def get_real_bits(n_digits: ArrayLike, exponent: ArrayLike) -> Int64Array:
    """Return the codeword lengths for digit counts and exponents, which broadcast.

    >>> get_real_bits([1, 2, 3], 0).tolist()
    [8, 12, 16]
    """
    lengths: Int64Array = REAL_LENGTH_BITS[
        np.asarray(n_digits), np.subtract(exponent, MIN_EXPONENT)
    ]
    return lengths


def normalise_number(value: float) -> int | float:
    """Return `value` as constants hold it: an `int` if it is a small enough integer."""
    number = float(value)
    return int(number) if number.is_integer() and abs(number) < EXACT_FLOATS else number


def list_real_roundings(value: float, max_digits: int = MAX_DIGITS) -> list[Rounding]:
    """Return the distinct finite roundings of `value` to 1, 2, ... `max_digits` digits.

    >>> [tuple(rounding) for rounding in list_real_roundings(2.998)]
    [(3, 8), (2.998, 21)]
    """
    rounded = (float(f"{value:.{n_decimals}e}") for n_decimals in range(max_digits))
    return [
        Rounding(normalise_number(number), _measure_length(number))
        for number in dict.fromkeys(rounded)
        if isfinite(number)
    ]


def round_reals(values: ArrayLike, n_digits: int) -> tuple[Float64Array, Int64Array]:
    """Round `values` to `n_digits` significant digits, and return them with their exact lengths.

    A value within rounding error of a tie may go either way. A result that is not finite has no
    codeword, and gets length -1.

    >>> [array.tolist() for array in round_reals([3.14159, -0.0996, 0], 2)]
    [[3.1, -0.1, 0.0], [12, 8, 4]]
    """
    numbers = np.array(values, np.float64).ravel()
    with np.errstate(all="ignore"):
        exponents = np.floor(np.log10(np.abs(numbers)))
    shifts = n_digits - 1 - exponents
    is_exact = (np.abs(shifts) < len(_EXACT_POWERS_OF_TEN)) & (n_digits < _MAX_EXACT_DIGITS)
    rounded, lengths = np.zeros_like(numbers), np.full(len(numbers), _DIGIT_COUNT_CODE.lengths[0])
    if is_exact.any():
        rounded[is_exact], lengths[is_exact] = _round_by_shifting(
            numbers[is_exact], shifts[is_exact].astype(np.int64)
        )
    for index in np.flatnonzero(~is_exact & (numbers != 0)):
        rounded[index] = number = float(f"{numbers[index]:.{n_digits - 1}e}")
        lengths[index] = _measure_length(number) if isfinite(number) else -1
    return rounded.reshape(np.shape(values)), lengths.reshape(np.shape(values))


def _round_by_shifting(
    numbers: Float64Array, shifts: Int64Array
) -> tuple[Float64Array, Int64Array]:
    """Round to multiples of 10**-shifts. One operation on exact floats is correctly rounded."""
    powers = _EXACT_POWERS_OF_TEN[np.abs(shifts)]
    significands = np.rint(np.where(shifts >= 0, numbers * powers, numbers / powers))
    rounded = np.where(shifts >= 0, significands / powers, significands * powers)
    magnitudes = np.abs(significands).astype(np.int64)
    widths = np.searchsorted(_EXACT_POWERS_OF_TEN, magnitudes, side="right")
    n_trailing_zeros = sum(magnitudes % 10**power == 0 for power in range(1, int(widths.max())))
    return rounded, get_real_bits(widths - n_trailing_zeros, widths - 1 - shifts)


def _decompose_number(number: float) -> tuple[str, int]:
    """Return the significant digits of `number`, and the exponent of the leading one."""
    decimal = Decimal(repr(float(number)))
    return "".join(map(str, decimal.as_tuple().digits)).rstrip("0"), decimal.adjusted()


def _measure_length(number: float) -> int:
    digits, exponent = _decompose_number(number)
    return int(REAL_LENGTH_BITS[len(digits), exponent - MIN_EXPONENT])


def _rank_significand(digits: str) -> int:
    leading = int(digits[:-1]) - 10 ** (len(digits) - 2) if len(digits) > 1 else 0
    return 9 * leading + int(digits[-1]) - 1


def _unrank_significand(rank: int, n_digits: int) -> str:
    leading, last = divmod(rank, 9)
    return f"{leading + 10 ** (n_digits - 2) if n_digits > 1 else ''}{last + 1}"


def _compose_number(digits: str, exponent: int) -> float:
    return float(f"0.{digits}e{exponent + 1}")


class RealCode(TerminalCode[Constant]):
    """Encodes any finite float.

    >>> [RealCode().length_bits(Constant(value)) for value in (0, 2, -0.5, 2.5, 300, 3.14)]
    [4, 8, 8, 12, 10, 16]
    """

    @property
    def kraft_sum(self) -> Fraction:
        """An upper bound: it includes decimals that are not the shortest form of any float."""
        total = Fraction(1, 2 ** _DIGIT_COUNT_CODE.lengths[0])
        for n_digits, code in _SIGNIFICAND_CODES.items():
            lengths = REAL_LENGTH_BITS[n_digits].tolist()
            total += sum(Fraction(2 * code.n_symbols, 2**bits) for bits in lengths)
        return total

    def accepts_token(self, token: Token) -> bool:
        if not isinstance(token, Constant) or isinstance(token.value, str):
            return False
        return abs(token.value) <= sys.float_info.max and float(token.value) == token.value

    def list_unescaped_tokens(self) -> Iterable[tuple[Constant, int]]:
        return self.sort_by_length(Constant(normalise_number(value)) for value in _list_values())

    def encode(self, symbol: Constant, /) -> bitarray:
        if not self.accepts_token(symbol):
            raise MDLCodeError(f"REAL encodes finite 64-bit floats; got {symbol}.")
        number = float(symbol.value)
        digits, exponent = _decompose_number(number)
        codeword = _DIGIT_COUNT_CODE.encode(len(digits))
        if digits:
            codeword += FLAG_CODE.encode(number < 0) + _encode_exponent(exponent)
            codeword += _SIGNIFICAND_CODES[len(digits)].encode(_rank_significand(digits))
        return codeword

    def read(self, bits: bitarray, start: int = 0) -> tuple[Constant, int]:
        n_digits, position = _DIGIT_COUNT_CODE.read(bits, start)
        if not n_digits:
            return Constant(0), position
        is_negative, position = FLAG_CODE.read(bits, position)
        is_fraction, position = FLAG_CODE.read(bits, position)
        magnitude, position = _MAGNITUDE_CODE.read(bits, position)
        rank, position = _SIGNIFICAND_CODES[n_digits].read(bits, position)
        digits = _unrank_significand(rank, n_digits)
        exponent = -magnitude if is_fraction else magnitude - 1
        if MIN_EXPONENT <= exponent <= MAX_EXPONENT:
            number = _compose_number(digits, exponent)
            if isfinite(number) and _decompose_number(number) == (digits, exponent):
                return Constant(normalise_number(-number if is_negative else number)), position
        raise StreamError(f"The codeword at bit {start} encodes no 64-bit float.", start)


def _list_values() -> Iterator[float]:
    yield 0
    for n_digits in _LISTED_DIGIT_COUNTS:
        for exponent in _LISTED_EXPONENTS:
            for rank in range(_SIGNIFICAND_CODES[n_digits].n_symbols):
                number = _compose_number(_unrank_significand(rank, n_digits), exponent)
                yield from (number, -number)
