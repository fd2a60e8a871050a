"""Upgrades of the JSON of older model files to the current format."""

from collections.abc import Callable
from typing import Any

Json = dict[str, Any]


def upgrade_format_1(record: Json) -> None:
    settings = record["settings"]
    settings["reading"]["reader_version"] = 1
    settings["holdout_version"] = 1
    rule = settings["rule"]
    names = {"mdl": "MDL objective", "compress": "two-part length in bits", "tight": None}
    programs = [record, *record["frontier"], *record["families"]]
    tokens = (token for owner in programs for token in owner["program"]["tokens"])
    record.update(
        try_bits=int(rule == "tight"),
        objective_name=names[rule] if isinstance(rule, str) else "penalised loss",
        n_groups=record["n_rows"],
        rates=[],
        classes=list(dict.fromkeys(token["value"] for token in tokens if token["kind"] == "label")),
    )
    upgrade_format_1_loss(settings["loss"], record["tally"])


def upgrade_format_1_loss(loss: Json, statistics: Json) -> None:
    if costs := loss.get("costs"):
        statistics["max_loss"] = _find_format_1_max_cost(costs)
        loss.update(kind="costs with kl bound", max_cost=statistics["max_loss"])


def _find_format_1_max_cost(costs: dict[str, dict[str, float]]) -> float:
    labels = set(costs).union(*costs.values())
    is_complete = len(labels) > 1 and all(labels <= {true, *costs.get(true, ())} for true in labels)
    return max(float(not is_complete), *(cost for row in costs.values() for cost in row.values()))


# Each upgrades a file of that version to the next one, in place.
MIGRATIONS: dict[int, Callable[[Json], None]] = {1: upgrade_format_1}
