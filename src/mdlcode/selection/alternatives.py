"""The programs of a frontier that are clearly better than the selected one in some respect."""

from collections.abc import Iterator

from mdlcode.losses.zero_one import ZeroOneLoss
from mdlcode.model.record import Candidate, ModelRecord
from mdlcode.search.objective import TwoPartObjective
from mdlcode.utils.formatting import format_percent_up, format_rounded_up

# Ratios to the selected program's figure. Higher ones draw attention to smaller gains.
_CLEAR_LOSS_RATIO = 0.8
_CLEAR_BOUND_RATIO = 0.95


def is_clearly_lower(loss: float, selected_loss: float) -> bool:
    return loss < _CLEAR_LOSS_RATIO * selected_loss


def describe_alternatives(record: ModelRecord) -> Iterator[str]:
    """Describe the program of least bound and that of least two-part length, if they stand out."""
    frontier = record.frontier
    merits: dict[int, list[str]] = {}
    index = min(range(len(frontier)), key=lambda index: frontier[index].bound)
    if frontier[index].bound < _CLEAR_BOUND_RATIO * record.bound:
        merits[index] = ["the lowest bound"]
    if record.settings.loss == ZeroOneLoss():
        two_part = TwoPartObjective(
            record.n_groups, len(record.classes), record.n_rows / record.n_groups
        )
        lengths = [two_part.evaluate(item.loss, item.length_bits, 0) for item in frontier]
        index = lengths.index(min(lengths))
        if is_clearly_lower(frontier[index].loss, record.tally.loss):
            merits.setdefault(index, []).append("the best compression")
    for index, texts in merits.items():
        figures = _describe_figures(frontier[index], record)
        yield (
            f"Candidate {index} has {' and '.join(texts)}: {figures}. "
            f"Take it with --candidate {index} or select_candidate({index}), at no cost in δ."
        )


def _describe_figures(candidate: Candidate, record: ModelRecord) -> str:
    loss, mean_loss = record.settings.loss, candidate.loss / record.n_rows
    observed = f"{mean_loss:.1%}" if loss.is_rate else f"{mean_loss:.4g}"
    bound = (format_percent_up if loss.is_rate else format_rounded_up)(candidate.bound)
    return f"size {candidate.program.size:,}, {loss.display_name} {observed}, bound {bound}"
