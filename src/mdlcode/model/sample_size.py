"""The number of rows that a target bound requires."""

from math import ceil

from msgspec.structs import replace

from mdlcode.bounds.solve import find_min_integer
from mdlcode.dataset.splits import get_default_pilot_size
from mdlcode.errors import MDLCodeError
from mdlcode.losses.statistics import LossStatistics
from mdlcode.model.record import ModelRecord
from mdlcode.utils.validation import check_positive

_MAX_ROWS = 10**12


def count_required_rows(record: ModelRecord, bound: float) -> int:
    """Count labelled rows, the pilot included, if the program and its loss stay as they are.

    This is a plan and not a certificate: more rows may give another program.
    """
    target_bound, loss = check_positive("bound", bound), record.settings.loss

    def is_enough(n_rows: int) -> bool:
        factor = (n_rows - _count_pilot_rows(record, n_rows)) / record.n_rows
        statistics = _scale_statistics(record.tally, factor)
        return (
            statistics.n_rows > 0
            and loss.compute_bound(statistics, record.charged_bits, record.delta) <= target_bound
        )

    if (n_rows := find_min_integer(is_enough, limit=_MAX_ROWS)) is None:
        raise MDLCodeError(
            f"No number of rows gives a bound of {target_bound:g}: this program's "
            f"{loss.display_name} is {record.tally.mean_loss:.4g} on the certified rows. "
            "Ask for a higher bound."
        )
    return n_rows


def _count_pilot_rows(record: ModelRecord, n_rows: int) -> int:
    pilot = record.settings.pilot
    if record.try_bits or isinstance(pilot, float):
        return ceil(n_rows * record.n_pilot_rows / (record.n_pilot_rows + record.n_rows))
    if pilot is None and record.n_pilot_rows:
        rows_per_unit = record.n_rows / record.n_groups
        return round(get_default_pilot_size(round(n_rows / rows_per_unit)) * rows_per_unit)
    return min(record.n_pilot_rows, n_rows)


def _scale_statistics(statistics: LossStatistics, factor: float) -> LossStatistics:
    """Return the statistics of `factor` times as many rows, none of them copies."""
    class_rows = tuple(round(count * factor) for count in statistics.class_rows)
    class_errors = (ceil(count * factor - 1e-9) for count in statistics.class_errors)
    return replace(
        statistics,
        loss=statistics.loss * factor,
        class_rows=class_rows,
        class_errors=tuple(map(min, class_errors, class_rows)),
        histograms=tuple(histogram.scale_counts(factor) for histogram in statistics.histograms),
        copies=None,
    )
