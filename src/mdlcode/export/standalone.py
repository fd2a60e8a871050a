"""The runtime that is copied into each exported Python module.

It may use only the standard library. The exporter replaces each import from `mdlcode` by the
definition of the imported constant or function.
"""

import csv
import math
import re
import sys
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from hashlib import sha256  # noqa: F401 (for hash_category)
from typing import Any, NamedTuple

from mdlcode.model.explanation import MAX_REASONS, NO_REASON, REASON_SEPARATOR
from mdlcode.tables.column import BOOLEANS, MISSING_MARKERS
from mdlcode.tables.names import make_category_key
from mdlcode.tables.profiles import hash_category

Row = Mapping[str, Any]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
FULL_WIDTH_CHARACTERS = {0xFEE0 + ord(character): character for character in "+,-.0123456789"}
PLAIN_NUMBER = r"(?ai)[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)"
# G stands for the group separator, and M for the decimal mark.
GROUPED_NUMBER = r"(?i)[+-]?((\d+|[1-9]\d{0,2}([\s'’G]\d{3})+)([M]\d+)?|[M]\d+)(e[+-]?\d+)?"
DATE_AND_CLOCK = (
    r"(?i)(.*?)(?:[T ]\s*(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?\s?([AP]M)?"
    r"\s?(?:Z|UTC|([+-])(\d\d):?(\d\d)?)?)?"
)
DATE_PATTERNS = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y"]
DATE_PATTERNS += ["%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y", "%d-%B-%y"]
DATE_PATTERNS += [pattern.replace("%B", "%b") for pattern in DATE_PATTERNS if "%B" in pattern]
UNSIGNED_NUMBER = r"\d+(?:\.\d+)?"


class UnknownValueError(ValueError):
    """The decision path reads a value that `on_unknown` rejects."""


class TextFormat(NamedTuple):
    """How one column spells numbers, dates and durations."""

    decimal: str | None = None
    dayfirst: bool | None = None
    value_type: str | None = None
    first_year: int = 1970
    ambiguous_decimal: bool = False
    number_rewrites: Sequence[tuple[str, str]] = ()
    time_patterns: Sequence[str] = ()
    duration_patterns: Sequence[tuple[str, Sequence[float]]] = ()
    month_names: Sequence[tuple[str, str]] = ()


class Column(NamedTuple):
    """Reads one column of a row, and checks the value against what training saw."""

    name: str
    on_unknown: str = "error"
    text_format: TextFormat = TextFormat()
    is_declared_text: bool = False
    seen_types: Collection[str] = ()
    has_only_codes: bool = False  # its numbers are categories, such as 007
    category_hashes: Collection[str] | None = ()  # None: any category counts as seen
    key_hashes: Collection[str] = ()
    program_categories: Collection[str] = ()
    categories_by_key: Mapping[str, str] = {}

    def read_number(self, row: Row) -> float:
        return self._read_ordered(row[self.name], "number")

    def read_time(self, row: Row) -> float:
        return self._read_ordered(row[self.name], "time")

    def read_category(self, row: Row, allow_missing: bool = False) -> str:
        self._check_value(row[self.name], allow_missing)
        return self._format_category(row[self.name])

    def is_missing(self, row: Row) -> bool:
        self._check_value(row[self.name], allow_missing=True)
        return is_missing(row[self.name])

    def _read_ordered(self, value: Any, value_type: str) -> float:
        result = self._parse_as(value, value_type)
        if math.isnan(result):
            self._check_value(value)
        return result

    def _parse_as(self, value: Any, value_type: str) -> float:
        parse = parse_number if value_type == "number" else parse_time
        return math.nan if self.is_declared_text else parse(value, self.text_format)

    def _format_category(self, value: Any) -> str:
        text = format_text(value)
        if not self.is_declared_text and text.lower() in BOOLEANS:
            return text.lower()
        return self.categories_by_key.get(make_category_key(text), text)

    def _check_value(self, value: Any, allow_missing: bool = False) -> None:
        if self.on_unknown == "predict":
            return
        category = self._format_category(value)
        if category in self.program_categories:
            return
        if is_missing(value):
            if self.on_unknown == "null" and not allow_missing:
                raise UnknownValueError(f"Column {self.name!r} has a missing value.")
            return
        value_type = self._infer_type(value)
        if value_type not in self.seen_types and not self._is_training_category(category):
            raise UnknownValueError(
                f"Column {self.name!r} has the {value_type} value {value!r}, and training never "
                "saw that type. Correct it, or export with on_unknown set to null or predict."
            )
        is_category = value_type == "text" or (value_type == "number" and self.has_only_codes)
        is_checked = self.on_unknown == "null" and is_category and self.category_hashes is not None
        if is_checked and not self._is_training_category(category):
            raise UnknownValueError(f"Column {self.name!r} has the unseen category {value!r}.")

    def _infer_type(self, value: Any) -> str:
        types = (name for name in ("number", "time") if not math.isnan(self._parse_as(value, name)))
        return next(types, "text")

    def _is_training_category(self, category: str) -> bool:
        key_hash = hash_category(make_category_key(category))
        return key_hash in self.key_hashes or hash_category(category) in (
            self.category_hashes or ()
        )


