"""Numbers and tables as text."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, Context, Decimal


def format_rounded_up(value: float, digits: int = 4) -> str:
    """Round `value` up to `digits` significant digits, keeping all of its integer part.

    >>> [format_rounded_up(value) for value in (0.123401, 27270.014, 0.5, 1.23401e-9)]
    ['0.1235', '27271', '0.5', '1.235e-9']
    """
    if isinstance(value, int):
        return str(value)
    exact = Decimal(repr(float(value)))
    context = Context(prec=max(digits, min(17, exact.adjusted() + 1)), rounding=ROUND_CEILING)
    rounded = context.normalize(exact)
    return format(rounded, "f" if -6 <= rounded.adjusted() < 17 else "e")


def format_confidence(delta: float) -> str:
    """Format 1 − `delta` exactly.

    >>> format_confidence(0.05), format_confidence(1e-6)
    ('95%', '99.9999%')
    """
    return f"{(1 - Decimal(repr(delta))).scaleb(2).normalize():f}%"


def format_percent_up(fraction: float) -> str:
    """Format an upper bound as a percentage of three significant digits."""
    return f"{Decimal(format_rounded_up(fraction, 3)).scaleb(2):f}%"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def align_columns(rows: Sequence[Sequence[str]], left_aligned: Sequence[int] = ()) -> list[str]:
    """Return a line for each row, right-aligned except for the columns in `left_aligned`."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            text.ljust(width) if index in left_aligned else text.rjust(width)
            for index, (text, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
