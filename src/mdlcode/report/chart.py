"""Line, scatter and bar charts as inline SVG."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from math import ceil, floor, log10
from typing import Literal, NamedTuple

from mdlcode.report.elements import format_colour_style

# Coordinates in the SVG view box. It is small, so that its text stays legible in a narrow window.
_WIDTH, _HEIGHT = 380, 300
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 354, 30, 256
_MARKER_RADII = {"markers": 3, "scatter": 1.8}

_MAX_TICK_INTERVALS = 5  # more give a finer grid, but their labels overlap


class Series(NamedTuple):
    """`points` are (x, y) pairs. "markers" is a line with a circle and a tooltip at each point."""

    name: str
    points: Sequence[tuple[float, float]]
    style: Literal["line", "markers", "scatter", "area"] = "line"


class Guide(NamedTuple):
    """A dashed reference line: the diagonal y = x, or the line at `value` on one axis."""

    direction: Literal["diagonal", "vertical", "horizontal"]
    value: float = 0
    label: str = ""


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Sequence[float]

    @classmethod
    def from_values(cls, title: str, values: Iterable[float]) -> "Axis":
        """Return an axis whose evenly spaced round ticks span `values`.

        >>> Axis.from_values("bits", [0, 47]).ticks
        [0, 10, 20, 30, 40, 50]
        """
        values = list(values)
        low, high = min(values), max(values)
        high = high if high > low else low + (abs(low) or 1)
        power_of_ten = 10 ** floor(log10((high - low) / _MAX_TICK_INTERVALS))
        steps = (power_of_ten * multiplier for multiplier in (1, 2, 5, 10, 20))
        step = next(
            step for step in steps if ceil(high / step) - floor(low / step) <= _MAX_TICK_INTERVALS
        )
        return cls(title, [step * n for n in range(floor(low / step), ceil(high / step) + 1)])

    def format_coordinate(self, value: float, start: int, end: int) -> str:
        fraction = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return f"{start + (end - start) * fraction:.1f}"


@dataclass(frozen=True)
class Chart:
    x_axis: Axis
    y_axis: Axis
    series: Sequence[Series]
    guides: Sequence[Guide] = ()
    first_colour_index: int = 0

    def render_figure(self, caption: str = "") -> str:
        """Return a figure with a legend for the named series."""
        elements = [self._render_axes(), *map(self._render_guide, self.guides)]
        legend_html = ""
        for colour_index, series in enumerate(self.series, self.first_colour_index):
            style = format_colour_style(colour_index)
            elements.append(f'<g style="{style}">{self._render_series(series)}</g>')
            if series.name:
                legend_html += f'<span class="key" style="{style}">{escape(series.name)}</span> '
        title = escape(f"{self.y_axis.title} against {self.x_axis.title}")
        return (
            f'<figure><svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{title}">'
            f"{''.join(elements)}</svg><figcaption>{legend_html}"
            f"<small>{escape(caption)}</small></figcaption></figure>"
        )

    def _format_x(self, value: float) -> str:
        return self.x_axis.format_coordinate(value, _LEFT, _RIGHT)

    def _format_y(self, value: float) -> str:
        return self.y_axis.format_coordinate(value, _BOTTOM, _TOP)

    def _render_axes(self) -> str:
        elements = [
            _render_text(self.y_axis.title, 0, 11, "start"),
            _render_text(self.x_axis.title, (_LEFT + _RIGHT) // 2, _HEIGHT - 8),
        ]
        for tick in self.y_axis.ticks:
            y = self._format_y(tick)
            elements.append(f'<path class="grid" d="M{_LEFT} {y}H{_RIGHT}"/>')
            elements.append(_render_text(f"{tick:,g}", _LEFT - 8, f"{float(y) + 4:.1f}", "end"))
        elements += (
            _render_text(f"{tick:,g}", self._format_x(tick), _BOTTOM + 17)
            for tick in self.x_axis.ticks
        )
        return "".join(elements)

    def _render_guide(self, guide: Guide) -> str:
        label_html = ""
        if guide.direction == "vertical":
            x = self._format_x(guide.value)
            path = f"M{x} {_TOP}V{_BOTTOM}"
            label_html = _render_text(guide.label, x, _TOP - 4)
        elif guide.direction == "horizontal":
            path = f"M{_LEFT} {self._format_y(guide.value)}H{_RIGHT}"
        else:
            path = f"M{_LEFT} {_BOTTOM}L{_RIGHT} {_TOP}"
        return f'<path class="guide" d="{path}"/>{label_html}'

    def _render_series(self, series: Series) -> str:
        coordinates = [(self._format_x(x), self._format_y(y)) for x, y in series.points]
        elements = []
        if series.style != "scatter":
            vertices = " ".join(dict.fromkeys(map(",".join, coordinates)))
            elements.append(f'<polyline class="{series.style}" points="{vertices}"/>')
        if radius := _MARKER_RADII.get(series.style):
            for (x, y), point in zip(coordinates, series.points, strict=True):
                tooltip = f"<title>{point[0]:.4g}, {point[1]:.4g}</title>"
                elements.append(
                    f'<circle class="{series.style}" cx="{x}" cy="{y}" r="{radius}">'
                    f"{tooltip if series.style == 'markers' else ''}</circle>"
                )
        return "".join(elements)


def render_figures(figures_html: Iterable[str]) -> str:
    """Lay figures out side by side, as far as the width allows."""
    return f'<div class="figures">{"".join(figures_html)}</div>'


def _render_text(text: str, x: int | str, y: int | str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'
