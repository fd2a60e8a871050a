"""Matches ``tree: LABEL | if(CONDITION, tree, tree)``, and chooses among the engines."""

from collections.abc import Iterable
from dataclasses import dataclass

from mdlcode.grammar.tokens import IF, Tokens
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.tree.binned.engine import BinnedTreeEngine
from mdlcode.search.engines.tree.binned.leaves import create_leaf_model
from mdlcode.search.engines.tree.bitset.engine import BitsetTreeEngine
from mdlcode.search.engines.tree.histogram.engine import HistogramTreeEngine
from mdlcode.search.engines.tree.sorted.engine import create_sorted_engine
from mdlcode.search.engines.tree.stages import TreeBits
from mdlcode.search.patterns import ConditionForm, Rules, expand_alternatives, match_condition_forms
from mdlcode.search.problem import Engine, SearchProblem, Solution, list_constant_solutions


@dataclass(frozen=True)
class TreePattern:
    leaf_bits: int
    split_bits: int
    condition_forms: list[ConditionForm]

    supported_options = ("max_depth", "per_branch")
    handles_row_loss = False

    @classmethod
    def match_grammar(cls, symbol: str, rules: Rules) -> "TreePattern | None":
        alternatives = expand_alternatives(symbol, rules)
        match sorted(alternatives, key=lambda alternative: len(alternative[0])):
            case [(("LABEL",), leaf_bits), ((head, *condition, left, right), split_bits)] if (
                head == IF
                and left == right == symbol
                and (forms := match_condition_forms(tuple(condition), rules))
            ):
                return cls(leaf_bits, split_bits, forms)
        return None

    def get_baseline_solutions(self, problem: SearchProblem) -> Iterable[Solution]:
        return list_constant_solutions(problem, problem.output_bits + self.leaf_bits)

    def count_branches(self, tokens: Tokens) -> int:
        return tokens.count(IF)

    def is_allowed(self, tokens: Tokens) -> bool:
        return True

    def create_engine(self, problem: SearchProblem, config: EngineConfig) -> Engine:
        """Return an exact engine for labels, which ignores the constraints."""
        if (bits := self._plain_bits) and (engine := create_sorted_engine(problem, bits, config)):
            return engine
        bits = TreeBits(self.leaf_bits, self.split_bits)
        return BitsetTreeEngine(problem, bits, self.condition_forms, config)

    def create_histogram_engine(self, problem: SearchProblem) -> Engine | None:
        return HistogramTreeEngine(problem, bits) if (bits := self._plain_bits) else None

    def create_binned_engine(self, problem: SearchProblem, config: EngineConfig) -> Engine | None:
        if (bits := self._plain_bits) and (model := create_leaf_model(problem)):
            return BinnedTreeEngine(problem, bits, model, config)
        return None

    @property
    def _plain_bits(self) -> TreeBits | None:
        """The grammar's bits, if every split is one CONDITION."""
        match self.condition_forms:
            case [ConditionForm("CONDITION", False, form_bits)]:
                return TreeBits(self.leaf_bits, self.split_bits + form_bits)
        return None
