"""Expansion of lists and glob patterns into the axes of a parameter grid."""

import glob
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from mdlcode.batch.names import create_labels, strip_suffix
from mdlcode.errors import MDLCodeError
from mdlcode.grammar import Grammar

_WILDCARD = re.compile(r"[*?\[]")
_GLOB_KEYS = ("data", "grammar")
_PATH_KEYS = (*_GLOB_KEYS, "test", "schema")
_UNPREFIXED_KEYS = ("data", "target", "grammar")  # their labels omit "key="
_COLUMN_LIST_KEYS = ("drop", "keep")
_WORKBOOK_LOCK_PREFIX = "~$"  # Excel creates such a file beside an open workbook


@dataclass(frozen=True)
class GridPoint:
    """One value of a key. `label` is appended to the job's name, and is empty outside a grid."""

    value: Any
    label: str


def expand_axis(key: str, value: Any, base_directory: Path) -> list[GridPoint]:
    """Return the values that `key` takes.

    >>> expand_axis("seed", [1, 2], Path())
    [GridPoint(value=1, label='seed=1'), GridPoint(value=2, label='seed=2')]
    >>> expand_axis("drop", ["id", "name"], Path())
    [GridPoint(value=['id', 'name'], label='')]
    """
    is_grid = _is_grid(key, value)
    if not is_grid and not _is_glob_pattern(key, value, base_directory):
        return [GridPoint(value, "")]
    points = []
    for item in value if is_grid else [value]:
        if _is_glob_pattern(key, item, base_directory):
            points += _expand_glob(item, base_directory)
        else:
            points.append(GridPoint(item, _format_label(key, item)))
    if not points:
        raise MDLCodeError("an empty list gives no jobs.")
    prefix = "" if key in _UNPREFIXED_KEYS else f"{key}="
    values = [point.value for point in points]
    labels = create_labels(
        [prefix + point.label for point in points],
        [item.texts if isinstance(item, Grammar) else item for item in values],
    )
    return list(map(GridPoint, values, labels))


def _is_grid(key: str, value: Any) -> bool:
    """A list is a grid unless it is a single value of `key`: column names, or a cost matrix."""
    if not isinstance(value, list):
        return False
    if key in _COLUMN_LIST_KEYS:
        return not _is_flat_list(value)
    if key == "loss" and value:
        return not all(map(_is_flat_list, value))
    return True


def _is_flat_list(value: Any) -> bool:
    return isinstance(value, list) and not any(isinstance(item, list) for item in value)


def _is_glob_pattern(key: str, value: Any, base_directory: Path) -> bool:
    if key not in _GLOB_KEYS or not isinstance(value, str) or not _WILDCARD.search(value):
        return False
    return not (base_directory / value).exists()


def _expand_glob(pattern: str, base_directory: Path) -> list[GridPoint]:
    """Return the matching files, each labelled with its path from the first wildcard on."""
    parts = Path(pattern).expanduser().parts
    n_fixed_parts = next(index for index, part in enumerate(parts) if _WILDCARD.search(part))
    matches = glob.glob(str(PurePath(*parts)), root_dir=base_directory, recursive=True)  # noqa: PTH207
    points = [
        GridPoint(path, strip_suffix("/".join(PurePath(path).parts[n_fixed_parts:])))
        for path in sorted(matches)
        if (base_directory / path).is_file()
        and not PurePath(path).name.startswith(_WORKBOOK_LOCK_PREFIX)
    ]
    if not points:
        raise MDLCodeError(f"no file matches {pattern!r} in {str(base_directory)!r}.")
    return points


def _format_label(key: str, value: Any) -> str:
    if isinstance(value, Grammar):
        return strip_suffix(value.name)
    if isinstance(value, Mapping):
        return "+".join(f"{name}={_format_label('', item)}" for name, item in value.items())
    if isinstance(value, list):
        return "+".join(_format_label("", item) for item in value) or "none"
    if key in _PATH_KEYS and isinstance(value, str):
        return strip_suffix(PurePath(value).name)
    return "default" if value is None else str(value)
