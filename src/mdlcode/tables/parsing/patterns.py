"""Derivation of strptime and duration patterns, by probing dateutil and pandas.

A pattern is a function of a value's shape, which is its text with every digit replaced by 0. No
other row affects it. The library parses one probe per shape, and polars parses the rows.
"""

import re
from datetime import datetime
from functools import cache, lru_cache
from itertools import count
from typing import Any

from mdlcode.tables.formats import DurationPattern

MAX_SHAPE_LENGTH = 64
WORD = r"[^\W\d_]+"

_CACHE_SIZE = 4096
_TOKEN = re.compile(rf"(?P<f>(?<=:00[.,])0+(?!0))|(?P<z>(?<=[: ]00|00 )[+-]00:?00\b)|0+|{WORD}|.")
_PROBE_YEAR, _PROBE_MONTH_NAME = 2031, "Dec"
_FIELD_DIRECTIVES = {"month": "%m", "day": "%d", "hour": "%H", "minute": "%M", "second": "%S"}
# Shapes whose fields are not delimited, so that a probe cannot identify them.
_COMPACT_PATTERNS = {
    "00000000T000000": "%Y%m%dT%H%M%S",
    "00000000T000000Z": "%Y%m%dT%H%M%SZ",
    "00000000 000000": "%Y%m%d %H%M%S",
    "00000000_000000": "%Y%m%d_%H%M%S",
    "00000000 00:00": "%Y%m%d %H:%M",
    "00000000 00:00:00": "%Y%m%d %H:%M:%S",
    "0000M00": "%YM%m",
    "0000m00": "%Ym%m",
    "0000m0": "%Ym%m",
}
_SHORT_MONTH_PATTERNS = ("%b-%d", "%b%d", "%b'%d", "%b '%d", "%b/%d")  # Jan-24 is January 2024
_CLOCK_SECONDS = {"#:#": (3600.0, 60.0), "#:#:#": (3600.0, 60.0, 1.0)}


@lru_cache(_CACHE_SIZE)
def guess_time_pattern(shape: str, dayfirst: bool) -> str | None:
    """Return the pattern of a date with a year and a month, or of a clock time with AM or PM.

    >>> guess_time_pattern("00.00.00", True), guess_time_pattern("Fri 00NOV0000 0:00 pm", True)
    ('%d.%m.%y', '%a %d%b%Y %I:%M %p')
    """
    if shape in _COMPACT_PATTERNS or len(shape) > MAX_SHAPE_LENGTH:
        return _COMPACT_PATTERNS.get(shape)
    pattern = _probe_dateutil(shape, dayfirst)
    if pattern is None:
        return None
    if pattern in _SHORT_MONTH_PATTERNS and shape.endswith("00"):
        return pattern.replace("%d", "%y")
    directives = re.findall("%[^%]", pattern)
    fields = set(directives)
    if len(fields) < len(directives) or bool(fields & {"%H", "%I"}) != ("%M" in fields):
        return None
    if not fields & {"%Y", "%y", "%m", "%b", "%B", "%d", "%a", "%A"}:
        return pattern if "%p" in fields and "%M" in fields else None
    has_month_name = bool(fields & {"%b", "%B"})
    has_year = "%Y" in fields or ("%y" in fields and "%d" in fields)
    return pattern if has_year and (has_month_name or "%m" in fields) else None


def get_word_directive(word: str) -> str | None:
    """Return the directive of an English date word, the word if it is a filler, or else None."""
    vocabulary = _load_dateutil_vocabulary()
    if vocabulary.month(word):
        return {3: "%b", 4: None if word.lower() == "sept" else "%B"}.get(len(word), "%B")
    if vocabulary.weekday(word) is not None:
        return "%a" if len(word) == 3 else "%A"
    if word.upper() in ("AM", "PM"):
        return "%p"
    if word in ("UTC", "GMT"):
        return "%Z"
    is_filler = vocabulary.jump(word) or word in ("Z", "de", "Uhr", *"年月日년월일")
    return word if is_filler else None


