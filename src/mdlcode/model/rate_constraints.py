"""The options min_recall, min_precision and max_false_positive_rate."""

from collections.abc import Iterable
from typing import NamedTuple

from mdlcode.model.guarantees import Guarantee, Metric
from mdlcode.model.settings import Settings
from mdlcode.tables import Scalar, format_scalar

_METRIC_BY_OPTION: dict[str, Metric] = {
    "min_recall": "recall",
    "min_precision": "precision",
    "max_false_positive_rate": "false_positive_rate",
}


class RateConstraint(NamedTuple):
    option: str
    metric: Metric
    limit: float

    def __str__(self) -> str:
        return f"{self.option}={self.limit:g}"

    @property
    def max_error_rate(self) -> float:
        return self.limit if self.metric == "false_positive_rate" else 1 - self.limit

    def is_met_by(self, guarantee: Guarantee) -> bool:
        if guarantee.is_upper_bound:
            return guarantee.bound <= self.limit
        return guarantee.bound >= self.limit


def list_rate_constraints(settings: Settings) -> list[RateConstraint]:
    return [
        RateConstraint(option, metric, limit)
        for option, metric in _METRIC_BY_OPTION.items()
        if (limit := getattr(settings, option)) is not None
    ]


def list_optimised_metrics(settings: Settings) -> list[Metric]:
    """Return the other side of the trade-off: the metrics whose summed error rate is minimised."""
    if settings.min_recall is None:
        return ["recall"]
    if settings.max_false_positive_rate is None:
        return ["false_positive_rate"]
    return ["recall", "false_positive_rate"]


def index_label_guarantees(
    guarantees: Iterable[Guarantee], label: Scalar | None
) -> dict[Metric, Guarantee]:
    return {
        item.metric: item
        for item in guarantees
        if item.label is not None
        and label is not None
        and format_scalar(item.label) == format_scalar(label)
    }


def list_unmet_constraints(
    settings: Settings, guarantees: Iterable[Guarantee]
) -> list[RateConstraint]:
    by_metric = index_label_guarantees(guarantees, settings.pos_label)
    return [
        constraint
        for constraint in list_rate_constraints(settings)
        if constraint.metric not in by_metric
        or not constraint.is_met_by(by_metric[constraint.metric])
    ]


def format_constraints(constraints: Iterable[RateConstraint]) -> str:
    return " and ".join(map(str, constraints))
