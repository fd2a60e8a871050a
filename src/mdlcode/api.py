"""The public functions, and the result that they return.

Other methods than those that predict import their modules when called, to keep start-up short.
"""

from collections.abc import Callable, Iterable
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

from msgspec.structs import asdict

from mdlcode.errors import MDLCodeError
from mdlcode.grammar import Program
from mdlcode.model.derived_records import promote_candidate
from mdlcode.model.explanation import create_explainer
from mdlcode.model.file import load_record, save_record
from mdlcode.model.prediction import apply_to_rows, predict_intervals
from mdlcode.model.record import ModelRecord
from mdlcode.model.scoring import Scorer
from mdlcode.model.unknown_values import OnUnknown
from mdlcode.options import DatasetOptions, SelectOptions, list_options
from mdlcode.options.declaration import check_option_names, expose_options
from mdlcode.tables import Table
from mdlcode.tables.options import ReadKeywords, check_read_options
from mdlcode.utils.arrays import Array
from mdlcode.utils.formatting import format_rounded_up
from mdlcode.utils.validation import check_delta

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from mdlcode.model.evaluation import Evaluation
    from mdlcode.model.posterior import Posterior
    from mdlcode.selection.certificate import Certificate
    from mdlcode.selection.checks import Verification

_CERTIFY_OPTIONS = ("loss", "delta", *list_options(DatasetOptions))


