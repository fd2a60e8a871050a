"""The split of δ among the classes of a union. A weight w is stored as ln(1/w), in nats."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import accumulate, islice
from math import exp, inf, log

from mdlcode.bounds.nonuniform import compute_weight_nats
from mdlcode.bounds.tails import LN2
from mdlcode.errors import MDLCodeError
from mdlcode.utils.validation import check_list, check_number, check_total_weight

# The classes of an infinite union that are tried, and over which a weight function is summed.
DEFAULT_CLASS_LIMIT = 10_000
# The limit on `max_classes` and on lists with one item per class, which are checked in full.
MAX_CLASSES = 1_000_000
# `check_total_weight` accepts a sum that exceeds 1 by this much.
_SUM_TOLERANCE = 1e-14

PerClass = Iterable[float] | Callable[[int], float]


@dataclass(frozen=True)
class CodeLengths:
    """The weights 2^−bits, from a list of code lengths or a function from n to a length."""

    bits: PerClass


WeightsLike = str | PerClass | CodeLengths


@dataclass(frozen=True)
class Weights:
    """Validated class weights. Either count may be infinite."""

    name: str
    get_nats: Callable[[int], float]  # ln(1/w(n))
    get_min_nats_from: Callable[[int], float]  # a lower bound on that, for n and all later classes
    n_classes: float
    n_validated_classes: float


def resolve_weights(weights: WeightsLike, n_classes: int | None) -> Weights:
    """Validate `weights` for a union of `n_classes`, which is None if it is infinite.

    >>> round(exp(-resolve_weights("basel", None).get_nats(2)), 3)
    0.152
    """
    if isinstance(weights, str):
        return _create_named_weights(weights, n_classes)
    source = weights.bits if isinstance(weights, CodeLengths) else weights
    values = _list_values(source, n_classes)
    if isinstance(weights, CodeLengths):
        name = "code-length"
        class_nats = [check_number("A code length", value) * LN2 for value in values]
    else:
        name = "given"
        fractions = [check_number("A weight", value, 0, 1) for value in values]
        class_nats = [-log(fraction) if fraction else inf for fraction in fractions]
    total_weight = check_total_weight("The weights", (exp(-nats) for nats in class_nats))
    if min(class_nats) == inf:
        raise MDLCodeError("Every weight is 0, so no class can be selected.")
    is_infinite = callable(source) and n_classes is None
    # A class after the validated ones has at most the remaining weight.
    tail_nats = -log(max(1 - total_weight, 0) + _SUM_TOLERANCE) if is_infinite else inf
    suffix_minima = list(accumulate(reversed(class_nats), min, initial=tail_nats))[::-1]
    return Weights(
        name,
        get_nats=lambda n: class_nats[n - 1],
        get_min_nats_from=lambda n: suffix_minima[n - 1],
        n_classes=inf if is_infinite else len(class_nats),
        n_validated_classes=len(class_nats),
    )


def check_class_list(name: str, values: object, max_length: int = MAX_CLASSES) -> list[object]:
    """Accept from 1 to `max_length` items. An infinite iterator is refused too."""
    if isinstance(values, Iterable) and not isinstance(values, str):
        values = islice(values, max_length + 1)
    items = check_list(name, values)
    if len(items) > max_length:
        raise MDLCodeError(f"{name} must have at most {max_length:,} items.")
    return items


def _list_values(source: PerClass, n_classes: int | None) -> list[object]:
    if callable(source):
        return [source(n) for n in range(1, (n_classes or DEFAULT_CLASS_LIMIT) + 1)]
    values = check_class_list("weights", source)
    if n_classes is not None and len(values) != n_classes:
        raise MDLCodeError(f"There are {n_classes} classes but {len(values)} weights.")
    return values


def _create_named_weights(kind: str, n_classes: int | None) -> Weights:
    compute_weight_nats(kind, 1)  # validates `kind`
    if kind == "uniform" and n_classes is None:
        raise MDLCodeError(
            'weights="uniform" needs a finite union: set max_classes or max_degree in advance.'
        )

    def get_nats(n: int) -> float:
        return compute_weight_nats(kind, n_classes if kind == "uniform" and n_classes else n)

    return Weights(kind, get_nats, get_nats, n_classes or inf, n_classes or inf)
