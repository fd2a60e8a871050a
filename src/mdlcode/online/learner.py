"""The predict-then-update interface of all online learners."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any

import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.online.trace import Step, Trace
from mdlcode.utils.arrays import Mask

_MAX_EXAMPLE_CHARACTERS = 120


class InconsistentStreamError(MDLCodeError):
    """No concept agrees with every example. `step` counts from 1; the learner is unchanged."""

    def __init__(self, step: int, example: object, label: bool) -> None:
        self.step, self.example, self.label = step, example, label
        text = repr(example)
        if len(text) > _MAX_EXAMPLE_CHARACTERS:
            text = text[: _MAX_EXAMPLE_CHARACTERS - 3] + "..."
        super().__init__(
            f"Example {step} ({text}, labelled {label}) emptied the version space: no concept "
            "agrees with all the examples so far. Weighted Majority with beta above 0 allows that."
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.step, self.example, self.label)


def check_label(value: object, name: str = "label") -> bool:
    """Convert True and 1 to True, and False, 0 and −1 to False."""
    if isinstance(value, Real | np.bool_) and value in (1, 0, -1):
        return bool(value == 1)
    raise MDLCodeError(f"{name} must be True or False (or 1, and 0 or -1), not {value!r}.")


def check_labels(values: object, name: str) -> Mask:
    """Convert an array as `check_label` converts one value."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise MDLCodeError(f"{name} must have rows of one length.") from None
    if array.dtype == np.bool_:
        return array
    if array.dtype.kind not in "iufO" or not np.isin(array, (1, 0, -1)).all():
        raise MDLCodeError(f"{name} must hold only True or False (or 1, and 0 or -1).")
    return np.asarray(array == 1)


class Learner(ABC):
    """An online learner for two labels: `predict(example)`, then `update(example, label)`.

    `predict` has no visible effect, and `update` counts a mistake if `predict` would be wrong.
    """

    name: str
    expected_mistakes: float | None = None

    def __init__(self) -> None:
        self.mistakes = 0
        self._steps: list[Step] = []

    @abstractmethod
    def predict(self, example: Any) -> bool:
        """Return the current hypothesis's label for `example`."""

    @property
    @abstractmethod
    def bound(self) -> float:
        """The mistake bound for the examples so far."""

    @property
    @abstractmethod
    def guarantee(self) -> str:
        """The formula behind `bound`, and its assumptions."""

    @property
    @abstractmethod
    def state(self) -> str:
        """A one-line description of the current hypothesis."""

    @abstractmethod
    def _learn_example(self, example: Any, label: bool) -> bool:
        """Update the hypothesis, and return its prediction from before the update."""

    def update(self, example: Any, label: object) -> Step:
        """Learn the true `label` of `example`, and return the record of the round."""
        true_label = check_label(label)
        prediction = self._learn_example(example, true_label)
        self.mistakes += prediction != true_label
        number = len(self._steps) + 1
        step = Step(number, prediction, true_label, self.mistakes, self.bound, self.state)
        self._steps.append(step)
        return step

    def run(self, stream: Iterable[Any], labels: Iterable[object] | None = None) -> Trace:
        """Update on (example, label) pairs, or on examples and `labels`, and return `trace`."""
        for example, label in _iterate_pairs(stream, labels):
            self.update(example, label)
        return self.trace

    @property
    def trace(self) -> Trace:
        """All rounds so far."""
        return Trace(
            learner=self.name,
            steps=tuple(self._steps),
            mistakes=self.mistakes,
            bound=self.bound,
            guarantee=self.guarantee,
            state=self.state,
            expected_mistakes=self.expected_mistakes,
        )

    def _make_inconsistency_error(self, example: object, label: bool) -> InconsistentStreamError:
        return InconsistentStreamError(len(self._steps) + 1, example, label)


def _iterate_pairs(
    stream: Iterable[Any], labels: Iterable[object] | None
) -> Iterator[tuple[Any, object]]:
    if labels is None:
        for pair in stream:
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise MDLCodeError("Without labels, stream must hold (example, label) pairs.")
            yield pair[0], pair[1]
        return
    remaining_labels, sentinel = iter(labels), object()
    for example in stream:
        if (label := next(remaining_labels, sentinel)) is sentinel:
            raise MDLCodeError("There are more examples than labels.")
        yield example, label
    if next(remaining_labels, sentinel) is not sentinel:
        raise MDLCodeError("There are more labels than examples.")
