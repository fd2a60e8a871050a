"""Matching a grammar with the productions of ``scorecard.grammar`` to the scorecard engine."""

from collections.abc import Iterable
from dataclasses import dataclass

from mdlcode.grammar.rules import Template
from mdlcode.grammar.tokens import ADD, GE, IF, AnyToken, Tokens, find_subtree_ends
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.scorecard.engine import ScorecardEngine
from mdlcode.search.engines.scorecard.terms import ZERO, ScorecardCodeLengths
from mdlcode.search.patterns import Rules, expand_alternatives, match_condition_forms
from mdlcode.search.problem import SearchProblem, Solution, list_constant_solutions
from mdlcode.vocabulary import Constant

_MAX_POINTS = 100  # the engine stores one bitset per score, so its memory and time grow with this


@dataclass(frozen=True)
class ScorecardPattern:
    """``LABEL | if(ge(score, INT), LABEL, LABEL)``, where score sums ``if(condition, n, 0)``."""

    code: ScorecardCodeLengths

    supported_options = ("max_conditions", "per_branch")
    handles_row_loss = False

    @classmethod
    def match_grammar(cls, symbol: str, rules: Rules) -> "ScorecardPattern | None":
        match _sort_alternatives(symbol, rules):
            case [(("LABEL",), constant_bits), ((_, _, str(score), *_) as root, root_bits)] if (
                root == (IF, GE, score, "INT", "LABEL", "LABEL") and score in rules
            ):
                pass
            case _:
                return None
        match _sort_alternatives(score, rules):
            case [((_, *condition, points, _) as term, last_bits), (addition, inner_bits)] if (
                term == (IF, *condition, points, ZERO) and addition == (ADD, *term, score)
            ):
                pass
            case _:
                return None
        forms = match_condition_forms(tuple(condition), rules)
        bits_by_points = _match_points(points, rules)
        # Pruning constant conditions assumes that a constant is no longer than a 1-term scorecard.
        if not forms or not bits_by_points or constant_bits > root_bits + last_bits + 1:
            return None
        return cls(
            ScorecardCodeLengths(
                constant_bits, root_bits, last_bits, inner_bits, tuple(forms), bits_by_points
            )
        )

    def get_baseline_solutions(self, problem: SearchProblem) -> Iterable[Solution]:
        return list_constant_solutions(problem, problem.output_bits + self.code.constant_bits)

    def count_branches(self, tokens: Tokens) -> int:
        return max(tokens.count(IF) - 1, 0)

    def is_allowed(self, tokens: Tokens) -> bool:
        """Test that no condition occurs in two terms."""
        ends = find_subtree_ends(tokens)
        starts = (index + 1 for index, token in enumerate(tokens) if index and token == IF)
        conditions = [tokens[start : ends[start]] for start in starts]
        return len(set(conditions)) == len(conditions)

    def create_engine(self, problem: SearchProblem, config: EngineConfig) -> ScorecardEngine:
        return ScorecardEngine(self.code, problem, config)


def _sort_alternatives(symbol: str, rules: Rules) -> list[tuple[Template, int]]:
    return sorted(expand_alternatives(symbol, rules), key=lambda pair: len(pair[0]))


def _match_points(item: AnyToken | str, rules: Rules) -> dict[int, int] | None:
    """Return the bits of each number of points, if `item` derives only small positive integers."""
    bits_by_points: dict[int, int] = {}
    for template, bits in rules[str(item)].list_alternatives() if item in rules else [((item,), 0)]:
        match template:
            case (Constant(int(points)),) if 0 < points <= _MAX_POINTS:
                bits_by_points[points] = min(bits, bits_by_points.get(points, bits))
            case _:
                return None
    return dict(sorted(bits_by_points.items()))
