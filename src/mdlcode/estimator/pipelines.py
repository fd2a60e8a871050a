"""Detection of pipeline steps that were fitted on the rows that an estimator is given."""

import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import get_tags


def find_fitted_steps() -> list[str]:
    """Name the stateful steps ahead of the caller in every `Pipeline` that is fitting it.

    scikit-learn does not tell a step about its pipeline, so this inspects the call stack.
    """
    names: list[str] = []
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_code.co_name.startswith("fit") and isinstance(
            pipeline := frame.f_locals.get("self"), Pipeline
        ):
            names += (
                name for _, step in pipeline.steps[:-1] for name in _list_stateful_steps(step)
            )
        frame = frame.f_back
    return list(dict.fromkeys(names))


def _list_stateful_steps(step: Any) -> Iterator[str]:
    if isinstance(step, Pipeline):
        parts = step.steps
    elif isinstance(step, FeatureUnion):
        parts = step.transformer_list
    elif isinstance(step, ColumnTransformer):
        parts = [*step.transformers, ("remainder", step.remainder)]
    else:
        is_fixed = isinstance(step, str | FrozenEstimator | None) or (
            hasattr(step, "__sklearn_tags__") and not get_tags(step).requires_fit
        )
        yield from () if is_fixed else (type(step).__name__,)
        return
    for _, part, *_ in parts:
        yield from _list_stateful_steps(part)
