"""Prefix codes, and a workbench that checks, constructs, measures and draws codes.

The prefix codes are imported eagerly. A workbench module is imported on first attribute access.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mdlcode.coding.finite import FiniteCode, canonical_code
from mdlcode.coding.huffman import huffman_code
from mdlcode.coding.integers import (
    EliasDelta,
    EliasGamma,
    EliasOmega,
    Fibonacci,
    Golomb,
    IntegerCode,
    Rice,
    TruncatedBinary,
    Unary,
)
from mdlcode.coding.kraft import KraftError, kraft_sum
from mdlcode.coding.prefix import PrefixCode, StreamError

if TYPE_CHECKING:
    from mdlcode.coding.workbench.codebook import Codebook
    from mdlcode.coding.workbench.decodability import Verdict, check
    from mdlcode.coding.workbench.distribution import Distribution
    from mdlcode.coding.workbench.exercises.problem_set import Sheet
    from mdlcode.coding.workbench.markov import MarkovSource
    from mdlcode.coding.workbench.measures import (
        block_coding,
        compare,
        entropy,
        measure,
        mismatch,
        shannon_lengths,
        tabulate,
    )
    from mdlcode.coding.workbench.methods import construct, from_lengths
    from mdlcode.coding.workbench.report import Report
    from mdlcode.coding.workbench.streams.arithmetic import AdaptiveArithmeticCode, ArithmeticCode
    from mdlcode.coding.workbench.streams.base import StreamCode
    from mdlcode.coding.workbench.streams.lempel_ziv import LZ77, LZ78, LZW
    from mdlcode.coding.workbench.streams.tunstall import TunstallCode
    from mdlcode.coding.workbench.universal import (
        compute_nml_regret,
        compute_universal_lengths,
        select_markov_order,
    )

__all__ = [
    "LZ77",
    "LZ78",
    "LZW",
    "AdaptiveArithmeticCode",
    "ArithmeticCode",
    "Codebook",
    "Distribution",
    "EliasDelta",
    "EliasGamma",
    "EliasOmega",
    "Fibonacci",
    "FiniteCode",
    "Golomb",
    "IntegerCode",
    "KraftError",
    "MarkovSource",
    "PrefixCode",
    "Report",
    "Rice",
    "Sheet",
    "StreamCode",
    "StreamError",
    "TruncatedBinary",
    "TunstallCode",
    "Unary",
    "Verdict",
    "block_coding",
    "canonical_code",
    "check",
    "compare",
    "compute_nml_regret",
    "compute_universal_lengths",
    "construct",
    "entropy",
    "from_lengths",
    "huffman_code",
    "kraft_sum",
    "measure",
    "mismatch",
    "select_markov_order",
    "shannon_lengths",
    "tabulate",
]

_NAMES_BY_WORKBENCH_MODULE = {
    "codebook": ["Codebook"],
    "decodability": ["Verdict", "check"],
    "distribution": ["Distribution"],
    "exercises.problem_set": ["Sheet"],
    "measures": [
        "block_coding",
        "compare",
        "entropy",
        "measure",
        "mismatch",
        "shannon_lengths",
        "tabulate",
    ],
    "methods": ["construct", "from_lengths"],
    "report": ["Report"],
    "markov": ["MarkovSource"],
    "streams.arithmetic": ["AdaptiveArithmeticCode", "ArithmeticCode"],
    "streams.base": ["StreamCode"],
    "streams.lempel_ziv": ["LZ77", "LZ78", "LZW"],
    "streams.tunstall": ["TunstallCode"],
    "universal": ["compute_nml_regret", "compute_universal_lengths", "select_markov_order"],
}


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_WORKBENCH_MODULE.items():
        if name in names:
            return getattr(import_module(f"{__name__}.workbench.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