class Selection(ModelRecord, frozen=True):
    """A program and its certificate. docs/reference.md describes each attribute."""

    def predict(
        self, data: Any, *, on_unknown: OnUnknown = "error", **read_keywords: Unpack[ReadKeywords]
    ) -> Array:
        """Return a prediction for each row of a path, frame or array, read as in training.

        `on_unknown` applies to a row whose decision path reads a value unlike any in training.
        "error" refuses a value of an unseen type, and "predict" treats a comparison with it as
        false. "null" gives None or NaN for it, for a missing value and for an unseen category.
        """
        return self._apply_to_rows(self.program.predict, data, on_unknown, read_keywords)

    def predict_proba(
        self, data: Any, *, on_unknown: OnUnknown = "error", **read_keywords: Unpack[ReadKeywords]
    ) -> Array:
        """Return each row's probabilities, with one column for each label of `classes`."""
        function = Scorer.from_record(self).predict_probabilities
        return self._apply_to_rows(function, data, on_unknown, read_keywords)

    def decision_function(
        self, data: Any, *, on_unknown: OnUnknown = "error", **read_keywords: Unpack[ReadKeywords]
    ) -> Array:
        """Return a score that rises toward `pos_label`, by default the second of two `classes`.

        With more than two classes, it returns the probabilities.
        """
        function = Scorer.from_record(self).predict_scores
        return self._apply_to_rows(function, data, on_unknown, read_keywords)

    def explain(
        self, data: Any, *, on_unknown: OnUnknown = "error", **read_keywords: Unpack[ReadKeywords]
    ) -> Array:
        """Return, as one string per row, the deciding conditions or the score's largest terms."""
        return self._apply_to_rows(create_explainer(self), data, on_unknown, read_keywords)

    def predict_interval(
        self, data: Any, *, on_unknown: OnUnknown = "error", **read_keywords: Unpack[ReadKeywords]
    ) -> Array:
        """Return the ends of each row's prediction interval, with shape (n_rows, 2)."""
        function = partial(predict_intervals, self)
        return self._apply_to_rows(function, data, on_unknown, read_keywords)

    def select_candidate(self, index: int) -> Self:
        """Return ``frontier[index]`` as a full model, to save, verify and export."""
        return promote_candidate(self, index)

    def posterior(self, lam: float | None = None) -> "Posterior":
        """Return the Gibbs posterior over the kept programs; by default that of least bound."""
        from mdlcode.model.posterior import Posterior

        return Posterior(self, lam)

    def rows_needed(self, bound: float) -> int:
        """Return the row count at which a program of this length and loss has that bound."""
        from mdlcode.model.sample_size import count_required_rows

        return count_required_rows(self, bound)

    def evaluate(
        self,
        data: Any,
        target: Any = None,
        *,
        delta: float = 0.05,
        groups: Any = None,
        sample_weight: Any = None,
        memory_limit: str | None = None,
        scheduler: str | None = None,
        **read_keywords: Unpack[ReadKeywords],
    ) -> "Evaluation":
        """Measure the loss on new labelled rows, and say whether it contradicts the bound.

        `target`, `groups` and `sample_weight` default to the columns that they named in training.
        """
        from mdlcode.streaming.dispatch import evaluate_table

        delta, read_options = check_delta(delta), check_read_options(read_keywords)
        row_values = target, groups, sample_weight
        return evaluate_table(self, data, row_values, read_options, delta, memory_limit, scheduler)

    def verify(
        self,
        data: Any,
        target: Any = None,
        *,
        groups: Any = None,
        sample_weight: Any = None,
        memory_limit: str | None = None,
        scheduler: str | None = None,
        **read_keywords: Unpack[ReadKeywords],
    ) -> "Verification":
        """Check that the codeword, the errors and the bound follow from the training table."""
        from mdlcode.streaming.dispatch import verify_table

        row_values = target, groups, sample_weight
        return verify_table(self, data, row_values, read_keywords, memory_limit, scheduler)

    def export(
        self,
        to: str,
        *,
        table: str | None = None,
        ids: str | Iterable[Any] = (),
        dialect: str | None = None,
        on_unknown: OnUnknown = "error",
        text_columns: bool = False,
        proba: bool = False,
        explain: bool = False,
    ) -> str:
        """Return the program as "sql", "python" or "graphviz" source. See docs/exports.md."""
        from mdlcode.export import export

        return export(
            self,
            to,
            table=table,
            ids=ids,
            dialect=dialect,
            on_unknown=on_unknown,
            text_columns=text_columns,
            proba=proba,
            explain=explain,
        )

    def report(
        self,
        test: Any = None,
        target: Any = None,
        *,
        groups: Any = None,
        sample_weight: Any = None,
        **read_keywords: Unpack[ReadKeywords],
    ) -> str:
        """Return one self-contained HTML page, which validates the model on `test` if it is given.

        The other parameters describe `test`, as they do for `evaluate`.
        """
        from mdlcode.model.labelled_reading import read_labelled_rows
        from mdlcode.report import render_report, render_validation

        read_options = check_read_options(read_keywords)
        if test is None:
            options = {"target": target, "groups": groups, "sample_weight": sample_weight}
            for name, value in {**options, **read_keywords}.items():
                if value is not None:
                    raise MDLCodeError(
                        f"{name} describes the test rows, so it needs test (--test)."
                    )
            return render_report(self)
        rows, n_unlabelled = read_labelled_rows(
            self, test, target, groups, sample_weight, read_options
        )
        return render_report(self, render_validation(self, rows, n_unlabelled))

    def plot(
        self, kind: Literal["program", "frontier"] = "program", ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the program or the frontier with matplotlib, on `ax` or on a new figure."""
        from mdlcode.report.plot import plot_record

        return plot_record(self, kind, ax)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file atomically."""
        save_record(self, path)

    def _apply_to_rows(
        self,
        function: Callable[[Table], Array],
        data: Any,
        on_unknown: OnUnknown,
        read_keywords: ReadKeywords,
    ) -> Array:
        return apply_to_rows(function, self, data, check_read_options(read_keywords), on_unknown)

    def _repr_html_(self) -> str:
        from mdlcode.report import render_notebook_view

        return render_notebook_view(self)

    def __str__(self) -> str:
        from mdlcode.selection.summary import summarise_record

        return summarise_record(self)

    def __repr__(self) -> str:
        loss = (
            f"mean loss {self.tally.mean_loss:.4g}"
            if self.n_errors is None
            else f"{self.n_errors} errors"
        )
        bound = "withheld" if self.withheld else format_rounded_up(self.bound)
        return f"<Selection: {self.length_bits} bits, {loss} in {self.n_rows} rows, bound {bound}>"


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped the search. `selection` is the best program so far, and its bound holds."""

    def __init__(self, selection: Selection) -> None:
        super().__init__("the best program so far is in this exception's `selection`")
        self.selection = selection


@expose_options(SelectOptions)
def select(data: Any, target: Any, grammar: Any = "auto", **options: Any) -> Selection:
    """Choose a small program that predicts `target`, and bound its loss on new rows.

    The bound holds with probability 1 − `delta`, if the rows or units are independent, new ones
    come from the same distribution, and no earlier step or option was chosen by looking at them.

    >>> result = select([[age] for age in range(200)], [age >= 60 for age in range(200)])
    >>> result.predict([[20], [150]]).tolist(), result.bound < 0.1
    ([False, True], True)

    Parameters
    ----------
    data : A path, a pandas, polars or Arrow table, or a 2-D array.
    target : A column's name, or one value per row.
    """
    from mdlcode.selection.validation import check_select_options
    from mdlcode.streaming.dispatch import select_record

    record, is_interrupted = select_record(
        data, target, check_select_options(options | {"grammar": grammar})
    )
    selection = Selection(**asdict(record))
    if is_interrupted:
        raise Interrupted(selection)
    return selection


@expose_options(SelectOptions, _CERTIFY_OPTIONS)
def certify(
    program: str | Program, data: Any, target: Any, grammar: Any = "auto", **options: Any
) -> "Certificate":
    """Encode a program with the code that `select` would use, and bound its loss on new rows.

    The bound covers every program of the code at once. So the program may be written after
    looking at the rows, and any number may be tried. The grammar and the options may not: a
    grammar that was written to make this program short gives no guarantee.

    >>> ages, is_old = [[age] for age in range(200)], [age >= 60 for age in range(200)]
    >>> certify("if x0 > 59 then true else false", ages, is_old, "tree").n_errors
    0

    Parameters
    ----------
    program : A `Program`, or its text.
    data, target, grammar : As for `select`.
    """
    from mdlcode.selection.certificate import certify_program
    from mdlcode.selection.validation import check_select_options

    check_option_names(options, _CERTIFY_OPTIONS)
    return certify_program(
        program, data, target, check_select_options(options | {"grammar": grammar})
    )


def load(path: str | PathLike[str]) -> Selection:
    """Read a model file. The result predicts as the saved one did; its `code` is None."""
    return load_record(path, Selection)
