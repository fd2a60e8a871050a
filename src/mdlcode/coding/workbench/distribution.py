"""Exact probability distributions on finitely many symbols, and their entropies."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from math import frexp, fsum, gcd, inf, isfinite, lcm, ldexp, log, log1p, log2
from numbers import Rational, Real
from typing import Any, Generic, TypeAlias, TypeVar

from mdlcode.coding.kraft import check_radix
from mdlcode.coding.workbench.notation import (
    MAX_DIGITS,
    format_number,
    format_symbol,
    make_default_symbols,
    parse_number,
    parse_numbers,
)
from mdlcode.errors import MDLCodeError

T = TypeVar("T")

_MAX_TOTAL = 10**MAX_DIGITS
_MAX_INFERRED_DENOMINATOR = 10**6
_DECIMAL_SCALE = 10**12
_MAX_EXACTLY_SCALED_VALUE = 1000  # above this, value * _DECIMAL_SCALE can be rounded
_FLOAT_BITS = 53
_FLOAT_TOLERANCE = 1e-6  # single-precision probabilities miss 1 by about 1e-7


class Distribution(Generic[T]):
    """Probabilities, stored as integer `weights` with the sum `total`, so that sums are exact.

    `values` is a mapping from symbols to values, a list for the symbols a, b, c, ..., or a string.
    Integers are counts. Other values must sum to 1, unless `normalize` is true.

    >>> Distribution("x=1/2 y=0.25 z=25%").entropy()
    1.5
    >>> Distribution([3, 1]).probabilities
    {'a': Fraction(3, 4), 'b': Fraction(1, 4)}
    """

    def __init__(self, values: Mapping[T, Any] | Iterable[Any], *, normalize: bool = False) -> None:
        value_by_symbol = as_symbol_dict(
            parse_numbers(values) if isinstance(values, str) else values
        )
        if not value_by_symbol:
            raise MDLCodeError("There are no symbols. Give probabilities or counts.")
        value_types = set(map(type, value_by_symbol.values()))
        weights, scale = _scale_to_integers(value_by_symbol, value_types)
        self.weights: dict[T, int] = weights
        self.total = _check_total(sum(self.weights.values()))
        if self.total == 0:
            raise MDLCodeError("Every probability is 0. At least one symbol must be possible.")
        input_text = (
            "".join(value for value in value_by_symbol.values() if isinstance(value, str))
            if value_types != {int}
            else ""
        )
        has_floats = any(map(_is_float, value_types))
        are_counts = scale == 1 and "%" not in input_text and "/" not in input_text
        tolerance = Fraction(_FLOAT_TOLERANCE) if has_floats else 0
        if not (are_counts or normalize or abs(self.total - scale) <= tolerance * scale):
            raise MDLCodeError(
                f"The probabilities add up to {format_number(Fraction(self.total, scale))}, not 1. "
                "Correct them, write fractions such as 1/3, or rescale them with --normalize "
                "(normalize=True in Python)."
            )
        self._are_counts = are_counts
        self._are_decimals = (
            not are_counts and "/" not in input_text and (has_floats or bool(input_text))
        )

    @classmethod
    def of(cls, message: Iterable[T]) -> "Distribution[T]":
        """Count the symbols of a message, in the order in which they first appear.

        >>> Distribution.of("banana").weights
        {'b': 1, 'a': 3, 'n': 2}
        """
        if not (counts := Counter(message)):
            raise MDLCodeError("The message is empty, so it has no symbols to count.")
        return cls(counts)

    @cached_property
    def probabilities(self) -> dict[T, Fraction]:
        """The probability of each symbol."""
        return {symbol: Fraction(weight, self.total) for symbol, weight in self.weights.items()}

    @cached_property
    def positive_weights(self) -> dict[T, int]:
        """The weights that are above 0."""
        if all(self.weights.values()):
            return self.weights
        return {symbol: weight for symbol, weight in self.weights.items() if weight}

    def entropy(self, radix: int = 2) -> float:
        """Return the mean of log(1/p), in digits of the given radix per symbol."""
        return self.cross_entropy(self, radix)

    def cross_entropy(self, assumed: "Distribution[T]", radix: int = 2) -> float:
        """Return the mean of log(1/q) under this distribution, where q is `assumed`."""
        if not self.positive_weights.keys() <= assumed.positive_weights.keys():
            return inf
        return fsum(
            weight / self.total * log2_ratio(assumed.total, assumed.weights[symbol])
            for symbol, weight in self.positive_weights.items()
        ) / log2(check_radix(radix))

    def relative_entropy(self, assumed: "Distribution[T]", radix: int = 2) -> float:
        """Return the Kullback-Leibler divergence D(self || assumed), in base `radix`.

        >>> Distribution([1, 1, 2]).relative_entropy(Distribution([2, 1, 1]))
        0.25
        """
        return max(0.0, self.cross_entropy(assumed, radix) - self.entropy(radix))

    def format_weight(self, weight: int | Fraction) -> str:
        """Format weight / total in the notation of the input: decimal, count or fraction."""
        probability = Fraction(weight, self.total)
        if self._are_decimals and _DECIMAL_SCALE % probability.denominator == 0:
            return f"{Decimal(probability.numerator) / probability.denominator:f}"
        if self._are_decimals and probability.denominator > _MAX_INFERRED_DENOMINATOR:
            return f"{float(probability):.6g}"
        unreduced = self._are_counts and weight.denominator == 1 and 0 < probability < 1
        return f"{weight}/{self.total}" if unreduced else str(probability)

    def __repr__(self) -> str:
        items = (
            f"{format_symbol(symbol)}={self.format_weight(weight)}"
            for symbol, weight in self.weights.items()
        )
        return f"Distribution({' '.join(items)!r})"


DistributionLike: TypeAlias = Distribution[Any] | Mapping[Any, Any] | Iterable[Any]


def as_distribution(source: DistributionLike) -> Distribution[Any]:
    """Return `source` as a `Distribution`."""
    return source if isinstance(source, Distribution) else Distribution(source)


def as_symbol_dict(values: Mapping[Any, Any] | Iterable[Any]) -> dict[Any, Any]:
    """Convert a mapping to a dict, or key the items of a list by the symbols a, b, c, ..."""
    if hasattr(values, "items"):  # a pandas Series is no Mapping
        return dict(values.items())
    if not isinstance(values, Iterable):
        raise MDLCodeError(f"Expected a mapping, a list or text, not {values!r}.")
    # Python numbers are faster than NumPy scalars, but would change a single-precision 0.1.
    is_native_dtype = str(getattr(values, "dtype", "")) in ("float64", "int64")
    items = values.tolist() if is_native_dtype and hasattr(values, "tolist") else list(values)
    return dict(zip(make_default_symbols(len(items)), items, strict=True))


def log2_ratio(numerator: int, denominator: int) -> float:
    """Return log2(numerator / denominator), without cancellation when the ratio is near 1."""
    if numerator < 2 * denominator:
        return log1p((numerator - denominator) / denominator) / log(2)
    return log2(numerator / denominator)


def _is_float(value_type: type) -> bool:
    return issubclass(value_type, Real) and not issubclass(value_type, Rational)


def _scale_to_integers(
    value_by_symbol: dict[T, Any], value_types: set[type]
) -> tuple[dict[T, int], int]:
    """Return the values as integers, and the scale by which that multiplies them."""
    values = value_by_symbol.values()
    if value_types == {int} and min(values) >= 0:
        return value_by_symbol, 1
    if value_types == {float} and all(map(isfinite, values)) and min(values) >= 0:
        if scale := _find_small_denominator(values):
            return {
                symbol: round(value * scale) for symbol, value in value_by_symbol.items()
            }, scale
        shift = max(0, _FLOAT_BITS - frexp(min(filter(None, values)))[1])
        scale = _check_total(1 << shift)
        _check_total(scale * int(max(values)))
        return {
            symbol: int(ldexp(value, shift)) for symbol, value in value_by_symbol.items()
        }, scale
    ratios = [
        _parse_exact_value(symbol, value).as_integer_ratio()
        for symbol, value in value_by_symbol.items()
    ]
    scale = 1
    for denominator in {denominator for _, denominator in ratios}:
        scale = _check_total(lcm(scale, denominator))
    return {
        symbol: numerator * (scale // denominator)
        for symbol, (numerator, denominator) in zip(value_by_symbol, ratios, strict=True)
    }, scale


def _find_small_denominator(values: Collection[float]) -> int | None:
    """Return a denominator d such that each value is the float nearest to some k/d, or None."""
    if max(values) > _MAX_EXACTLY_SCALED_VALUE:
        return None
    if all(round(value * _DECIMAL_SCALE) / _DECIMAL_SCALE == value for value in values):
        return _DECIMAL_SCALE // gcd(
            _DECIMAL_SCALE, *(round(value * _DECIMAL_SCALE) for value in values)
        )
    scale = 1
    for value in values:
        if round(value * scale) / scale != value:
            fraction = Fraction(value).limit_denominator(_MAX_INFERRED_DENOMINATOR)
            scale = lcm(scale, fraction.denominator)
            if float(fraction) != value or scale > _MAX_INFERRED_DENOMINATOR:
                return None
    return scale


def _parse_exact_value(symbol: object, value: Any) -> Fraction | int:
    number: Fraction | int
    try:
        number = value if isinstance(value, int | Fraction) else parse_number(str(value))
    except MDLCodeError as error:
        raise MDLCodeError(f"The probability of {symbol!r}: {error}") from None
    if number < 0:
        raise MDLCodeError(f"The probability of {symbol!r} is negative: {value}.")
    if isinstance(value, float) and (scale := _find_small_denominator([float(value)])):
        return Fraction(round(value * scale), scale)
    return number


def _check_total(total: int) -> int:
    if total > _MAX_TOTAL:
        raise MDLCodeError(
            f"The probabilities need a common denominator of more than {MAX_DIGITS} digits. "
            "Round them to decimals or counts."
        )
    return total
