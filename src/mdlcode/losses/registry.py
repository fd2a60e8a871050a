"""From the option `loss` to a `Loss`."""

from pathlib import Path
from typing import Any

import msgspec

from mdlcode.dataset import Dataset
from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.losses.balanced import BalancedLoss
from mdlcode.losses.brier import BrierLoss
from mdlcode.losses.cost_matrix import CostMatrixLoss, KLCostMatrixLoss, read_costs
from mdlcode.losses.regression import AbsoluteLoss, RegressionLoss, SquaredLoss
from mdlcode.losses.zero_one import ZeroOneLoss
from mdlcode.options import Task
from mdlcode.tables import format_scalar

AnyLoss = (
    ZeroOneLoss
    | BalancedLoss
    | CostMatrixLoss
    | KLCostMatrixLoss
    | BrierLoss
    | AbsoluteLoss
    | SquaredLoss
)

_LOSS_BY_NAME: dict[str, AnyLoss] = {
    "balanced": BalancedLoss(),
    "brier": BrierLoss(),
    "absolute": AbsoluteLoss(),
    "squared": SquaredLoss(),
}
LOSS_NAMES = tuple(_LOSS_BY_NAME)


def get_loss_task(value: Any) -> Task | None:
    """Return the task that the option `loss` implies, if it is given."""
    if value is None:
        return None
    loss = _LOSS_BY_NAME[value] if isinstance(value, str) else value
    return "regression" if isinstance(loss, RegressionLoss) else "classification"


def check_loss(value: Any) -> None:
    """Check as much of the option as is possible without the table."""
    if isinstance(value, str) and value not in LOSS_NAMES:
        raise MDLCodeError(
            f"loss must be a name or a matrix of costs, not {value!r}."
            f" {suggest_name(value, LOSS_NAMES)}"
        )
    if not isinstance(value, str | AnyLoss | None):
        read_costs(value, None)


def resolve_loss(value: Any, dataset: Dataset) -> AnyLoss:
    check_loss(value)
    if isinstance(value, AnyLoss):
        return value
    if value is None:
        return AbsoluteLoss() if dataset.task == "regression" else ZeroOneLoss()
    if isinstance(value, str):
        return _LOSS_BY_NAME[value]
    labels = dataset.rows.labels.values
    declared_labels = list(map(format_scalar, labels)) if dataset.has_declared_labels else None
    loss = CostMatrixLoss(read_costs(value, labels), declared_labels)
    loss.check_labels(labels)
    return loss


def parse_loss(text: str | None) -> Any:
    """Parse the option as it is typed: a name, costs as JSON, or the path of a JSON file."""
    if text is None or text in LOSS_NAMES:
        return text
    try:
        is_inline = text.lstrip().startswith(("{", "["))
        return msgspec.json.decode(text if is_inline else Path(text).read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
        raise MDLCodeError(
            f"loss must be {', '.join(LOSS_NAMES)}, or costs as JSON or in a JSON file, not "
            f"{text[:100]!r}: {error}"
        ) from None
