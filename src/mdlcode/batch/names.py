"""Job names. Each is the name of a subdirectory of the output, and is valid on any file system."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from mdlcode.batch.hashing import hash_value
from mdlcode.errors import MDLCodeError

SUMMARY_CSV = "summary.csv"
SUMMARY_JSON = "summary.json"
SUMMARY_FILES = (SUMMARY_CSV, SUMMARY_JSON)

_MAX_NAME_BYTES = 200  # file systems allow 255
_MAX_LABEL_LENGTH = 48  # trades readable labels against the number that fit in a name
_HASH_SUFFIX_LENGTH = 6
_FORBIDDEN_CHARACTER = re.compile(r'[/\\:*?"<>|\x00-\x1f\x7f-\x9f\ud800-\udfff]')
_WINDOWS_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def check_name(name: Any) -> str:
    if not isinstance(name, str) or not name:
        raise MDLCodeError(f"name must be a non-empty string, not {name!r}.")
    if match := _FORBIDDEN_CHARACTER.search(name):
        raise MDLCodeError(f"name is a directory name, so it cannot contain {match[0]!r}.")
    if name.strip(". ") != name:
        raise MDLCodeError("name cannot begin or end with a dot or a space.")
    if normalise_name(name) in SUMMARY_FILES or _WINDOWS_DEVICE_NAME.fullmatch(name):
        raise MDLCodeError(f"the name {name!r} is reserved.")
    if len(name.encode()) > _MAX_NAME_BYTES:
        raise MDLCodeError(f"name is limited to {_MAX_NAME_BYTES} bytes, with its grid labels.")
    return unicodedata.normalize("NFC", name)


def normalise_name(name: str) -> str:
    """Return a key that is equal for names that some file system treats as the same."""
    return unicodedata.normalize("NFC", name).casefold()


def strip_suffix(path: str) -> str:
    """Remove the file extension, and a compression suffix after it.

    >>> strip_suffix("2024/churn.csv.gz")
    '2024/churn'
    """
    uncompressed_path = path.removesuffix(".gz")
    return uncompressed_path.removesuffix(PurePath(uncompressed_path).suffix)


def create_labels(texts: Sequence[str], values: Sequence[Any]) -> list[str]:
    """Sanitise each text for use in a name. An ambiguous result gets a hash of its value.

    >>> create_labels(["body mass", "a/b", "a:b"], [1, 2, 3])
    ['body_mass', 'a_b~d4735e', 'a_b~4e0740']
    """
    composed_texts = (unicodedata.normalize("NFC", text) for text in texts)
    labels = [re.sub(r"[^\w.+=-]+", "_", text).strip("._") for text in composed_texts]
    label_counts = Counter(map(normalise_name, labels))
    return [
        label
        if 0 < len(label) <= _MAX_LABEL_LENGTH and label_counts[normalise_name(label)] == 1
        else f"{label[:_MAX_LABEL_LENGTH]}~{hash_value(value)[:_HASH_SUFFIX_LENGTH]}"
        for label, value in zip(labels, values, strict=True)
    ]
