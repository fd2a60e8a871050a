"""Writes frames as CSV, and guards values that a spreadsheet would evaluate as formulas."""

import polars as pl

_FORMULA = r"^\s*[=+@-]\s*\S|^[\t\r]"
_SIGNED_NUMBER = r"^\s*[+-]?(?:\d[\d.,]*|\.\d+)(?:[eE][+-]?\d+)?\s*$"


class CsvWriter:
    """Formats consecutive frames of text, with the header before the first.

    With `for_spreadsheet`, a value that starts a formula is prefixed with an apostrophe. In either
    case, `formula` is the first such value.
    """

    def __init__(self, for_spreadsheet: bool) -> None:
        self._for_spreadsheet = for_spreadsheet
        self._has_written_header = False
        self.formula: str | None = None

    def format_rows(self, frame: pl.DataFrame) -> str:
        header = ""
        if not self._has_written_header:
            self._has_written_header = True
            header = self.format_rows(pl.DataFrame({name: [name] for name in frame.columns}))
        guarded = pl.DataFrame([self._guard_formulas(values) for values in frame])
        return header + guarded.write_csv(include_header=False)

    def _guard_formulas(self, values: pl.Series) -> pl.Series:
        is_formula = values.str.contains(_FORMULA).fill_null(False)
        if is_formula.any():
            is_formula &= ~values.str.contains(_SIGNED_NUMBER).fill_null(False)
        if not is_formula.any():
            return values
        self.formula = self.formula or values.filter(is_formula)[0]
        if not self._for_spreadsheet:
            return values
        return values.str.replace("^", "'").zip_with(is_formula, values)
