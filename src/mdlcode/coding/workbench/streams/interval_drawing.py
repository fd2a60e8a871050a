"""The nested intervals of arithmetic coding as a table, a text drawing and SVG."""

from collections.abc import Iterator, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from itertools import pairwise
from math import log2, log10
from typing import NamedTuple

from mdlcode.coding.workbench import svg
from mdlcode.coding.workbench.report import Symbol, Table
from mdlcode.coding.workbench.streams.alphabet import Alphabet
from mdlcode.coding.workbench.streams.intervals import ExactCoder, Interval, ProbabilityModel

_MAX_EXACT_DIGITS = 16  # longer numbers are rounded
_GUARD_DIGITS = 4  # shown beyond those that distinguish the two ends of an interval
_BAR_CHARACTERS = 40

# SVG dimensions, in pixels.
_BAR_WIDTH = 560
_BAR_HEIGHT = 26
_ROW_HEIGHT = 72
_LABEL_GAP = 8


class _Step(NamedTuple):
    """A symbol, the partition from which it was selected, and the resulting interval."""

    symbol: int
    cumulative_weights: Sequence[int]
    interval: Interval

    def get_share(self, symbol: int) -> tuple[Fraction, Fraction]:
        """Return the ends of the subinterval of `symbol`, relative to the previous interval."""
        start, stop = self.cumulative_weights[symbol : symbol + 2]
        total = self.cumulative_weights[-1]
        return Fraction(start, total), Fraction(stop, total)


class IntervalDrawing:
    """The interval after each symbol. It prints as text, and has `to_svg()`."""

    def __init__(self, model: ProbabilityModel, alphabet: Alphabet, indices: Sequence[int]) -> None:
        self._alphabet = alphabet
        self._steps = []
        coder = ExactCoder(model)
        for symbol in indices:
            cumulative_weights = coder.cumulative_weights
            coder.push_symbol(symbol)
            self._steps.append(_Step(symbol, cumulative_weights, coder.interval))
        self.interval = coder.interval
        self._is_decimal = model.order is None and 10**_MAX_EXACT_DIGITS % sum(model.weights) == 0
        self._intervals = [Interval(0, 1, 1), *(step.interval for step in self._steps)]

    @property
    def ideal_bits(self) -> float:
        """log2(1/p) for the probability p of the message."""
        return log2(self.interval.denominator) - log2(self.interval.width)

    def format_bounds(self, interval: Interval) -> list[str]:
        """Format both ends of `interval`, exactly if they are short."""
        n_digits = int(log10(interval.denominator) - log10(interval.width)) + _GUARD_DIGITS
        return [self._format_fraction(bound, n_digits) for bound in interval.bounds]

    def to_table(self) -> Table:
        """Return a row for each symbol, with its probability and the interval after it."""
        rows = []
        for step in self._steps:
            start, stop = step.get_share(step.symbol)
            probability = self._format_fraction(stop - start, _GUARD_DIGITS)
            symbol = Symbol(self._alphabet.symbols[step.symbol])
            rows.append([symbol, probability, *self.format_bounds(step.interval)])
        return Table(["symbol", "probability", "low", "high"], rows, "steps")

    def __repr__(self) -> str:
        """Draw each interval at full width, with the selected subinterval filled."""
        bounds = list(map(self.format_bounds, self._intervals[:-1]))
        margin = max((len(low) for low, _ in bounds), default=0)
        lines = []
        for (low, high), step in zip(bounds, self._steps, strict=True):
            start, stop = (round(end * _BAR_CHARACTERS) for end in step.get_share(step.symbol))
            start = min(start, _BAR_CHARACTERS - 1)
            bar = ("─" * start + "#" * max(1, stop - start)).ljust(_BAR_CHARACTERS, "─")
            lines.append(f"{low:>{margin}} [{bar}) {high}  {self._format_symbol(step.symbol)}")
        return "\n".join(lines)

    def to_svg(self) -> str:
        """Draw each interval as a bar, with lines from the selected part to the next bar."""
        bounds = list(map(self.format_bounds, self._intervals))
        label_width = svg.SVG_CHARACTER_WIDTH * max(len(text) for pair in bounds for text in pair)
        left = svg.SVG_MARGIN + label_width + _LABEL_GAP
        elements = []
        for row, (low, high) in enumerate(bounds):
            top = svg.SVG_MARGIN + row * _ROW_HEIGHT
            baseline, right = top + _BAR_HEIGHT - _LABEL_GAP, left + _BAR_WIDTH
            elements += [
                svg.draw_svg_text(left - _LABEL_GAP, baseline, low, svg.TEXT_COLOUR, "end"),
                svg.draw_svg_text(right + _LABEL_GAP, baseline, high, svg.TEXT_COLOUR, "start"),
            ]
            if row < len(self._steps):
                elements += self._draw_partition(self._steps[row], left, top)
            else:
                elements.append(_draw_box(left, top, _BAR_WIDTH, svg.ACCENT_COLOUR))
        height = 2 * svg.SVG_MARGIN + len(self._steps) * _ROW_HEIGHT + _BAR_HEIGHT
        return svg.make_svg_document("Arithmetic coding", 2 * left + _BAR_WIDTH, height, elements)

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def _draw_partition(self, step: _Step, left: float, top: float) -> Iterator[str]:
        total = step.cumulative_weights[-1]
        edges = [left + _BAR_WIDTH * (weight / total) for weight in step.cumulative_weights]
        yield _draw_box(left, top, _BAR_WIDTH, "white")
        for symbol, (start, stop) in enumerate(pairwise(edges)):
            is_selected, label = symbol == step.symbol, self._format_symbol(symbol)
            if is_selected or stop - start >= 1:
                yield _draw_box(
                    start, top, stop - start, svg.ACCENT_COLOUR if is_selected else "white"
                )
            if stop - start >= svg.SVG_CHARACTER_WIDTH * len(label):
                colour = "white" if is_selected else svg.TEXT_COLOUR
                baseline = top + _BAR_HEIGHT - _LABEL_GAP
                yield svg.draw_svg_text((start + stop) / 2, baseline, label, colour, "middle")
        for source, target in ((edges[step.symbol], edges[0]), (edges[step.symbol + 1], edges[-1])):
            yield (
                f'<path d="M{source:g} {top + _BAR_HEIGHT:g}L{target:g} {top + _ROW_HEIGHT:g}" '
                f'stroke="{svg.MUTED_COLOUR}" stroke-dasharray="4 3"/>'
            )

    def _format_symbol(self, symbol: int) -> str:
        return self._alphabet.format_phrase([symbol])

    def _format_fraction(self, value: Fraction, n_digits: int) -> str:
        is_short_decimal = self._is_decimal and 10**_MAX_EXACT_DIGITS % value.denominator == 0
        if not is_short_decimal and value.denominator < 10 ** (_MAX_EXACT_DIGITS // 2):
            return str(value)
        context = Context(prec=_MAX_EXACT_DIGITS if is_short_decimal else n_digits)
        quotient = context.divide(Decimal(value.numerator), Decimal(value.denominator))
        return f"{'' if is_short_decimal else '≈'}{quotient:f}"


def _draw_box(left: float, top: float, width: float, fill: str) -> str:
    return (
        f'<rect x="{left:g}" y="{top:g}" width="{width:g}" height="{_BAR_HEIGHT}" '
        f'fill="{fill}" stroke="{svg.TEXT_COLOUR}"/>'
    )
