"""Structural risk minimisation over a countable union of classes, and three built-in towers."""

from mdlcode.srm.features import feature_tower
from mdlcode.srm.margin import margin_tower
from mdlcode.srm.models import Linear, Polynomial
from mdlcode.srm.polynomial import polynomial_tower
from mdlcode.srm.result import Result
from mdlcode.srm.rule import ClassResult
from mdlcode.srm.union import HypothesisClass, minimise, singletons
from mdlcode.srm.weights import CodeLengths

__all__ = [
    "ClassResult",
    "CodeLengths",
    "HypothesisClass",
    "Linear",
    "Polynomial",
    "Result",
    "feature_tower",
    "margin_tower",
    "minimise",
    "polynomial_tower",
    "singletons",
]
