"""The free-form arguments of `mdlcode bound`: a formula name, and its parameter values."""

from fractions import Fraction
from typing import Any

from mdlcode.errors import MDLCodeError

_LIST_PARAMETERS = {"errors", "bits", "counts", "losses", "weights", "shares", "lengths", "probs"}
# Python refuses to print an integer of over 4,300 digits, which is about 14,280 bits.
_MAX_POWER_BITS = 14_000


def format_option(parameter: str) -> str:
    return "--" + parameter.replace("_", "-")


def parse_arguments(tokens: list[str]) -> tuple[str | None, dict[str, Any]]:
    """Return the formula name, if any, and the arguments written `--name value` or `name=value`."""
    formula_name, arguments, remaining_tokens = None, {}, iter(tokens)
    for token in remaining_tokens:
        name, has_value, text = token.partition("=")
        if not has_value and not token.startswith("-"):
            if formula_name is not None or token[:1].isdigit():
                raise MDLCodeError(f"{token!r} belongs to no option. Write --NAME VALUE.")
            formula_name = token
            continue
        name = name.lstrip("-").replace("-", "_").casefold()
        text = text if has_value else next(remaining_tokens, "")
        if not text or text.startswith("--"):
            raise MDLCodeError(f"{format_option(name)} needs a value.")
        if name in arguments:
            raise MDLCodeError(f"{format_option(name)} is given twice.")
        arguments[name] = parse_value(name, text)
    return formula_name, arguments


def parse_value(parameter: str, text: str) -> Any:
    """Return the number, list or name that `text` gives for `parameter`."""
    if parameter == "kind":
        return text.strip().casefold()
    items = text.replace(",", " ").split()
    if parameter == "concepts":
        return items
    option = format_option(parameter)
    try:
        numbers = [_parse_number(item) for item in items]
    except (ValueError, ArithmeticError):
        raise MDLCodeError(
            f"{option} takes a number such as 200, 0.05, 5%, 1/8, 1e6 or 2^60, not {text!r}."
        ) from None
    if len(numbers) == 1:
        return numbers[0]
    has_leading_zero = any(item.startswith("0") and item[1:2].isdigit() for item in items)
    if parameter not in _LIST_PARAMETERS or has_leading_zero:
        raise MDLCodeError(
            f"Cannot read {option} {text}. A comma separates the items of a list: write "
            "2000 or 0.05, not 2,000 or 0,05."
        )
    return numbers


def _parse_number(text: str) -> float:
    base, is_power, exponent = text.replace("**", "^").partition("^")
    if is_power:
        if abs(int(exponent)) * int(base).bit_length() > _MAX_POWER_BITS:
            raise OverflowError
        number = Fraction(int(base)) ** int(exponent)
    elif text.isdigit() or "/" in text:
        number = Fraction(text)
    else:
        number = Fraction(repr(float(text.removesuffix("%")))) / (100 if "%" in text else 1)
    return int(number) if number.denominator == 1 else float(number)
