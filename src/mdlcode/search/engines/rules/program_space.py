"""Programs encoded as integers: their lengths, their costs for the kernels, and their tokens."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.rules.code_lengths import UNLIMITED_COUNT, RuleCodeLengths
from mdlcode.search.engines.rules.literals import get_literal_table
from mdlcode.search.engines.rules.monotonicity import compute_output_scores
from mdlcode.search.engines.rules.records import ProgramCosts
from mdlcode.search.objective import PenaltyWeights
from mdlcode.search.problem import SearchProblem, Solution
from mdlcode.utils.arrays import Float64Array


class EncodedRule(NamedTuple):
    """The hashable form of a `RuleRecord`. Rules sort by output, then by length."""

    output: int
    n_literals: int = 0
    literals: tuple[int, ...] = ()


def encode_rule(output: int, literals: Sequence[int]) -> EncodedRule:
    return EncodedRule(output, len(literals), tuple(literals))


EncodedRules = tuple[EncodedRule, ...]  # the last is the default


class EncodedProgram(NamedTuple):
    loss: float
    bits: int
    rules: EncodedRules

    @property
    def size(self) -> int:
        return sum(rule.n_literals for rule in self.rules)

    def compute_cost(self, weights: PenaltyWeights) -> float:
        return self.loss + weights.per_bit * self.bits + weights.per_branch * (len(self.rules) - 1)


class OutputAssignment(NamedTuple):
    """The two outputs of a set. A list may use any, and `default` is only its starting point."""

    default: int
    rule_output: int | None = None

    @property
    def outputs(self) -> list[int]:
        return [output for output in self if output is not None]


class ProgramSpace:
    """The rule lists, or rule sets, over the candidate literals of one problem."""

    def __init__(self, code: RuleCodeLengths, problem: SearchProblem, config: EngineConfig) -> None:
        self.code, self.problem = code, problem
        self.literals = get_literal_table(problem, code.condition_forms, config)
        max_conditions = problem.max_conditions or UNLIMITED_COUNT
        self.max_literals = min(code.conjunction.max_items, max_conditions)
        max_size = problem.constraints.max_size
        self.max_size = UNLIMITED_COUNT if max_size is None else min(max_size, UNLIMITED_COUNT)
        self._output_scores = compute_output_scores(problem)
        self.literal_bits = self.literals.lengths + code.literal_bits
        # Indexed by [output, group], where the groups are those of `self.literals`.
        self.losses = np.ascontiguousarray(problem.losses[self.literals.loss_groups].T, np.float64)
        self.n_outputs = len(self.losses)
        self.constants = [
            EncodedProgram(self.sum_losses(losses), code.leaf_bits + bits, (EncodedRule(output),))
            for output, (losses, bits) in enumerate(
                zip(self.losses, problem.output_bits.tolist(), strict=True)
            )
        ]
        self.ranked_outputs = sorted(range(self.n_outputs), key=self.constants.__getitem__)

    def sum_losses(self, group_losses: Float64Array) -> float:
        """Return the total loss, given the loss of one row of each group."""
        # Not a dot product: BLAS rounds differently on each processor, which would reorder ties.
        return float((group_losses * self.literals.group_counts).sum())

    def compute_min_loss(self, assignment: OutputAssignment) -> float:
        """Return a lower bound on the loss of a set with the outputs of `assignment`."""
        return self.sum_losses(self.losses[assignment.outputs].min(axis=0))

    def compute_min_bits(self, n_rules: int, n_literals: int) -> int:
        code = self.code
        literal_bits = self.literal_bits.min() if len(self.literal_bits) else 0
        label_bits = self.problem.output_bits.min() * (n_rules + 1 if code.is_ordered else 2)
        rule_bits = code.rule_bits * n_rules + literal_bits * n_literals
        return int(code.overhead_bits + rule_bits + label_bits)

    def compute_costs(self, weights: PenaltyWeights, assignment: OutputAssignment) -> ProgramCosts:
        code, label_costs = self.code, float(weights.per_bit) * self.problem.output_bits
        literals = np.full(len(self.literal_bits), inf)
        np.multiply(weights.per_bit, self.literal_bits, literals, where=self.literal_bits < inf)
        rule_cost = weights.per_bit * code.rule_bits + weights.per_branch
        rules = rule_cost + label_costs
        defaults = weights.per_bit * code.overhead_bits + label_costs
        if assignment.rule_output is not None:  # a set writes its rules' label once
            outputs = np.arange(self.n_outputs)
            rules = np.where(outputs == assignment.rule_output, rule_cost, inf)
            defaults += label_costs[assignment.rule_output]
            defaults[outputs != assignment.default] = inf
        constraints = self.problem.constraints
        return ProgramCosts(
            literals,
            rules,
            defaults,
            min_literal_cost=float(literals.min(initial=inf)),
            max_literals=self.max_literals,
            max_rules=code.max_rules,
            is_ordered=code.is_ordered,
            max_size=self.max_size,
            min_rows=min(constraints.min_samples_leaf or 0, self.problem.n_rows),
            is_monotonic=bool(constraints.monotonic),
            literal_directions=self.literals.directions,
            output_scores=self._output_scores,
        )

    def encode_program(self, loss: float, rules: EncodedRules) -> EncodedProgram:
        code, outputs = self.code, [rule.output for rule in rules]
        if len(rules) == 1:
            return self.constants[outputs[0]]
        bits = code.overhead_bits + code.rule_bits * (len(rules) - 1)
        bits += self.problem.output_bits[outputs if code.is_ordered else outputs[-2:]].sum()
        bits += self.literal_bits[[literal for rule in rules for literal in rule.literals]].sum()
        return EncodedProgram(loss, int(bits), rules)

    def build_solution(self, program: EncodedProgram) -> Solution:
        """Write each rule's literals in candidate order, which keeps those of a column adjacent."""
        tokens, candidate_indices = self.literals.tokens, self.literals.candidate_indices
        rules = [
            [tokens[index] for index in sorted(candidate_indices[list(rule.literals)])]
            for rule in program.rules[:-1]
        ]
        labels = [self.problem.output_tokens[rule.output] for rule in program.rules]
        program_tokens = self.code.build_tokens(rules, labels)
        return Solution(program.loss, program.bits, len(rules), program_tokens)
