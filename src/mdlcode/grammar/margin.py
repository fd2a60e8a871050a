"""The sum by which a scorecard or rule ensemble decides between two classes."""

from math import ulp
from typing import NamedTuple

from mdlcode.grammar.additive import find_score
from mdlcode.grammar.tokens import FILL, LOGISTIC, MUL, Call, Tokens, find_subtree_ends
from mdlcode.tables import Scalar
from mdlcode.vocabulary import Constant, Label, Probabilities, Token

_SUB = Call("sub", 2)
# A real sum that equals the threshold takes the first branch, so its margin must exceed 0.
_MIN_HALF_GAP = 1e-100


class Margin(NamedTuple):
    """The margin is sign · (sum − boundary), and rises with the evidence for the positive class.

    No sum lies within `half_gap` of the boundary.
    """

    sum_tokens: Tokens
    sign: int
    boundary: float
    half_gap: float

    @property
    def tokens(self) -> Tokens:
        shifted = (_SUB, *self.sum_tokens, Constant(self.boundary))
        tokens = shifted if self.boundary else self.sum_tokens
        return tokens if self.sign > 0 else (MUL, Constant(-1), *tokens)


def find_margin(tokens: Tokens, positive_label: Scalar) -> Margin | None:
    """Return None unless the program is one sum that is never missing, and two distinct outputs."""
    score = find_score(tokens, find_subtree_ends(tokens))
    if score is None or len(tokens) - score.stop != (2 if tokens[0] == LOGISTIC else 3):
        return None
    if any(term.is_linear and FILL not in term.body for term in score.terms):
        return None
    high, low = (get_probability(token, positive_label) for token in tokens[-2:])
    if high == low:
        return None
    sum_tokens, sign = tokens[score.start : score.stop], 1 if high > low else -1
    threshold = tokens[score.stop]
    if not isinstance(threshold, Constant):
        return Margin(sum_tokens, sign, 0, 0)
    is_integer = float(threshold.value).is_integer() and all(
        float(term.weight).is_integer() and not term.is_linear for term in score.terms
    )
    half_gap = 0.5 if is_integer else max(ulp(float(threshold.value)), _MIN_HALF_GAP)
    return Margin(sum_tokens, sign, float(threshold.value) - half_gap, half_gap)


def get_probability(output: Token, label: Scalar) -> float:
    """Return the probability that an output gives `label`. A plain label gives 0 or 1."""
    if isinstance(output, Probabilities):
        return dict(output.list_items()).get(label, 0.0)
    return float(isinstance(output, Label) and output.value == label)
