"""Maximum-margin hyperplanes, selected by the smallest certified bound."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from math import sqrt
from typing import Any, Unpack

from mdlcode.bounds import margin_vc
from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.srm.certificates import DEFAULT_MARGINS, MarginCertifier
from mdlcode.srm.models import Linear
from mdlcode.srm.result import Result
from mdlcode.srm.rule import EXHAUSTED_MESSAGE, ClassResult, SearchResult, find_best_class
from mdlcode.srm.task import BinaryTask, TowerOptions
from mdlcode.srm.weights import WeightsLike, check_class_list, resolve_weights
from mdlcode.utils.validation import check_positive

CERTIFICATES = ("vc", "margin", "compression", "rounded")
# Each margin costs a pass over the rows.
MAX_MARGINS = 10_000


def margin_tower(
    data: Any,
    target: Any,
    columns: Iterable[str] | None = None,
    *,
    certificate: str = "best",
    margins: Sequence[float] = DEFAULT_MARGINS,
    weights: WeightsLike = "basel",
    **options: Unpack[TowerOptions],
) -> Result:
    """Fit maximum-margin hyperplanes, and select the one with the smallest valid bound.

    `certificate` is "vc", "margin", "compression" or "rounded"; "best" gives each δ/4. `margins`
    and their `weights` are the classes of the margin certificate, and must be fixed in advance.
    """
    if certificate not in (choices := ("best", *CERTIFICATES)):
        raise MDLCodeError(
            f"There is no certificate {certificate!r}. {suggest_name(str(certificate), choices)}"
        )
    gammas = [
        check_positive("A margin", gamma)
        for gamma in check_class_list("margins", margins, MAX_MARGINS)
    ]
    class_weights = resolve_weights(weights, len(gammas))
    task = BinaryTask(data, target, **options)
    terms = task.build_terms(sorted(task.select_columns(columns)))
    families = CERTIFICATES if certificate == "best" else (certificate,)
    certifier = MarginCertifier(task.build_sample(terms), task.delta / len(families))
    certify_by_family: dict[str, Callable[[], list[ClassResult]]] = {
        "vc": certifier.certify_by_vc,
        "margin": partial(certifier.certify_by_margin, gammas, class_weights),
        "compression": certifier.certify_by_compression,
        "rounded": certifier.certify_by_rounding,
    }
    classes = [result for family in families for result in certify_by_family[family]()]
    if certificate in ("vc", "margin"):
        search = SearchResult(classes, EXHAUSTED_MESSAGE, is_complete=True)
    else:
        stop_reason = "Only the solver's hyperplanes were tried: a smaller bound may exist."
        search = SearchResult(classes, stop_reason, is_complete=False)
    notes = ["Each of the four certificates was given a quarter of δ."] if len(families) > 1 else []
    details: dict[str, Any] = {}
    if (gamma := certifier.compute_max_margin()) > 0:
        radius = sqrt(certifier.squared_norms.max())
        dimension = margin_vc(radius, gamma, len(terms))
        details = {"margin": gamma, "radius": radius, "margin_vc": dimension}
        notes.append(
            f"Not a certificate: the margin {gamma:.4g} in a ball of radius {radius:.4g} suggests "
            f"VC ≤ {dimension}, but these rows define that class."
        )
    model = Linear.from_hyperplane(find_best_class(classes).build_hypothesis(), terms)
    return task.build_result(search, model, class_weights.name, notes, details)
