"""The MDL rule over any countable class, given as hypotheses in order of length."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from math import inf, log, sqrt
from typing import Any, Generic, TypeVar

from mdlcode.bounds import kl_bound, mdl_bound
from mdlcode.coding.kraft import KraftError
from mdlcode.errors import MDLCodeError
from mdlcode.utils.validation import check_count, check_delta, check_number

H = TypeVar("H")

MAX_BITS = 1_000_000


@dataclass(frozen=True)
class Minimiser(Generic[H]):
    """The best hypothesis seen. `kraft_sum` is that of the `n_scored` that were scored."""

    hypothesis: H
    length_bits: int
    loss: float
    objective: float
    bound: float
    lower_bound: float
    optimal: bool
    n_scored: int
    kraft_sum: Fraction


def select_from(
    hypotheses: Iterable[tuple[H, int]],
    loss: Callable[[H], float],
    n_rows: int,
    *,
    delta: float = 0.05,
    max_hypotheses: int | None = 1_000_000,
) -> Minimiser[H]:
    """Return the hypothesis of least loss + √((bits + ln(2/δ)) / 2m), and a bound on its true loss.

    The bound holds with probability 1 − `delta`, if the rows are independent, each row's loss is
    in [0, 1], the hypotheses and their lengths were fixed before the rows were seen, and the
    lengths that are never read keep the Kraft sum at most 1.

    Parameters
    ----------
    hypotheses : pairs of a hypothesis and its integer length in bits, shortest first. It may be
        infinite: reading stops once no longer hypothesis can win.
    loss : returns a hypothesis's mean loss on the `n_rows` rows.
    max_hypotheses : the number after which the search stops unproved. None sets no limit.

    >>> ages = range(100)
    >>> def compute_loss(cut): return sum((age >= cut) != (age >= 60) for age in ages) / 100
    >>> best = select_from(((cut, 7) for cut in range(128)), compute_loss, n_rows=100)
    >>> best.hypothesis, best.optimal, round(best.bound, 3)
    (60, True, 0.075)
    """
    n_rows, delta = check_count("n_rows", n_rows, 1), check_delta(delta)
    max_scored = inf if max_hypotheses is None else check_count("max_hypotheses", max_hypotheses, 1)
    if not isinstance(hypotheses, Iterable) or not callable(loss):
        raise MDLCodeError("select_from takes pairs of a hypothesis and its bits, then a function.")
    confidence_term = log(2) - log(delta)
    best: tuple[H, int, float] | None = None
    best_objective = lower_bound = inf
    n_scored = length = kraft_numerator = 0  # the Kraft sum is kraft_numerator / 2**length
    for pair in hypotheses:
        hypothesis, bits = _check_pair(pair, length, n_scored)
        if (kraft_numerator << bits - length) + 1 > 1 << bits:
            raise KraftError(
                f"With hypothesis {n_scored + 1:,}, of {bits} bits, the Kraft sum exceeds 1. No "
                "prefix code has these lengths, so no bound would hold. Make them longer."
            )
        penalty = sqrt((bits + confidence_term) / (2 * n_rows))
        if penalty >= best_objective or n_scored >= max_scored:
            lower_bound = penalty
            break
        kraft_numerator, length, n_scored = (
            (kraft_numerator << bits - length) + 1,
            bits,
            n_scored + 1,
        )
        mean = check_number("The loss", loss(hypothesis), 0, 1)
        if mean + penalty < best_objective:
            best, best_objective = (hypothesis, bits, mean), mean + penalty
    if best is None:
        raise MDLCodeError("There is no hypothesis to choose from.")
    hypothesis, bits, mean = best
    objective = mdl_bound(mean * n_rows, n_rows, bits, delta)
    return Minimiser(
        hypothesis,
        bits,
        mean,
        objective,
        kl_bound(mean * n_rows, n_rows, bits, delta),
        objective if lower_bound >= best_objective else lower_bound,
        lower_bound >= best_objective,
        n_scored,
        Fraction(kraft_numerator, 1 << length),
    )


def _check_pair(pair: Any, previous_bits: int, index: int) -> tuple[Any, int]:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise MDLCodeError(f"Item {index + 1:,} is not a pair of a hypothesis and its bits.")
    bits = check_count("A hypothesis's length in bits", pair[1], 0, MAX_BITS)
    if bits < previous_bits:
        raise MDLCodeError(
            f"Hypothesis {index + 1:,} has {bits} bits, and follows one of {previous_bits}. "
            "Give them shortest first."
        )
    return pair[0], bits
