"""How the rule "tight" divides its rows and its work.

The proof of the bound allows a plan to depend on the options and on the number of units, and on
no value in the table.
"""

from dataclasses import dataclass

from mdlcode.model.settings import Settings

_MIN_DEFAULT_SIZE, _MAX_DEFAULT_SIZE = 31, 1_000
# Fewer allow larger programs, which take longer. A number tells more than a label does, so a
# regression program can afford more conditions.
_UNITS_PER_CONDITION = {"classification": 20, "regression": 8}
# With fewer units per condition the error still falls quickly with the training rows, so a larger
# pilot gains more than the smaller certified part loses...
_MAX_UNITS_PER_CONDITION_FOR_LARGE_PILOT = 250
# ...provided that a quarter of the units still gives a narrow bound.
_MIN_UNITS_FOR_LARGE_PILOT = {"classification": 6_000, "regression": 1_000}
_MAX_UNITS_FOR_TWO_TRIES = 100_000  # beyond this the tries agree, and the second only takes time

SMALL_PILOT_SIZE = 1_000


@dataclass(frozen=True)
class HoldoutPlan:
    """Each try learns on `n_pilot_units`, and is certified on the other units."""

    n_tries: int
    n_pilot_units: int
    max_size: int
    max_units_for_all_folds: int  # a larger pilot validates on one fold, which is precise enough
    max_rows_by_repeats: dict[int, int]  # a pilot this small draws its folds so many times
    max_fitted_rows: int | None  # a much larger pilot is searched on a sample of this size
    min_frontier_growth: float  # in size; each program of the frontier takes a pass over the rows
    uses_large_trees: bool
    concentrates_work: bool  # on the families that lead the validation, and then on its winner

    def count_fold_repeats(self, n_pilot_rows: int) -> int:
        limits = self.max_rows_by_repeats.items()
        return max((count for count, limit in limits if n_pilot_rows <= limit), default=1)


def create_plan(settings: Settings, n_units: int) -> HoldoutPlan:
    if settings.holdout_version == 1:
        return HoldoutPlan(
            n_tries=2,
            n_pilot_units=n_units // 2,
            max_size=_MIN_DEFAULT_SIZE,
            max_units_for_all_folds=20_000,
            max_rows_by_repeats={3: SMALL_PILOT_SIZE},
            max_fitted_rows=None,
            min_frontier_growth=0,
            uses_large_trees=False,
            concentrates_work=False,
        )
    max_size = settings.max_size
    if max_size is None:
        max_size = min(
            max(n_units // _UNITS_PER_CONDITION[settings.task], _MIN_DEFAULT_SIZE),
            _MAX_DEFAULT_SIZE,
        )
    n_tries = 2 if n_units <= _MAX_UNITS_FOR_TWO_TRIES else 1
    has_large_pilot = (
        _MIN_UNITS_FOR_LARGE_PILOT[settings.task]
        <= n_units
        < _MAX_UNITS_PER_CONDITION_FOR_LARGE_PILOT * max_size
    )
    return HoldoutPlan(
        n_tries=n_tries,
        n_pilot_units=n_units * 3 // 4 if has_large_pilot else n_units // 2,
        max_size=max_size,
        max_units_for_all_folds=3_000,
        max_rows_by_repeats={2: 500},
        max_fitted_rows=30_000,
        min_frontier_growth=1.5,
        uses_large_trees=max_size > _MIN_DEFAULT_SIZE or n_units > 2 * SMALL_PILOT_SIZE,
        concentrates_work=True,
    )
