"""Matches the ensemble grammars, whatever their rule names and codeword lengths."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from mdlcode.errors import MDLCodeError
from mdlcode.grammar import as_grammar
from mdlcode.grammar.tokens import Tokens
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.ensemble.engine import EnsembleEngine
from mdlcode.search.engines.ensemble.programs import count_terms
from mdlcode.search.engines.outputs import list_constant_programs
from mdlcode.search.patterns import Rules, describe_structure
from mdlcode.search.problem import Engine, SearchProblem, Solution
from mdlcode.vocabulary import OutputType

_SCORECARD_NAME = "scorecard_brier"
_OUTPUT_TYPE_BY_NAME = {
    "rule_ensemble": OutputType.LABEL,
    "rule_ensemble_brier": OutputType.PROBABILITIES,
    "rule_ensemble_regression": OutputType.NUMBER,
    _SCORECARD_NAME: OutputType.PROBABILITIES,
}


@dataclass(frozen=True)
class EnsemblePattern:
    symbol: str
    grammar_name: str  # of the built-in grammar with the same structure

    supported_options = ("max_conditions", "per_branch")
    handles_row_loss = True

    @classmethod
    def match_grammar(cls, symbol: str, rules: Rules) -> "EnsemblePattern | None":
        name = _get_name_by_structure().get(describe_structure(symbol, rules))
        return None if name is None else cls(symbol, name)

    def get_baseline_solutions(self, problem: SearchProblem) -> Iterable[Solution]:
        output_type = problem.code.vocabulary.output_type
        if output_type is not _OUTPUT_TYPE_BY_NAME[self.grammar_name]:
            variant = as_grammar("rule_ensemble").for_output(output_type)
            raise MDLCodeError(
                f"The rule {self.symbol!r} has the form of the grammar {self.grammar_name}, which "
                f"does not suit this loss. Use the form of {variant.name}."
            )
        return list_constant_programs(problem, self.symbol)

    def count_branches(self, tokens: Tokens) -> int:
        return count_terms(tokens)

    def is_allowed(self, tokens: Tokens) -> bool:
        return True

    def create_engine(self, problem: SearchProblem, config: EngineConfig) -> Engine:
        return EnsembleEngine(problem, self.symbol, self.grammar_name == _SCORECARD_NAME)


@cache
def _get_name_by_structure() -> dict[object, str]:
    grammars = map(as_grammar, _OUTPUT_TYPE_BY_NAME)
    return {describe_structure(grammar.start, grammar.rules): grammar.name for grammar in grammars}