def format_text(value: Any) -> str:
    """Return a value as trimmed text, which is empty for None and NaN."""
    if isinstance(value, bytes):
        value = value.decode()
    if value is None or (not isinstance(value, str) and str(value) in ("nan", "NaT", "<NA>")):
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    return unicodedata.normalize("NFC", str(value).strip())


def is_missing(value: Any) -> bool:
    text = format_text(value).lower()
    return not text or text in MISSING_MARKERS


def parse_number(value: Any, text_format: TextFormat) -> float:
    """Return a number, or the seconds of a duration or a time of day, or NaN."""
    if type(value) in (int, float):
        return value  # type: ignore[no-any-return]
    if is_missing(value):
        return math.nan
    if type(value).__name__ == "timedelta64":
        value = value.astype("m8[us]").item()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if hasattr(value, "hour") and not hasattr(value, "year"):
        return count_seconds_since_midnight(value)
    if getattr(getattr(value, "dtype", None), "kind", "") == "f":
        return float(str(value))  # the shortest decimal, so that a 32-bit 0.3 is 0.3
    if hasattr(value, "__index__"):
        return int(value)
    if isinstance(value, Decimal):
        return convert_digits(str(value))
    return parse_number_text(format_text(value), text_format)


@lru_cache(maxsize=65_536)
def parse_number_text(text: str, text_format: TextFormat) -> float:
    if text.lower() in BOOLEANS:
        return BOOLEANS.index(text.lower())
    if text_format.value_type in ("time", "duration"):
        seconds = parse_seconds(text, text_format)
        if not math.isnan(seconds):
            return seconds
    text = replace_currency_signs(text.translate(FULL_WIDTH_CHARACTERS), "$")
    for pattern, replacement in text_format.number_rewrites:
        text = re.sub(pattern, replacement, text)
    digits = re.sub(r"^\((.*[.,$].*)\)$", r"-\1", text.replace("−", "-"))
    digits = re.sub(r"\s?%$", "e-2", re.sub(r"^([+-]?)\$\s?|\s?\$$", r"\1", digits, count=1))
    numbers = {".": convert_digits(text)} if re.fullmatch(PLAIN_NUMBER, text) else {}
    for mark, separator in (".,", ",."):
        if re.fullmatch(GROUPED_NUMBER.replace("G", separator).replace("M", mark), digits):
            numbers[mark] = convert_digits(
                re.sub(rf"[\s'’{separator}]", "", digits).replace(",", ".")
            )
    default_mark = None if "," in text or text_format.ambiguous_decimal else "."
    return resolve_ambiguity(numbers, text_format.decimal or default_mark, text)


def replace_currency_signs(text: str, replacement: str) -> str:
    """Replace each currency sign other than $."""
    signs = {char for char in text if unicodedata.category(char) == "Sc"} - {"$"}
    return text.translate(dict.fromkeys(map(ord, signs), replacement))


def convert_digits(digits: str) -> float:
    """Return an int where the digits spell one, since a float would round it."""
    if re.fullmatch(r"[+-]?\d\.\d{17,}[eE]\+?\d\d", digits):
        digits = format(Decimal(digits).normalize(), "f")
    integer = re.fullmatch(r"([+-]?\d{1,22})(\.0{0,2})?", digits)
    return int(integer[1]) if integer else float(digits)


def parse_seconds(text: str, text_format: TextFormat) -> float:
    for pattern in text_format.time_patterns:
        with suppress(ValueError):
            return count_seconds_since_midnight(datetime.strptime(text, pattern))
    unit_seconds = dict(text_format.duration_patterns).get(re.sub(UNSIGNED_NUMBER, "#", text))
    if unit_seconds is None:
        return math.nan
    counts = map(float, re.findall(UNSIGNED_NUMBER, text))
    return sum(count * seconds for count, seconds in zip(counts, unit_seconds, strict=True))


def count_seconds_since_midnight(clock: Any) -> float:
    return float(clock.hour * 3600 + clock.minute * 60 + clock.second + clock.microsecond / 1e6)


