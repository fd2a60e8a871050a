"""The hypotheses of the built-in towers: binary classifiers over a table's columns."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from mdlcode.srm.hyperplanes import Hyperplane
from mdlcode.srm.terms import Term, build_feature_matrix
from mdlcode.tables import Table
from mdlcode.utils.arrays import Mask


@dataclass(frozen=True)
class Polynomial:
    """The sign of a polynomial in one feature. A value equal to a root takes the label below it."""

    term: Term
    roots: tuple[float, ...]
    starts_positive: bool

    @property
    def terms(self) -> tuple[Term, ...]:
        return (self.term,)

    @property
    def coefficients(self) -> list[float]:
        """A polynomial with these roots and signs, highest power first."""
        sign = 1 if self.starts_positive != len(self.roots) % 2 else -1
        coefficients: list[float] = (sign * np.atleast_1d(np.poly(self.roots))).tolist()
        return coefficients

    def is_positive(self, table: Table) -> Mask:
        n_roots_below = np.searchsorted(
            self.roots, self.term.compute_values(table[self.term.column])
        )
        return np.asarray(n_roots_below % 2 != self.starts_positive)

    def format_rule(self, negative: str, positive: str) -> str:
        labels = (positive, negative) if self.starts_positive else (negative, positive)
        lines = [
            f"{'else if' if index else 'if'} {self.term} <= {self.term.format_value(root)}: "
            f"{labels[index % 2]}"
            for index, root in enumerate(self.roots)
        ]
        return "\n".join([*lines, f"{'else' if lines else 'always'}: {labels[len(lines) % 2]}"])

    def to_dict(self) -> dict[str, Any]:
        """Return the rule as JSON-compatible values."""
        return asdict(self)


@dataclass(frozen=True)
class Linear:
    """Positive where bias + Σ weight·(value − centre)/scale > 0, over `terms` and `weights`."""

    terms: tuple[Term, ...]
    weights: tuple[float, ...]
    bias: float

    @classmethod
    def from_hyperplane(cls, plane: Hyperplane, terms: list[Term]) -> "Linear":
        """Keep the `terms` whose weight in `plane` is not 0."""
        indices = np.flatnonzero(plane.weights)
        used_terms = tuple(terms[index] for index in indices)
        return cls(used_terms, tuple(plane.weights[indices].tolist()), float(plane.bias) or 0.0)

    def is_positive(self, table: Table) -> Mask:
        return Hyperplane(np.array(self.weights), self.bias).predict(
            build_feature_matrix(self.terms, table)
        )

    def format_rule(self, negative: str, positive: str) -> str:
        if not self.terms:
            return f"always: {positive if self.bias > 0 else negative}"
        lines = [f"{positive} if this sum is above 0, else {negative}:", f"{self.bias:+10.4g}"]
        for term, weight in zip(self.terms, self.weights, strict=True):
            lines.append(f"{weight:+10.4g} × {term.format_standardised()}")
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        """Return the rule as JSON-compatible values."""
        return asdict(self)
