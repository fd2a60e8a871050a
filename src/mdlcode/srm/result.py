"""The result of structural risk minimisation: the choice, its bound, and every class tried."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from textwrap import fill
from typing import TYPE_CHECKING, Any

from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.srm.plot import plot_classes
from mdlcode.srm.rule import ClassResult
from mdlcode.utils.formatting import format_rounded_up

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A longer family shows only its first classes, those around the best, and its last.
_MAX_DISPLAYED_CLASSES = 24
_N_LEADING_CLASSES = 8
_N_NEIGHBOUR_CLASSES = 3
_LINE_WIDTH = 96


@dataclass(frozen=True, repr=False)
class Result:
    """With probability 1 − `delta`, the error of `predict` on new rows is at most `bound`.

    `n_errors` counts its errors on the `n_rows` certified rows. `complete` means that no untried
    class has a smaller objective. The bound holds in either case.
    """

    choice: ClassResult
    table: tuple[ClassResult, ...]
    hypothesis: Any
    n_errors: int
    n_rows: int
    delta: float
    epsilon: float
    weights: str
    complete: bool
    stopped: str
    predictor: Callable[[Any], Any]
    n_pilot_rows: int = 0
    description: str = ""
    notes: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def objective(self) -> float:
        return self.choice.objective

    @property
    def bound(self) -> float:
        return min(1.0, self.objective)

    @property
    def exact(self) -> bool:
        """Whether the chosen fit has the minimum errors in its class."""
        return self.choice.exact

    @property
    def optimal(self) -> bool:
        """Whether this is the proved minimiser, and so competitive with every class."""
        is_resolved = (row.exact or row.penalty >= self.objective for row in self.table)
        return self.complete and all(is_resolved)

    @property
    def sample_size(self) -> int | None:
        """Rows after which exact SRM is within `epsilon` of every member of the chosen class."""
        return self.choice.sample_size(self.epsilon)

    @property
    def nonuniform_cost(self) -> int | None:
        """`sample_size` minus that of a learner that is given the class."""
        return self.choice.nonuniform_cost(self.epsilon)

    @property
    def families(self) -> dict[str, list[ClassResult]]:
        """The rows of `table` by family. Only the margin tower has several."""
        families: dict[str, list[ClassResult]] = {}
        for row in self.table:
            families.setdefault(row.family, []).append(row)
        return families

    def predict(self, data: Any) -> Any:
        """Return a label for each row of `data`."""
        return self.predictor(data)

    def plot(self, ax: "Axes | None" = None, family: str | None = None) -> "Axes":
        """Draw error, penalty and their sum against n. It needs the `plot` extra.

        `family` defaults to the selected one or, if that has a single class, to the largest.
        """
        families = self.families
        if family is None:
            family = self.choice.family
            if len(families[family]) == 1:
                family = max(families, key=lambda name: len(families[name]))
        if family not in families:
            hint = suggest_name(family, families)
            raise MDLCodeError(f"There is no family named {family!r}. {hint}")
        title = f"{family}: {self.n_rows:,} rows, δ = {self.delta:g}"
        return plot_classes(families[family], title, ax)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON-compatible values."""
        names = (
            "bound objective n_errors n_rows n_pilot_rows delta weights exact optimal complete "
            "stopped epsilon sample_size nonuniform_cost description notes details"
        )
        model = self.hypothesis
        return {
            "choice": self.choice.to_dict(),
            "hypothesis": model.to_dict() if hasattr(model, "to_dict") else str(model),
            **{name: getattr(self, name) for name in names.split()},
            "table": [row.to_dict() for row in self.table],
        }

    def __repr__(self) -> str:
        return f"<SRM result: {self.choice.name}, bound {format_rounded_up(self.bound)}>"

    def __str__(self) -> str:
        heading = f"Chosen: {self.choice.name}, with {self.n_errors} errors on {self.n_rows} rows"
        heading += f" ({self.n_pilot_rows} more were the pilot)." if self.n_pilot_rows else "."
        model_lines = [f"  {line}" for line in self.description.splitlines()]
        statements = [fill(sentence, _LINE_WIDTH) for sentence in self._generate_statements()]
        return "\n".join([*self._format_table(), "", heading, *model_lines, "", *statements])

    def _generate_statements(self) -> Iterator[str]:
        yield (
            f"With probability {1 - self.delta:.15g}, its error on new rows is at most "
            f"{format_rounded_up(self.bound)}{', which is vacuous' if self.bound == 1 else ''}."
        )
        yield (
            "That assumes independent rows like the labelled ones, and no class, weight, option "
            "or seed chosen on these rows."
        )
        if self.optimal:
            yield f"{self.stopped} The fits are exact, so this is the minimiser."
        elif self.complete:
            yield f"{self.stopped} Not every fit is exact, so a smaller bound may exist."
        else:
            yield self.stopped
        if (sample_size := self.sample_size) is not None:
            yield (
                f"Exact SRM is within {self.epsilon:g} of the best in this class after "
                f"{sample_size:,} rows. Not knowing the class costs {self.nonuniform_cost:,} "
                "of them."
            )
        yield from self.notes

    def _format_table(self) -> Iterator[str]:
        displayed = [row for rows in self.families.values() for row in self._abridge_classes(rows)]
        width = max(len("class"), *(len(row.name) for row in displayed if row))
        yield f"{'n':>5}  {'class':{width}}  {'errors':>7}   error  penalty    bound  fit"
        for row in displayed:
            if row is None:
                yield f"{'⋮':>5}"
                continue
            yield (
                f"{row.n:5}  {row.name:{width}}  {row.n_errors:7}  {row.error:6.4f}  "
                f"{row.penalty:7.4f}  {format_rounded_up(row.objective):>7}  "
                f"{'exact' if row.exact else 'inexact'}{'  ← chosen' if row is self.choice else ''}"
            )

    @staticmethod
    def _abridge_classes(rows: list[ClassResult]) -> Iterator[ClassResult | None]:
        """Yield the rows to display, with None for each omitted range."""
        best_index = min(range(len(rows)), key=lambda index: rows[index].objective)
        neighbours = range(best_index - _N_NEIGHBOUR_CLASSES, best_index + _N_NEIGHBOUR_CLASSES + 1)
        indices = {*range(_N_LEADING_CLASSES), *neighbours, len(rows) - 1}
        for index, row in enumerate(rows):
            if len(rows) <= _MAX_DISPLAYED_CLASSES or index in indices:
                yield row
            elif index - 1 in indices:
                yield None
