"""Parsing of memory sizes such as "2 GB"."""

import re

from mdlcode.errors import MDLCodeError

_PREFIXES = "KMGT"
_SIZE_PATTERN = re.compile(
    rf"\s*(?P<number>\d{{1,18}}(\.\d*)?|\.\d+)\s*(?P<prefix>[{_PREFIXES}])(?P<binary>i)?B?\s*",
    re.IGNORECASE,
)


def parse_memory_size(value: object, name: str = "memory_limit") -> int:
    """Return a size in bytes. A bare number is refused, because its unit is ambiguous.

    >>> parse_memory_size("1.5 GB"), parse_memory_size("2MiB")
    (1500000000, 2097152)
    """
    if match := isinstance(value, str) and _SIZE_PATTERN.fullmatch(value):
        base = 1024 if match["binary"] else 1000
        unit_bytes: int = base ** (_PREFIXES.index(match["prefix"].upper()) + 1)
        if n_bytes := round(float(match["number"]) * unit_bytes):
            return n_bytes
    raise MDLCodeError(f'{name} must be a size with its unit, such as "2 GB", not {value!r}.')
