"""The fallback pattern, which matches any rule of any grammar."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mdlcode.grammar import Program
from mdlcode.grammar.tokens import Tokens
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.general.baseline import derive_baseline
from mdlcode.search.engines.general.engine import GeneralEngine
from mdlcode.search.engines.general.productions import NormalisedGrammar, get_tokens
from mdlcode.search.problem import SearchProblem, Solution


@dataclass(frozen=True)
class GeneralPattern:
    """The programs of the rule `symbol` that begin with one of its `alternatives`."""

    symbol: str
    alternatives: Sequence[int]

    supported_options = ()
    handles_row_loss = False

    def get_baseline_solutions(self, problem: SearchProblem) -> Iterator[Solution]:
        grammar = NormalisedGrammar(problem.code.rules, self.symbol, self.alternatives)
        derivation = derive_baseline(grammar, problem)
        tokens = get_tokens(derivation)
        loss = float(problem.compute_row_losses(Program(tokens)).sum())
        yield Solution(loss, grammar.count_bits(derivation), 0, tokens)

    def count_branches(self, tokens: Tokens) -> int:
        return 0

    def is_allowed(self, tokens: Tokens) -> bool:
        return True

    def create_engine(self, problem: SearchProblem, config: EngineConfig) -> GeneralEngine:
        return GeneralEngine(self.symbol, self.alternatives, problem, config)
