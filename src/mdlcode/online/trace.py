"""The record of a learner's rounds, as text and as JSON values."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from mdlcode.utils.formatting import format_rounded_up


class Step(NamedTuple):
    """One round. `mistakes`, `bound` and `state` are the values after the update."""

    number: int
    prediction: bool
    label: bool
    mistakes: int
    bound: float
    state: str

    @property
    def is_mistake(self) -> bool:
        return self.prediction != self.label


@dataclass(frozen=True)
class Trace:
    """A learner's rounds so far, with its mistake count and bound.

    `expected_mistakes` is set for a randomised learner, whose bound is on that number. `race` sets
    `positive`, the label that True stands for, and `stopped` if the learner could not finish.
    """

    learner: str
    steps: tuple[Step, ...] = ()
    mistakes: int = 0
    bound: float = 0
    guarantee: str = ""
    state: str = ""
    expected_mistakes: float | None = None
    positive: object = None
    stopped: str | None = None

    def __len__(self) -> int:
        return len(self.steps)

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    def __str__(self) -> str:
        if not self.guarantee:
            return f"{self.learner}: not run\n  {self.stopped}"
        mistakes = format_count(self.mistakes, "mistake")
        if self.expected_mistakes is not None:
            mistakes += f" ({self.expected_mistakes:.1f} expected)"
        heading = (
            f"{self.learner}: {mistakes} in {format_count(len(self), 'example')}, "
            f"bound {format_rounded_up(self.bound)}"
        )
        return "\n  ".join(filter(None, [heading, self.guarantee, self.state, self.stopped]))

    def __repr__(self) -> str:
        return f"<Trace of {str(self).splitlines()[0]}>"

    def table(self) -> str:
        """Return one line for each round, with an asterisk on each mistake."""
        lines = [" step  prediction  label  mistakes   bound  state"]
        lines += [
            f"{step.number:5}  {step.prediction:10}  {step.label:5}  {step.mistakes:7}"
            f"{'*' if step.is_mistake else ' '}  {format_rounded_up(step.bound):>6}  {step.state}"
            for step in self.steps
        ]
        return "\n".join(lines)

    def to_dict(self, with_steps: bool = True) -> dict[str, Any]:
        """Return the trace as JSON-compatible values."""
        summary = {name: value for name, value in vars(self).items() if name != "steps"}
        steps = {"steps": [step._asdict() for step in self.steps]} if with_steps else {}
        return summary | {"n_examples": len(self)} | steps


def format_count(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def format_printable(value: object) -> str:
    """Return a name or value as one line without control characters. None is "missing"."""
    text = "missing" if value is None else str(value)
    return text if text.isprintable() else repr(text)
