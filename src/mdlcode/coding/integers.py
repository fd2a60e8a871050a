"""Prefix codes for integers (Golomb, 1966; Elias, 1975; Apostolico and Fraenkel, 1987)."""

from fractions import Fraction
from math import inf

from bitarray import bitarray

from mdlcode.coding.kraft import MAX_CODEWORD_LENGTH, format_bits
from mdlcode.coding.prefix import PrefixCode, StreamError, make_truncation_error
from mdlcode.errors import MDLCodeError
from mdlcode.utils.validation import check_count

_MAX_RICE_PARAMETER = 1000


def _read_number(bits: bitarray, digits_start: int, stop: int, codeword_start: int) -> int:
    """Return bits[digits_start:stop] as an unsigned integer."""
    if stop > len(bits):
        raise make_truncation_error(len(bits), codeword_start)
    return int(bits[digits_start:stop].to01() or "0", 2)


def _find_pattern(bits: bitarray, pattern: int | bitarray, start: int) -> int:
    position = bits.find(pattern, start)
    if position < 0:
        raise make_truncation_error(len(bits), start)
    return position


class TruncatedBinary(PrefixCode[int]):
    """The optimal code for the uniform distribution on 0 to n-1. Small values are shorter.

    >>> [TruncatedBinary(5).encode(number).to01() for number in range(5)]
    ['00', '01', '10', '110', '111']
    """

    def __init__(self, n: int) -> None:
        self.n = check_count("n", n, 1, inf)
        self._short_bits = self.n.bit_length() - 1
        self._n_short = (2 << self._short_bits) - self.n

    @property
    def kraft_sum(self) -> Fraction:
        return Fraction(2 * self._n_short + (self.n - self._n_short), 2 << self._short_bits)

    def length_bits(self, symbol: int, /) -> int:
        number = check_count("symbol", symbol, 0, self.n - 1)
        return self._short_bits + (number >= self._n_short)

    def encode(self, symbol: int, /) -> bitarray:
        length = self.length_bits(symbol)
        offset = self._n_short if length > self._short_bits else 0
        return bitarray(format_bits(int(symbol) + offset, length))

    def read(self, bits: bitarray, start: int = 0) -> tuple[int, int]:
        end = start + self._short_bits
        number = _read_number(bits, start, end, start)
        if number < self._n_short:
            return number, end
        return _read_number(bits, start, end + 1, start) - self._n_short, end + 1

    def __repr__(self) -> str:
        return f"TruncatedBinary({self.n})"


class IntegerCode(PrefixCode[int]):
    """A complete code with a codeword for every integer from `min_value` upward."""

    min_value = 1
    kraft_sum_proof: str
    """Why the infinite Kraft sum is exactly 1."""

    @property
    def kraft_sum(self) -> Fraction:
        return Fraction(1)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def _check_symbol(self, symbol: int) -> int:
        return check_count("symbol", symbol, self.min_value, inf)


class EliasGamma(IntegerCode):
    """For n >= 1: floor(log2 n) zeros, then n in binary.

    >>> EliasGamma().encode(5)
    bitarray('00101')
    """

    kraft_sum_proof = "The numbers of k binary digits add 1/2, 1/4, 1/8, ... for k = 1, 2, 3, ..."

    def length_bits(self, symbol: int, /) -> int:
        return 2 * self._check_symbol(symbol).bit_length() - 1

    def encode(self, symbol: int, /) -> bitarray:
        length = self.length_bits(symbol)
        return bitarray(format_bits(int(symbol), length))

    def read(self, bits: bitarray, start: int = 0) -> tuple[int, int]:
        leading_one = _find_pattern(bits, 1, start)
        end = 2 * leading_one - start + 1
        return _read_number(bits, leading_one, end, start), end


class EliasDelta(IntegerCode):
    """For n >= 1: the gamma codeword of its bit length, then n without its leading 1.

    >>> EliasDelta().encode(5)
    bitarray('01101')
    """

    kraft_sum_proof = (
        "Each gamma word is followed by every string of one length, so the sum is that of gamma."
    )
    _gamma = EliasGamma()

    def length_bits(self, symbol: int, /) -> int:
        width = self._check_symbol(symbol).bit_length()
        return self._gamma.length_bits(width) + width - 1

    def encode(self, symbol: int, /) -> bitarray:
        digits = f"{self._check_symbol(symbol):b}"
        return self._gamma.encode(len(digits)) + bitarray(digits[1:])

    def read(self, bits: bitarray, start: int = 0) -> tuple[int, int]:
        width, leading_one = self._gamma.read(bits, start)
        end = leading_one + width - 1
        return _read_number(bits, leading_one, end, start) | 1 << (width - 1), end


