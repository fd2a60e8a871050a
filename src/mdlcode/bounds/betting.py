"""The betting bound on the mean of a loss in [0, 1] (Waudby-Smith and Ramdas 2024).

For a candidate mean u and a bet fraction c, the wealth is Π(1 + c·v·(u − x)/(1 − u)) over the
losses x and weights v. In s = −ln(1 − u), the log of the mean wealth over all c is increasing and
convex. So every Newton iterate after the first is at or above the root, and stopping is safe.

NumPy is imported on first use, because `mdlcode.bounds` must import without it.
"""

from collections.abc import Sequence
from math import exp, expm1, log, log1p, sqrt, ulp
from typing import TYPE_CHECKING, NamedTuple

from mdlcode.bounds.occam import compute_budget_nats
from mdlcode.bounds.tails import round_probability_up
from mdlcode.errors import MDLCodeError
from mdlcode.utils.validation import MAX_ROWS

if TYPE_CHECKING:
    from mdlcode.utils.arrays import Array, Float64Array

# More fractions track the best one more closely, but the log of their count is added to the
# budget. Changing them changes stored certificates. The last must be 1.
_BET_FRACTIONS = (*(2.0**-power for power in range(1, 13)), 3 / 4, 7 / 8, 15 / 16, 1.0)
_LOG_BET_COUNT = log(len(_BET_FRACTIONS))
# At this value of s, u is 1 in double precision.
_MAX_LOG_SCALE = 40.0
# Newton's error squares at each step, so a relative step this small leaves about 1e-14.
_STEP_TOLERANCE = 1e-7
# Losses per block. Larger blocks make fewer NumPy calls, but no longer fit in the CPU cache.
_BLOCK_SIZE = 4096


class _Histogram(NamedTuple):
    """Pairs of a loss and a weight, and the row count of each pair."""

    losses: "Float64Array"
    weights: "Float64Array"
    counts: "Float64Array"


def betting_bound(
    losses: "Sequence[float] | Array",
    bits: float,
    delta: float = 0.05,
    counts: "Sequence[float] | Array | None" = None,
    weights: "Sequence[float] | Array | None" = None,
) -> float:
    """The expected value of a loss in [0, 1], by a mixture of bets that adapts to its variance.

    Assumes i.i.d. rows and a prefix code fixed in advance. `counts` gives the number of rows with
    each loss; a fractional count is for planning only. With `weights` in [0, 1], on a scale fixed
    in advance, it bounds E[weight·loss] / E[weight]. Rounding losses up is safe.

    >>> round(betting_bound([0.0, 0.1, 0.5], bits=40, counts=[600, 350, 50]), 4)
    0.0994
    """
    budget_nats = compute_budget_nats(bits, delta)
    histogram = _check_histogram(losses, weights, counts)
    masses = histogram.counts * histogram.weights
    total_mass = float(masses.sum())
    if total_mass * exp(_MAX_LOG_SCALE) <= budget_nats:  # an upper bound on the log wealth
        return 1.0
    mean_loss = float((masses * histogram.losses).sum()) / total_mass
    if mean_loss >= 1:
        return 1.0
    # Bernstein's inequality gives the starting point.
    variance = float((masses * (histogram.losses - mean_loss) ** 2).sum()) / total_mass
    nats_per_row = (budget_nats + _LOG_BET_COUNT) / total_mass
    initial_gap = sqrt(2 * variance * nats_per_row) / (1 - mean_loss) + nats_per_row
    log_scale = _solve_log_scale(histogram, budget_nats, -log1p(-mean_loss), initial_gap)
    return round_probability_up(-expm1(-log_scale))


def _solve_log_scale(
    histogram: _Histogram, budget_nats: float, lower_bound: float, initial_gap: float
) -> float:
    """Return the s at which the log wealth is `budget_nats`, or `_MAX_LOG_SCALE` if none is."""
    log_scale, is_above_root = min(lower_bound + initial_gap, _MAX_LOG_SCALE), False
    while True:
        log_wealth, slope = _compute_log_wealth(histogram, log_scale)
        if slope <= 0 or (log_scale == _MAX_LOG_SCALE and log_wealth <= budget_nats):
            return _MAX_LOG_SCALE
        step = (log_wealth - budget_nats) / slope
        log_scale = min(log_scale - step, _MAX_LOG_SCALE)
        min_step = max(_STEP_TOLERANCE * (log_scale - lower_bound), 4 * ulp(log_scale))
        if is_above_root and step <= min_step:
            return log_scale
        is_above_root = True


def _compute_log_wealth(histogram: _Histogram, log_scale: float) -> tuple[float, float]:
    """Return the log of the mean wealth at s = `log_scale`, and its derivative in s."""
    import numpy as np

    fractions, odds = np.array(_BET_FRACTIONS), expm1(log_scale)
    log_wealths, slopes = np.zeros((2, len(fractions)))
    for start in range(0, len(histogram.losses), _BLOCK_SIZE):
        losses, weights, counts = (array[start : start + _BLOCK_SIZE] for array in histogram)
        payoffs = weights * (1 - losses) * (odds + 1)
        returns = fractions[:, None] * (weights * (odds * (1 - losses) - losses))
        factors = 1 + returns
        # Only the fraction 1 can lose nearly everything, and there 1 + return cancels.
        factors[-1] = (1 - weights) + payoffs
        with np.errstate(divide="ignore", invalid="ignore"):
            log_factors = np.log1p(returns)
            np.log(factors[-1], out=log_factors[-1], where=factors[-1] < 0.5)
        factors[-1, factors[-1] == 0] = 1  # the payoff is 0 too, so the slope gains nothing
        log_wealths += (log_factors * counts).sum(axis=1)
        slopes += fractions * (counts * payoffs / factors).sum(axis=1)
    max_log_wealth = float(log_wealths.max())
    relative_wealths = np.exp(log_wealths - max_log_wealth)
    total = float(relative_wealths.sum())
    log_mean_wealth = max_log_wealth + log(total) - _LOG_BET_COUNT
    return log_mean_wealth, float((relative_wealths * slopes).sum()) / total


def _check_histogram(losses: object, weights: object, counts: object) -> _Histogram:
    """Validate the arguments, and drop the entries with a count of 0."""
    import numpy as np

    loss_array = _check_vector("losses", losses, 1)
    if counts is None and weights is None:
        loss_array, counts = np.unique(loss_array, return_counts=True)
    size = len(loss_array)
    weight_array = np.ones(size) if weights is None else _check_vector("weights", weights, 1, size)
    count_array = (
        np.ones(size) if counts is None else _check_vector("counts", counts, MAX_ROWS, size)
    )
    mask = count_array > 0
    return _Histogram(loss_array[mask], weight_array[mask], count_array[mask])


def _check_vector(
    name: str, values: object, max_value: float, size: int | None = None
) -> "Float64Array":
    import numpy as np

    try:
        vector = np.asarray(values)
    except ValueError:  # a ragged list
        vector = np.empty(())
    if vector.ndim != 1 or vector.dtype.kind not in "fiu":
        raise MDLCodeError(f"{name} must be a list of numbers.")
    if size is not None and len(vector) != size:
        raise MDLCodeError(f"{name} must have one item per loss ({size}), not {len(vector)}.")
    vector = vector.astype(np.float64)
    is_valid = (vector >= 0) & (vector <= max_value)
    if not is_valid.all():
        raise MDLCodeError(f"{name} must be from 0 to {max_value:g}, not {vector[~is_valid][0]}.")
    return vector
