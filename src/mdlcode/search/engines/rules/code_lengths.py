"""The code lengths of the parts of a rule list or rule set, and the conversion to tokens."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from mdlcode.grammar.tokens import AND, IF, OR, AnyToken, Call, Tokens
from mdlcode.search.patterns import ConditionForm

UNLIMITED_COUNT = 1 << 20


class RepetitionCodeLengths(NamedTuple):
    """Joining n <= `max_items` items costs ``first_bits + (n - 1) * next_bits`` bits."""

    first_bits: int = 0
    next_bits: int = 0
    max_items: int = 1
    is_left_associative: bool = False

    def join_items(self, operator: Call, items: Sequence[Tokens]) -> Tokens:
        if self.is_left_associative:
            return (*[operator] * (len(items) - 1), *chain(*items))
        return (*chain(*((operator, *item) for item in items[:-1])), *items[-1])


class RuleCodeLengths(NamedTuple):
    """A program's length is `overhead_bits` plus the bits of its rules, literals and labels."""

    is_ordered: bool  # true for a list, false for a set
    leaf_bits: int
    if_bits: int
    disjunction: RepetitionCodeLengths
    conjunction: RepetitionCodeLengths
    condition_forms: tuple[ConditionForm, ...]

    @property
    def max_rules(self) -> int:
        return UNLIMITED_COUNT if self.is_ordered else self.disjunction.max_items

    @property
    def overhead_bits(self) -> int:
        """The bits that a program with at least one rule pays once."""
        if self.is_ordered:
            return self.leaf_bits
        return self.if_bits + self.disjunction.first_bits - self.disjunction.next_bits

    @property
    def rule_bits(self) -> int:
        prefix_bits = self.if_bits if self.is_ordered else self.disjunction.next_bits
        return prefix_bits + self.conjunction.first_bits - self.conjunction.next_bits

    @property
    def literal_bits(self) -> int:
        return self.conjunction.next_bits

    def build_tokens(self, rules: Sequence[Sequence[Tokens]], labels: Sequence[AnyToken]) -> Tokens:
        """Return the program where rule i predicts ``labels[i]``, with default ``labels[-1]``."""
        conditions = [self.conjunction.join_items(AND, literals) for literals in rules]
        if conditions and not self.is_ordered:
            conditions = [self.disjunction.join_items(OR, conditions)]
        branches = (
            (IF, *condition, label) for condition, label in zip(conditions, labels, strict=False)
        )
        return (*chain(*branches), labels[-1])
