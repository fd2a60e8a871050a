"""The summary of a run: one row per job and the best job per group, as objects, files and text."""

import csv
import io
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.structs import asdict

from mdlcode.batch.comparison import Comparison, Group
from mdlcode.batch.job import Failure, Job, JobMetrics, StoredResult
from mdlcode.batch.names import SUMMARY_CSV, SUMMARY_JSON
from mdlcode.batch.options import get_delta
from mdlcode.batch.store import MODEL_FILE, encode_json, write_file
from mdlcode.utils.formatting import format_rounded_up
from mdlcode.utils.terminal import escape_control_characters

Status = Literal["done", "failed", "pending"]

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
_MAX_SECTION_ENTRIES = 20


class Row(JobMetrics, frozen=True, kw_only=True):
    """One job's row of the summary. docs/batch.md describes each field."""

    name: str
    status: Status
    cause: str | None = None
    seconds: float | None = None
    data: str
    target: str
    grammar: str
    delta: float
    options: dict[str, Any]
    model: str | None = None
    group: int | None = None
    n_tries: int | None = None
    corrected_bound: float | None = None
    best: bool | None = None
    corrected_delta: float | None = None


_METRIC_COLUMNS = JobMetrics.__struct_fields__
_TRAILING_COLUMNS = ("program", "notes", "options", "model", "corrected_delta")
_COLUMNS = (
    *(name for name in Row.__struct_fields__ if name not in _METRIC_COLUMNS + _TRAILING_COLUMNS),
    *(name for name in _METRIC_COLUMNS if name not in _TRAILING_COLUMNS),
    *_TRAILING_COLUMNS,
)


class Summary(msgspec.Struct, frozen=True):
    """The result of a run. `n_reused` counts the jobs that an earlier run finished."""

    jobs: list[Row]
    groups: list[Group]
    n_reused: int

    @property
    def ok(self) -> bool:
        """Whether every job is done."""
        return all(row.status == "done" for row in self.jobs)

    def __getitem__(self, name: str) -> Row:
        for row in self.jobs:
            if row.name == name:
                return row
        raise KeyError(name)

    def to_dict(self) -> dict[str, Any]:
        """Return the content of summary.json."""
        rows = [{column: getattr(row, column) for column in _COLUMNS} for row in self.jobs]
        return {"jobs": rows, "groups": msgspec.to_builtins(self.groups)}

    def save(self, directory: Path) -> None:
        content, csv_text = self.to_dict(), io.StringIO()
        writer = csv.writer(csv_text)
        writer.writerow(_COLUMNS)
        writer.writerows(map(_format_csv_field, row.values()) for row in content["jobs"])
        write_file(directory / SUMMARY_CSV, csv_text.getvalue().encode())
        write_file(directory / SUMMARY_JSON, encode_json(content))

    def __repr__(self) -> str:
        return f"<Summary: {self._format_counts()}>"

    def __str__(self) -> str:
        failures = [f"{row.name}: {row.cause}" for row in self.jobs if row.status == "failed"]
        sections = [
            self._format_counts() + ".",
            _format_section("Failed", failures),
            _format_section("Best", list(map(_format_group, self.groups))),
        ]
        return escape_control_characters("\n\n".join(filter(None, sections)))

    def _format_counts(self) -> str:
        counts = Counter(row.status for row in self.jobs)
        text = f"{counts['done']:,} of {len(self.jobs):,} done"
        if self.n_reused:
            text += f" ({self.n_reused:,} in earlier runs)"
        for status in ("failed", "pending"):
            if counts[status]:
                text += f", {counts[status]:,} {status}"
        return text


def build_summary(
    jobs: Sequence[Job],
    result_by_name: Mapping[str, StoredResult | Failure],
    comparison: Comparison,
    n_reused: int,
) -> Summary:
    group_by_name = {name: group for group in comparison.groups for name in group.jobs}

    def get_result_columns(name: str) -> dict[str, Any]:
        if (result := result_by_name.get(name)) is None:
            return {"status": "pending"}
        if isinstance(result, Failure):
            return {"status": "failed", "cause": result.cause, "seconds": round(result.seconds, 4)}
        group, corrected_bound = group_by_name[name], comparison.bound_by_name[name]
        return asdict(result.metrics) | {
            "status": "done",
            "seconds": round(result.seconds, 4),
            "model": f"{name}/{MODEL_FILE}",
            "group": group.number,
            "n_tries": group.n_tries,
            "corrected_bound": corrected_bound.value,
            "corrected_delta": corrected_bound.delta,
            "best": group.best == name,
        }

    rows = [
        Row(
            name=job.name,
            data=job.data,
            target=job.target,
            grammar=job.grammar,
            delta=get_delta(job),
            options=job.options,
            **get_result_columns(job.name),
        )
        for job in jobs
    ]
    return Summary(rows, comparison.groups, n_reused)


def _format_csv_field(value: Any) -> Any:
    """Prefix text that a spreadsheet would evaluate as a formula."""
    if isinstance(value, dict | bool):
        return msgspec.json.encode(value).decode()
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_PREFIXES) else value


def _format_group(group: Group) -> str:
    tries = f"best of {group.n_tries:,} tries" if group.n_tries > 1 else "only try"
    bound = format_rounded_up(group.corrected_bound)
    return (
        f"{Path(group.data).name}, {group.target}: {group.best} ({tries})\n"
        f"    {group.loss} at most {bound}, at delta = {group.delta:g}"
    )


def _format_section(heading: str, entries: Sequence[str]) -> str:
    lines = list(entries[:_MAX_SECTION_ENTRIES])
    if n_omitted := len(entries) - len(lines):
        lines.append(f"and {n_omitted:,} more in {SUMMARY_CSV}")
    return "\n  ".join([heading, *lines]) if lines else ""
