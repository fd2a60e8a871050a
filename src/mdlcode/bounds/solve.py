"""Monotone bisection, and solving a bound for the row count."""

from collections.abc import Callable
from math import ceil

from mdlcode.errors import MDLCodeError
from mdlcode.utils.validation import MAX_ROWS, check_count, check_number, check_positive

# Keeps a product such as 0.07 * 100 = 7.000000000000001 from rounding up to 8 errors.
_ROUND_DOWN_FACTOR = 1 - 2**-51


def find_min_integer(
    predicate: Callable[[int], bool], start: int = 1, limit: int = MAX_ROWS
) -> int | None:
    """Return the least integer in [`start`, `limit`] that satisfies `predicate`, or None.

    The search doubles its step and then bisects, so it makes O(log result) calls. If
    `predicate` is not monotone, the result satisfies it and its predecessor in range does not.

    >>> find_min_integer(lambda n: n * n >= 1000), find_min_integer(lambda n: n > 9, limit=9)
    (32, None)
    """
    if start > limit:
        return None
    low, high = start - 1, start
    while not predicate(high):
        if high == limit:
            return None
        low, high = high, min(limit, max(high + 1, 2 * high))
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if predicate(middle) else (middle, high)
    return high


def find_min_sample_size(
    is_sufficient: Callable[[int], bool], start: int = 1, limit: int = MAX_ROWS
) -> int:
    """Return `find_min_integer` for a row count, or raise if `limit` rows are insufficient."""
    sample_size = find_min_integer(is_sufficient, start, limit)
    if sample_size is None:
        raise MDLCodeError(f"The bound is above its target for every m up to {limit:.0e}.")
    return sample_size


def solve_for_m(
    formula: Callable[..., float],
    target: float,
    *,
    error_rate: float | None = None,
    **arguments: object,
) -> int:
    """Return the least m at which `formula`, a bound that decreases with m, is at most `target`.

    Pass `errors` for a fixed error count, or `error_rate` for ⌈error_rate·m⌉ errors. That count
    is a step function, so the returned m suffices and m − 1 does not, but a smaller m may.

    >>> from mdlcode.bounds import binomial_bound
    >>> solve_for_m(binomial_bound, 0.01, errors=0, bits=0)
    299
    >>> solve_for_m(binomial_bound, 0.15, error_rate=0.1, bits=40)
    2596
    """
    target = check_positive("target", target)
    if "m" in arguments:
        raise MDLCodeError("m is the unknown, so it must not be an argument.")
    if "sum_sq_norms" in arguments:
        raise MDLCodeError("sum_sq_norms grows with m, so this bound cannot be solved for m.")
    rate = None if error_rate is None else check_number("error_rate", error_rate, 0, 1)
    if rate is not None and "errors" in arguments:
        raise MDLCodeError("Give errors or error_rate, not both.")
    if rate is not None and rate >= target:
        raise MDLCodeError(f"No m brings a bound to target={target:g} at error_rate={rate:g}.")

    def is_sufficient(m: int) -> bool:
        error_argument = {} if rate is None else {"errors": ceil(rate * m * _ROUND_DOWN_FACTOR)}
        return formula(m=m, **arguments, **error_argument) <= target

    return find_min_sample_size(is_sufficient, start=_compute_min_valid_m(arguments))


def _compute_min_valid_m(arguments: dict[str, object]) -> int:
    """Return the least m that is consistent with the other `arguments`."""
    errors = arguments.get("errors", 0)
    error_counts = [*errors] if isinstance(errors, list | tuple) else [errors]
    lower_bounds = [check_number("errors", count) for count in error_counts]
    lower_bounds.append(check_count("rows", arguments.get("rows", 0)))
    if "total_cost" in arguments:
        total_cost = check_number("total_cost", arguments["total_cost"])
        lower_bounds.append(total_cost / check_positive("max_cost", arguments.get("max_cost")))
    return max(1, ceil(min(MAX_ROWS, max(lower_bounds))))