@lru_cache(_CACHE_SIZE)
def guess_duration_pattern(template: str) -> DurationPattern | None:
    """Return the seconds per unit of each ``#`` of a duration.

    >>> guess_duration_pattern("#h #m").unit_seconds, guess_duration_pattern("#-#")
    ((3600.0, 60.0), None)
    """
    if unit_seconds := _CLOCK_SECONDS.get(template.removeprefix("-")):
        sign = -1 if template.startswith("-") else 1
        return DurationPattern(template, tuple(sign * seconds for seconds in unit_seconds))
    words = re.findall(WORD, template)
    # pandas reads the months of an ISO 8601 duration as minutes.
    has_months = template.startswith("P") and "M" in template.partition("T")[0]
    if not words or has_months or len(template) > MAX_SHAPE_LENGTH or template[0] not in "#P-":
        return None
    if any(word[0].lower() not in "dhmspt" for word in words):
        return None
    import pandas as pd

    text = re.sub(r"\b(hr|min|sec)s\b", r"\1", template.replace("#", " # ")).replace(" # ", "#")
    n_fields = text.count("#")
    probes = [
        text.replace("#", "0", index).replace("#", "1", 1).replace("#", "0")
        for index in range(n_fields)
    ]
    try:
        unit_seconds = tuple(pd.Timedelta(probe).value / 1e9 for probe in probes)
    except ValueError:
        return None
    return DurationPattern(template, unit_seconds) if len(set(unit_seconds)) == n_fields else None


def _probe_dateutil(shape: str, dayfirst: bool) -> str | None:
    """Give each number of `shape` a distinct value, and find the field that dateutil puts it in."""
    pieces: list[str | int] = []  # a directive, a literal, or the value of a number
    probe, values = "", count(1)
    for match in _TOKEN.finditer(shape):
        token = match[0]
        if match.lastgroup:
            pieces.append(f"%{match.lastgroup}")
            probe += "0" if match.lastgroup == "f" else ""
        elif token.isdecimal():
            if len(token) not in (1, 2, 4):
                return None
            pieces.append(_PROBE_YEAR if len(token) == 4 else next(values))
            probe += f"{pieces[-1]:02}"
        elif not token.isalpha():
            pieces.append(token.replace("%", "%%"))
            probe += (
                " "
                if probe.endswith(str(_PROBE_YEAR)) and token == ":"
                else token.replace("_", "-")
            )
        elif directive := get_word_directive(token):
            pieces.append(directive)
            probe += {"%b": _PROBE_MONTH_NAME, "%B": _PROBE_MONTH_NAME, "%p": "AM"}.get(
                directive, " "
            )
        else:
            return None
    probe = re.sub(r"(?<=\d\d[ T]\d\d)\.(\d\d)\.(\d\d)$", r":\1:\2", probe)  # a dotted clock
    numbers = [piece for piece in pieces if isinstance(piece, int)]
    has_fixed_order = numbers[:1] == [_PROBE_YEAR] or _PROBE_MONTH_NAME in probe
    directive_by_value = _parse_probe(probe, dayfirst and not has_fixed_order)
    if not set(numbers) <= set(directive_by_value):
        return None
    pattern = "".join(directive_by_value.get(piece, str(piece)) for piece in pieces)
    return pattern.replace("%H", "%I") if "%p" in pattern else pattern


@lru_cache(_CACHE_SIZE)
def _parse_probe(probe: str, dayfirst: bool) -> dict[int | str, str]:
    from dateutil import parser

    # No probe value equals a field of this default.
    default = datetime(1999, 12, 28, 23, 59, 58)
    try:
        parsed = parser.parse(probe, default=default, dayfirst=dayfirst, ignoretz=True)
    except (ValueError, OverflowError):
        return {}
    year = {_PROBE_YEAR: "%Y"} if parsed.year == _PROBE_YEAR else {parsed.year % 100: "%y"}
    fields = {getattr(parsed, field): directive for field, directive in _FIELD_DIRECTIVES.items()}
    return fields | year


@cache
def _load_dateutil_vocabulary() -> Any:
    from dateutil.parser import parserinfo

    return parserinfo()
