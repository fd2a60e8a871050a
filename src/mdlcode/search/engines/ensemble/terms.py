"""What the two kinds of term share: the evidence by which they are screened, and their costs."""

from typing import NamedTuple

from mdlcode.grammar.additive import ClippedColumn
from mdlcode.grammar.tokens import AND, IF, MUL, Tokens
from mdlcode.utils.arrays import Float64Array
from mdlcode.vocabulary import Constant
from mdlcode.vocabulary.terms import SimpleCondition

# A term's gain is reduced by this for each bit of choice that found it. More overfits less, and
# misses weak effects.
NATS_PER_SEARCH_BIT = 0.3
WEIGHT_BITS = 10  # typical of a REAL with one or two digits


class Derivatives(NamedTuple):
    """Each row's negative gradient and Hessian of the surrogate loss."""

    gradients: Float64Array
    hessians: Float64Array
    total_hessian: float
    ridge: float
    nats_per_gain: float  # converts gradient² / Hessian to a gain in log-likelihood


class Literal(NamedTuple):
    """The condition of a bin of `BinnedFeatures`, or its opposite."""

    feature: int
    bin_index: int
    is_true: bool


class Conjunction(NamedTuple):
    literals: tuple[Literal, ...]
    conditions: tuple[SimpleCondition, ...]
    search_bits: int
    required_sign: int  # of its weight, under `monotonic`; 0 allows either

    @property
    def size(self) -> int:
        return len(self.literals)

    @property
    def bits(self) -> int:
        return self.search_bits + self.size + WEIGHT_BITS + 2

    def build_tokens(self, weight: float) -> Tokens:
        *leading, last = self.conditions
        chain = (token for condition in leading for token in (AND, condition))
        return (IF, *chain, last, Constant(weight), Constant(0))


class LinearTerm(NamedTuple):
    """Its column of the design matrix is ``(clipped - origin) / scale``."""

    clipped: ClippedColumn
    origin: float
    scale: float
    search_bits: int
    required_sign: int

    @property
    def size(self) -> int:
        return 1

    @property
    def bits(self) -> int:
        return 4 * WEIGHT_BITS + 6

    def build_tokens(self, weight: float) -> Tokens:
        return (MUL, Constant(weight), *self.clipped.build_tokens())


AnyTerm = Conjunction | LinearTerm
