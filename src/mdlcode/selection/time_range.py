"""The dates that a certificate speaks of, and the loss in each period between them."""

from typing import NamedTuple

import numpy as np

from mdlcode.dataset import LabelledRows
from mdlcode.model.record import PeriodLoss, TimeRange
from mdlcode.tables import Table
from mdlcode.utils.arrays import Float64Array, Int64Array

_MAX_PERIODS = 16  # more would have too few rows each to show a trend
_PERIOD_UNITS = ("D", "W", "M", "3M", "Y", "5Y", "10Y", "50Y", "1000Y")
_MICROSECONDS_PER_DAY = 86_400_000_000
_MAX_BINNED_DAYS = 1_000_000  # a longer span is sorted instead


class DailyLosses(NamedTuple):
    """The row count and total loss of each day that has rows. `days` count from 1970, and rise."""

    days: Int64Array
    row_counts: Float64Array
    losses: Float64Array

    def merge(self, other: "DailyLosses") -> "DailyLosses":
        return _sum_by_day(
            np.append(self.days, other.days),
            np.append(self.row_counts, other.row_counts),
            np.append(self.losses, other.losses),
        )


def summarise_time_range(rows: LabelledRows, row_losses: Float64Array) -> TimeRange | None:
    if (name := rows.event_time_column) is None:
        return None
    return build_time_range(name, sum_daily_losses(rows.table, name, row_losses))


def sum_daily_losses(table: Table, name: str, row_losses: Float64Array) -> DailyLosses:
    times = table[name].get_ordered_values(times=True)
    if not (has_date := np.isfinite(times)).all():
        times, row_losses = times[has_date], row_losses[has_date]
    days = times.astype(np.int64) // _MICROSECONDS_PER_DAY
    return _sum_by_day(days, np.ones(len(days)), row_losses)


def build_time_range(name: str, daily: DailyLosses) -> TimeRange | None:
    if len(daily.days) < 2:
        return None
    days = daily.days.astype("datetime64[D]")
    ends = days[[0, -1]]
    if not np.datetime64("0100") < ends[0] < ends[1] < np.datetime64("9999"):
        return None
    unit = next(
        f"datetime64[{unit}]"
        for unit in _PERIOD_UNITS
        if np.ptp(ends.astype(f"datetime64[{unit}]").view(np.int64)) < _MAX_PERIODS
    )
    starts, period_indices = np.unique(days.astype(unit), return_inverse=True)
    starts = np.maximum(starts.astype("datetime64[D]"), ends[0])
    row_counts = np.bincount(period_indices, daily.row_counts).astype(np.int64)
    mean_losses = np.bincount(period_indices, daily.losses) / row_counts
    periods = map(PeriodLoss, starts.tolist(), row_counts.tolist(), mean_losses.tolist())
    return TimeRange(name, ends[0].item(), ends[1].item(), list(periods))


def _sum_by_day(days: Int64Array, row_counts: Float64Array, losses: Float64Array) -> DailyLosses:
    if len(days) and np.ptp(days) < _MAX_BINNED_DAYS:
        bins, bin_indices = np.arange(days.min(), days.max() + 1), days - days.min()
    else:
        bins, bin_indices = np.unique(days, return_inverse=True)
    bin_counts, bin_losses = (
        np.bincount(bin_indices, values).astype(np.float64) for values in (row_counts, losses)
    )
    is_present = bin_counts > 0
    return DailyLosses(bins[is_present], bin_counts[is_present], bin_losses[is_present])
