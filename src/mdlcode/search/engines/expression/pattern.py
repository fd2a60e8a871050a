"""The fallback pattern for a rule that returns numbers."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.grammar import Program
from mdlcode.grammar.tokens import AnyToken, Tokens
from mdlcode.losses.row_loss import ResidualRowLoss
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.expression.engine import ExpressionEngine
from mdlcode.search.engines.general.baseline import choose_token, derive_shortest
from mdlcode.search.engines.general.productions import NormalisedGrammar, get_tokens
from mdlcode.search.problem import SearchProblem, Solution
from mdlcode.vocabulary import Constant
from mdlcode.vocabulary.numeric_outputs import NumericOutputCode
from mdlcode.vocabulary.reals import list_real_roundings

_BASELINE_DIGITS = 3


@dataclass(frozen=True)
class ExpressionPattern:
    """The programs of the numeric rule `symbol` that begin with one of its `alternatives`."""

    symbol: str
    alternatives: Sequence[int]

    supported_options = ()
    handles_row_loss = True

    def get_baseline_solutions(self, problem: SearchProblem) -> Iterator[Solution]:
        """Yield the shortest program that reads no column, or else the shortest program."""
        grammar, row_loss = self._normalise_grammar(problem), problem.loss_matrix.row_loss
        output_code = problem.code.vocabulary.output_code
        assert isinstance(row_loss, ResidualRowLoss)
        assert isinstance(output_code, NumericOutputCode)
        median = float(np.median(row_loss.targets))
        real = list_real_roundings(median, _BASELINE_DIGITS)[-1].value
        constants: dict[str, AnyToken] = {
            "REAL": Constant(real),
            "INT": Constant(round(median)),
            "LABEL": output_code.make_token(real),
        }
        derivation = None
        with suppress(MDLCodeError):
            derivation = derive_shortest(grammar, problem, constants.get)
        derivation = derivation or derive_shortest(
            grammar, problem, lambda name: constants.get(name) or choose_token(name, problem)
        )
        tokens = get_tokens(derivation)
        loss = float(problem.compute_row_losses(Program(tokens)).sum())
        yield Solution(loss, grammar.count_bits(derivation), 0, tokens)

    def count_branches(self, tokens: Tokens) -> int:
        return 0

    def is_allowed(self, tokens: Tokens) -> bool:
        return True

    def create_engine(self, problem: SearchProblem, config: EngineConfig) -> ExpressionEngine:
        return ExpressionEngine(self.symbol, self._normalise_grammar(problem), problem)

    def _normalise_grammar(self, problem: SearchProblem) -> NormalisedGrammar:
        return NormalisedGrammar(problem.code.rules, self.symbol, self.alternatives)
