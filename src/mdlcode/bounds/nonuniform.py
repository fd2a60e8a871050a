"""Structural risk minimisation: class n of a union is given the share w(n) of δ."""

from collections.abc import Callable
from math import exp, lgamma, log, pi

from mdlcode.bounds.tails import LN2
from mdlcode.bounds.uniform import FiniteCapacity, VCCapacity, compute_confidence_nats
from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.utils.validation import check_count, check_fraction, check_positive, check_rows

_WEIGHT_NATS: dict[str, Callable[[int], float]] = {
    "basel": lambda n: 2 * log(pi * n) - log(6),
    "geometric": lambda n: n * LN2,
    "uniform": log,
    "elias": lambda n: (2 * n.bit_length() - 1) * LN2,
}


def compute_weight_nats(kind: str, n: int) -> float:
    """Return ln(1/w(n)), which stays finite where `weight` underflows.

    >>> round(compute_weight_nats("geometric", 5000))
    3466
    """
    if not isinstance(kind, str) or kind not in _WEIGHT_NATS:
        raise MDLCodeError(
            f"There are no weights named {kind!r}. {suggest_name(str(kind), _WEIGHT_NATS)}"
        )
    return _WEIGHT_NATS[kind](check_count("n", n, 1))


def weight(kind: str, n: int) -> float:
    """The weight of class n: basel 6/(π²n²), geometric 2^−n, elias 2^−|Elias gamma codeword of n|.

    Assumes one kind for the whole union, fixed in advance. For the kind "uniform", n is the
    number of classes, and each weighs 1/n.

    >>> round(weight("basel", 1), 4)
    0.6079
    """
    return exp(-compute_weight_nats(kind, n))


def compute_log_binomial(n: int, k: int) -> float:
    """Return ln C(n, k), rounded up by more than the cancellation error of the log-gammas."""
    if k in (0, n):
        return 0.0
    return lgamma(n + 1) * (1 + 2**-49) - lgamma(k + 1) - lgamma(n - k + 1)


def _compute_class_nats(delta: float, kind: str, n: int) -> float:
    return compute_confidence_nats(delta) + compute_weight_nats(kind, n)


def srm_finite_epsilon(
    size: int, m: int, delta: float = 0.05, kind: str = "basel", n: int = 1
) -> float:
    """The SRM penalty of class n, a finite one: `finite_epsilon` at w(n)·δ.

    Assumes i.i.d. rows, a loss in [0, 1], and classes and weights fixed in advance.

    >>> round(srm_finite_epsilon(1000, 2000, n=10), 4)
    0.0626
    """
    return FiniteCapacity(size).compute_epsilon(check_rows(m), _compute_class_nats(delta, kind, n))


def srm_vc_epsilon(d: int, m: int, delta: float = 0.05, kind: str = "basel", n: int = 1) -> float:
    """The SRM penalty of class n, of VC dimension at most d: `vc_epsilon` at w(n)·δ.

    Assumes i.i.d. rows, two labels, the 0-1 loss, and classes and weights fixed in advance.

    >>> round(srm_vc_epsilon(4, 2000, n=3), 4)
    0.1397
    """
    return VCCapacity(d).compute_epsilon(check_rows(m), _compute_class_nats(delta, kind, n))


def srm_finite_sample_size(
    size: int, epsilon: float, delta: float = 0.05, kind: str = "basel", n: int = 1
) -> int:
    """Rows after which SRM is within ε of every member of class n, a finite one.

    Assumes what `srm_finite_epsilon` does, and exact minimisation.

    >>> srm_finite_sample_size(1000, 0.1, n=10)
    3140
    """
    return FiniteCapacity(size).compute_sample_size(
        halve_epsilon(epsilon), _compute_class_nats(delta, kind, n)
    )


def srm_vc_sample_size(
    d: int, epsilon: float, delta: float = 0.05, kind: str = "basel", n: int = 1
) -> int:
    """Rows after which SRM is within ε of every member of class n, of VC dimension at most d.

    Assumes what `srm_vc_epsilon` does, and exact minimisation.

    >>> srm_vc_sample_size(4, 0.1, n=3)
    19138
    """
    return VCCapacity(d).compute_sample_size(
        halve_epsilon(epsilon), _compute_class_nats(delta, kind, n)
    )


def halve_epsilon(epsilon: float) -> float:
    """Check ε and return ε/2, the gap that makes SRM ε-competitive."""
    return check_fraction("epsilon / 2", check_positive("epsilon", epsilon, 1) / 2)


def nonuniform_cost(epsilon: float, kind: str = "basel", n: int = 1) -> float:
    """The rows that SRM needs beyond a learner that is given class n: 2·ln(1/w(n)) / ε².

    Assumes finite classes. For VC classes, subtract `vc_sample_size` at ε/2 from
    `srm_vc_sample_size`.

    >>> round(nonuniform_cost(0.1, n=10))
    1021
    """
    epsilon = check_positive("epsilon", epsilon, 1)
    return 2 * compute_weight_nats(kind, n) / epsilon / epsilon


def subset_epsilon(features: int, used: int, m: int, delta: float = 0.05) -> float:
    """The SRM penalty of a half-space on `used` of the features, selected on the rows.

    Assumes i.i.d. rows, two labels, the 0-1 loss, and basel weights on the number used.

    >>> round(subset_epsilon(30, 3, 50_000), 4)
    0.0346
    """
    features = check_count("features", features, 1)
    used = check_count("used", used, 1, features)
    nats = _compute_class_nats(delta, "basel", used) + compute_log_binomial(features, used)
    return VCCapacity(used + 1).compute_epsilon(check_rows(m), nats)