class EliasOmega(IntegerCode):
    """For n >= 1: its bit length minus 1, coded recursively, then n in binary and a final 0.

    >>> EliasOmega().encode(16)
    bitarray('10100100000')
    """

    kraft_sum_proof = (
        "After each group of digits one bit says whether to stop, "
        "so the words of k groups add 1/2, 1/4, 1/8, ... for k = 0, 1, 2, ..."
    )

    def encode(self, symbol: int, /) -> bitarray:
        number = self._check_symbol(symbol)
        codeword = "0"
        while number > 1:
            codeword = f"{number:b}{codeword}"
            number = number.bit_length() - 1
        return bitarray(codeword)

    def read(self, bits: bitarray, start: int = 0) -> tuple[int, int]:
        number, position = 1, start
        while _read_number(bits, position, position + 1, start):
            end = position + number + 1
            number, position = _read_number(bits, position, end, start), end
        return number, position + 1


class Golomb(IntegerCode):
    """For n >= 0: as many 1s as `n // divisor`, a 0, and the remainder in truncated binary.

    >>> Golomb(3).encode(7)
    bitarray('11010')
    """

    min_value = 0
    kraft_sum_proof = "The numbers of quotient q add 1/2, 1/4, 1/8, ... for q = 0, 1, 2, ..."

    def __init__(self, divisor: int) -> None:
        self.divisor = check_count("divisor", divisor, 1, inf)
        self._remainder_code = TruncatedBinary(self.divisor)

    def length_bits(self, symbol: int, /) -> int:
        quotient, remainder = self._split_symbol(symbol)
        return quotient + 1 + self._remainder_code.length_bits(remainder)

    def encode(self, symbol: int, /) -> bitarray:
        quotient, remainder = self._split_symbol(symbol)
        if quotient >= MAX_CODEWORD_LENGTH:
            raise MDLCodeError(
                f"{self!r} needs over {MAX_CODEWORD_LENGTH:,} bits for this symbol. "
                "Use a larger divisor or an Elias code."
            )
        return bitarray("1" * quotient + "0") + self._remainder_code.encode(remainder)

    def read(self, bits: bitarray, start: int = 0) -> tuple[int, int]:
        stop = _find_pattern(bits, 0, start)
        try:
            remainder, end = self._remainder_code.read(bits, stop + 1)
        except StreamError:
            raise make_truncation_error(len(bits), start) from None
        return self.min_value + (stop - start) * self.divisor + remainder, end

    def __repr__(self) -> str:
        return f"Golomb({self.divisor})"

    def _split_symbol(self, symbol: int) -> tuple[int, int]:
        return divmod(self._check_symbol(symbol) - self.min_value, self.divisor)


class Rice(Golomb):
    """The Golomb code with divisor 2**k, whose remainders all take k bits.

    >>> Rice(2).encode(9)
    bitarray('11001')
    """

    def __init__(self, k: int) -> None:
        self.k = check_count("k", k, 0, _MAX_RICE_PARAMETER)
        super().__init__(1 << self.k)

    def __repr__(self) -> str:
        return f"Rice({self.k})"


class Unary(Golomb):
    """For n >= 1: n - 1 ones and a 0.

    >>> Unary().encode(4)
    bitarray('1110')
    """

    min_value = 1
    kraft_sum_proof = "There is one word of each length, and 1/2 + 1/4 + 1/8 + ... = 1."

    def __init__(self) -> None:
        super().__init__(1)

    def __repr__(self) -> str:
        return "Unary()"


class Fibonacci(IntegerCode):
    """One bit for each of 1, 2, 3, 5, 8, ... in the greedy sum that makes n >= 1, then a 1.

    >>> Fibonacci().encode(12)  # 1 + 3 + 8
    bitarray('101011')
    """

    kraft_sum_proof = (
        "The words are all the strings that end at their first 11, "
        "and random bits reach 11 with probability 1."
    )

    def encode(self, symbol: int, /) -> bitarray:
        number = self._check_symbol(symbol)
        term, next_term = 1, 2
        while next_term <= number:
            term, next_term = next_term, term + next_term
        reversed_bits = bitarray("1")
        while next_term > 1:
            reversed_bits.append(term <= number)
            number -= term * reversed_bits[-1]
            term, next_term = next_term - term, term
        return reversed_bits[::-1]

    def read(self, bits: bitarray, start: int = 0) -> tuple[int, int]:
        last = _find_pattern(bits, bitarray("11"), start)
        number, term, next_term = 0, 1, 2
        for bit in bits[start : last + 1]:
            number += term * bit
            term, next_term = next_term, term + next_term
        return number, last + 2
