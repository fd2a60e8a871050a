"""The frontier's curves, which the report and `plot` both draw."""

from mdlcode.model.record import ModelRecord
from mdlcode.report.chart import Series

LENGTH_TITLE = "length in bits"


def list_frontier_series(record: ModelRecord) -> list[list[Series]]:
    """Return the curves against length in groups that share a unit. The first has the loss."""
    frontier = record.frontier

    def create_series(name: str, values: list[float]) -> Series:
        lengths_bits = (candidate.length_bits for candidate in frontier)
        return Series(name, list(zip(lengths_bits, values, strict=True)), "markers")

    losses = [candidate.loss / record.n_rows for candidate in frontier]
    series = [create_series(record.settings.loss.display_name, losses)]
    if not record.withheld:
        series.append(create_series("bound", [candidate.bound for candidate in frontier]))
    if record.objective_name is None:  # the objective is the bound
        return [series]
    objective = create_series("objective", [candidate.objective for candidate in frontier])
    return [[*series, objective]] if record.settings.rule == "mdl" else [series, [objective]]