def parse_time(value: Any, text_format: TextFormat | None = None) -> float:
    """Return a date or a timestamp as microseconds since 1970 in UTC, or NaN."""
    value = getattr(value, "start_time", value)  # of a pandas Period
    return parse_time_text(format_text(value), text_format or TextFormat())


@lru_cache(maxsize=65_536)
def parse_time_text(text: str, text_format: TextFormat) -> float:
    for word, month in text_format.month_names:
        text = re.sub(rf"(?<![^\W\d_]){re.escape(word)}(?![^\W\d_])", month, text)
    if text_format.value_type == "date":
        time = match_patterns(text, text_format.time_patterns, text_format.first_year)
        if time:
            return count_microseconds(time)
    match = re.fullmatch(DATE_AND_CLOCK, text)
    if not match:
        return math.nan
    date, hour, minute, second, meridiem, sign, zone_hour, zone_minute = match.groups("0")
    hours = int(hour) if meridiem == "0" else int(hour) % 12 + 12 * (meridiem.upper() == "PM")
    offset_minutes = (60 * int(zone_hour) + int(zone_minute)) * (-1 if sign == "-" else 1)
    clock = timedelta(hours=hours, minutes=int(minute) - offset_minutes, seconds=float(second))
    if midnight := match_patterns(date, DATE_PATTERNS, text_format.first_year):
        return count_microseconds(midnight + clock)
    times = {}
    for dayfirst, order in ((True, "%d/%m"), (False, "%m/%d")):
        patterns = [f"{order}/%Y", f"{order}/%y"]
        if midnight := match_patterns(date.replace("-", "/"), patterns, text_format.first_year):
            times[dayfirst] = count_microseconds(midnight + clock)
    return resolve_ambiguity(times, text_format.dayfirst, date)


def match_patterns(text: str, patterns: Sequence[str], first_year: int) -> datetime | None:
    for pattern in patterns:
        with suppress(ValueError):
            time = datetime.strptime(text, pattern)
            if "%y" in pattern:
                time = time.replace(year=first_year + (time.year - first_year) % 100)
            return time if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def count_microseconds(time: datetime) -> float:
    return float((time - EPOCH) // timedelta.resolution)


def resolve_ambiguity(values: Mapping[Any, float], preferred_key: Any, text: str) -> float:
    """Choose among the values of `text` under each decimal mark or date order."""
    if preferred_key in values:
        return values[preferred_key]
    if len(set(values.values())) > 1:
        raise ValueError(f"{text!r} is ambiguous: training fixed no decimal mark or date order.")
    return next(iter(values.values()), math.nan)


def apply_function(function: Callable[..., float], *operands: float) -> float:
    """Apply a function. A missing operand, a domain error or an overflow gives NaN."""
    if any(map(math.isnan, operands)):
        return math.nan
    try:
        return require_finite(function(*operands))
    except (ArithmeticError, ValueError):
        return math.nan


def fill_missing(value: float, default: float) -> float:
    return value if math.isfinite(value) else default


def mix_logistically(score: float, when_high: Any, when_low: Any) -> Any:
    """Weigh two numbers, or two mappings from labels to probabilities."""
    if isinstance(when_high, dict):
        return {key: mix_logistically(score, when_high[key], when_low[key]) for key in when_high}
    return when_low + (when_high - when_low) / (1 + math.exp(-max(min(score, 700), -700)))


def require_finite(value: float) -> float:
    return value if math.isfinite(value) else math.nan


def list_largest_terms(*terms: tuple[str, float]) -> str:
    """Join the texts of the terms that add or subtract most."""
    largest = sorted((term for term in terms if abs(term[1]) > 0), key=lambda term: -abs(term[1]))
    return REASON_SEPARATOR.join(text for text, _ in largest[:MAX_REASONS]) or NO_REASON


def predict_csv(predict: Callable[[Row], Any]) -> None:
    """Print a prediction for each row of a CSV file or of standard input."""
    source = sys.argv[1] if len(sys.argv) > 1 else sys.stdin.fileno()
    with open(source, encoding="utf-8-sig", newline="") as file:  # noqa: PTH123
        reader = csv.DictReader(file, delimiter=sys.argv[2] if len(sys.argv) > 2 else ",")
        reader.fieldnames = [format_text(name) for name in reader.fieldnames or ()]
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(["prediction"])
        for row in reader:
            if None in row or None in row.values():
                sys.exit(f"Line {reader.line_num} and the header differ in their number of fields.")
            if not any(map(format_text, row.values())) and len(row) > 1:
                continue
            try:
                writer.writerow([predict(row)])
            except KeyError as error:
                sys.exit(f"The table has no column {error}.")
            except ValueError as error:
                sys.exit(f"Line {reader.line_num}: {error}")
