"""Report blocks that render as text, Markdown, LaTeX or JSON."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import isinf
from textwrap import fill
from typing import Any, TypeAlias

from rich.cells import cell_len

from mdlcode.coding.workbench.notation import format_codeword, format_number, format_symbol

_LINE_WIDTH = 80
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]|$&~#@!]|<(?! )|(?<! )>|(?<=:)/|(?<=www)\.")
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {
        "<": "$<$",
        ">": "$>$",
        "|": r"\texttt{\char124}",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "-": "-{}",
    }
    | {"'": r"\textquotesingle{}", "`": r"\textasciigrave{}", '"': r"\texttt{\char34}"}
    | {"ε": r"$\varepsilon$", "δ": r"$\delta$", "≤": r"$\le$", "≈": r"$\approx$"}
    | {"×": r"$\times$", "·": r"$\cdot$", "−": "$-$", "√": r"$\surd$", "π": r"$\pi$"}
)
_ASCII_BOX_CHARACTERS = str.maketrans("├└│─●", "+`|-*")


@dataclass(frozen=True)
class Symbol:
    """A table value that is quoted for display where needed, and unchanged in JSON."""

    value: object


@dataclass(frozen=True)
class Codeword:
    """A table value that is displayed as ε when empty, and unchanged in JSON."""

    value: str


class Renderable(ABC):
    """A block that prints as text and displays as Markdown in a notebook."""

    @abstractmethod
    def __str__(self) -> str: ...

    @abstractmethod
    def to_markdown(self) -> str:
        """Return it as Markdown, in which symbols and codewords stay plain text."""

    @abstractmethod
    def to_latex(self) -> str:
        """Return it as LaTeX that needs no package."""

    def to_dict(self) -> dict[str, Any]:
        """Return its data, ready for JSON. Fractions become text."""
        return {}

    def __repr__(self) -> str:
        return str(self)

    def _repr_markdown_(self) -> str:
        return self.to_markdown()


@dataclass(frozen=True, repr=False)
class Text(Renderable):
    """A paragraph, or a heading."""

    text: str
    is_heading: bool = False

    def __str__(self) -> str:
        return f"{self.text}\n{'-' * len(self.text)}" if self.is_heading else _wrap_text(self.text)

    def to_markdown(self) -> str:
        return "## " * self.is_heading + _escape_markdown(self.text)

    def to_latex(self) -> str:
        text = self.text.translate(_LATEX_ESCAPES)
        return rf"\subsection*{{{text}}}" if self.is_heading else rf"\noindent {text}\medskip"


@dataclass(frozen=True, repr=False)
class Drawing(Renderable):
    """Preformatted text."""

    text: str

    def __str__(self) -> str:
        return self.text

    def to_markdown(self) -> str:
        fence = "`" * (3 + max(map(len, re.findall("`+", self.text)), default=0))
        return f"{fence}\n{self.text}\n{fence}"

    def to_latex(self) -> str:
        lines = (
            self.text.translate(_ASCII_BOX_CHARACTERS).translate(_LATEX_ESCAPES).replace(" ", "~")
        )
        return (
            "\\begin{flushleft}\\ttfamily\n" + lines.replace("\n", "\\\\\n") + "\n\\end{flushleft}"
        )


@dataclass(frozen=True, repr=False)
class Table(Renderable):
    """Rows of values under column names. `name` is its key in JSON.

    >>> print(Table(["symbol", "word"], [["a", "0"], ["|", "1"]]).to_markdown())
    | symbol | word |
    | --- | --- |
    | a | 0 |
    | \\| | 1 |
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    name: str = "table"

    def __str__(self) -> str:
        cells = self._format_rows()
        widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["─" * width for width in widths])
        return "\n".join("  ".join(map(_pad_cell, row, widths)).rstrip() for row in cells)

    def to_markdown(self) -> str:
        cells = [list(map(_escape_markdown, row)) for row in self._format_rows()]
        cells.insert(1, ["---"] * len(self.columns))
        return "\n".join(f"| {' | '.join(row)} |" for row in cells)

    def to_latex(self) -> str:
        head, *body = (
            " & ".join(cell.translate(_LATEX_ESCAPES) for cell in row) + r" \\"
            for row in self._format_rows()
        )
        begin = rf"\begin{{tabular}}{{{'l' * len(self.columns)}}}"
        lines = [begin, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"]
        return "\n".join([r"\begin{center}", *lines, r"\end{center}"])

    def to_dict(self) -> dict[str, Any]:
        keys = list(map(_make_json_key, self.columns))
        return {
            self.name: [dict(zip(keys, map(_to_json_value, row), strict=True)) for row in self.rows]
        }

    def _format_rows(self) -> list[list[str]]:
        return [list(self.columns), *(list(map(_format_value, row)) for row in self.rows)]


@dataclass(frozen=True, repr=False)
class Facts(Renderable):
    """Labelled values, one to a line."""

    values: Mapping[str, object]

    def __str__(self) -> str:
        width = max(map(len, self.values)) + 1
        return "\n".join(f"{label:{width}}  {value}" for label, value in self._format_items())

    def to_markdown(self) -> str:
        return "\n".join(
            f"- {label} {_escape_markdown(value)}" for label, value in self._format_items()
        )

    def to_latex(self) -> str:
        lines = (
            f"{label} {value}".translate(_LATEX_ESCAPES) for label, value in self._format_items()
        )
        return "\\begin{flushleft}\n" + "\\\\\n".join(lines) + "\n\\end{flushleft}"

    def to_dict(self) -> dict[str, Any]:
        return {
            _make_json_key(label): _to_json_value(value) for label, value in self.values.items()
        }

    def _format_items(self) -> Iterator[tuple[str, str]]:
        for label, value in self.values.items():
            yield (
                f"{label}:",
                format_number(value) if isinstance(value, Fraction) else _format_value(value),
            )


Block: TypeAlias = Renderable | str


class Report(Renderable):
    """Blocks in order. A plain string is a paragraph."""

    def __init__(self, blocks: Iterable[Block] = ()) -> None:
        self.blocks: list[Renderable] = []
        for block in blocks:
            if isinstance(block, Report):
                self.blocks += block.blocks
            else:
                self.blocks.append(Text(block) if isinstance(block, str) else block)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.blocks))

    def to_markdown(self) -> str:
        return "\n\n".join(block.to_markdown() for block in self.blocks)

    def to_latex(self) -> str:
        return "\n\n".join(block.to_latex() for block in self.blocks)

    def to_latex_document(self) -> str:
        """Return a standalone LaTeX document."""
        preamble = r"\documentclass{article}\oddsidemargin=0pt\textwidth=16cm"
        return "\n".join([preamble, r"\begin{document}", self.to_latex(), r"\end{document}"])

    def to_dict(self) -> dict[str, Any]:
        return {key: value for block in self.blocks for key, value in block.to_dict().items()}


class Reportable(ABC):
    """A result that prints as its report, and displays it as Markdown in a notebook."""

    @abstractmethod
    def report(self) -> Report:
        """Return the result as tables and facts."""

    def __repr__(self) -> str:
        return str(self.report())

    def _repr_markdown_(self) -> str:
        return self.report().to_markdown()


def _format_value(value: object) -> str:
    match value:
        case Symbol(symbol):
            return format_symbol(symbol)
        case Codeword(codeword):
            return format_codeword(codeword)
        case None:
            return "none"
        case bool():
            return "yes" if value else "no"
        case float():
            return "infinite" if isinf(value) else format_number(value)
    return str(value)


def _to_json_value(value: object) -> object:
    if isinstance(value, Symbol | Codeword):
        value = value.value
    if isinstance(value, float) and isinf(value):
        return "infinite"
    return value if isinstance(value, str | int | float | None) else str(value)


def _make_json_key(label: str) -> str:
    return "_".join(re.findall(r"\w+", label.lower()))


def _wrap_text(text: str) -> str:
    return fill(text, _LINE_WIDTH, break_long_words=False, break_on_hyphens=False)


def _pad_cell(cell: str, width: int) -> str:
    return cell + " " * (width - cell_len(cell))


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", text)
