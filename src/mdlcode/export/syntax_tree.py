"""A program's tokens as a flat syntax tree that Python and SQL parsers accept at any depth.

Two rewrites remove most nesting. Runs of one associative operator become a single chain. Nested
`if`s become a single multiway branch that follows the larger subtree, so that only subtrees of at
most half the size are nested and the depth is logarithmic.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from mdlcode.grammar.tokens import (
    ADD,
    AND,
    IF,
    OR,
    Call,
    Tokens,
    find_argument_indices,
    find_subtree_ends,
    fold_tokens,
)
from mdlcode.vocabulary import Constant, Token

T = TypeVar("T")

# Limits on one expression. Larger values give fewer intermediate definitions, but SQLite's parser
# stack has 100 entries, and SQLite and DuckDB refuse an expression tree higher than 1,000.
MAX_NESTING = 8
MAX_OPERANDS = 64

# Sums of integers below this are exact in any order, and 2,000 of them fit a 32-bit integer.
MAX_SMALL_INTEGER = 2**20


@dataclass(frozen=True)
class Terminal:
    token: Token
    operands: Sequence[int] = ()


@dataclass(frozen=True)
class Application:
    """A call of the primitive `name`. Operands are token indices, here and in the other nodes."""

    name: str
    operands: Sequence[int]


@dataclass(frozen=True)
class Chain:
    """Operands joined by `and`, `or` or `add`, evaluated from left to right."""

    name: str
    operands: Sequence[int]


class Branch(NamedTuple):
    """Selects the value if the condition holds or, with `is_negated`, if it does not."""

    condition_index: int
    is_negated: bool
    value_index: int


@dataclass(frozen=True)
class Conditional:
    """The value of the first branch that is selected, or else the default."""

    branches: Sequence[Branch]
    default_index: int

    @property
    def operands(self) -> list[int]:
        pairs = ((branch.condition_index, branch.value_index) for branch in self.branches)
        return [*(index for pair in pairs for index in pair), self.default_index]


Node = Terminal | Application | Chain | Conditional


class SyntaxTree:
    """Gives the node at each token index. The root has index 0."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._subtree_ends = find_subtree_ends(tokens)
        self._is_small_integer = _mark_small_integers(tokens)

    def is_small_integer(self, index: int) -> bool:
        """Return whether the subtree is built from small integer constants, `if` and `add`."""
        return self._is_small_integer[index]

    def get_node(self, index: int, max_branches: int | None = None) -> Node:
        token = self._tokens[index]
        if not isinstance(token, Call):
            return Terminal(token)
        if token == IF:
            return self._flatten_conditional(index, max_branches)
        if token in (AND, OR) or (token == ADD and self._is_small_integer[index]):
            return Chain(token.name, self._flatten_associative(index))
        if token == ADD:
            return Chain(token.name, self._flatten_float_sum(index))
        return Application(token.name, self._get_arguments(index))

    def fold_nodes(
        self,
        root_index: int,
        visit: Callable[[int, Node, dict[int, T]], T],
        max_branches: int | None = None,
    ) -> T:
        """Compute a result from the leaves up, without recursion.

        `visit` gets a token index, its node and the results of the node's operands by index.
        """
        nodes: dict[int, Node] = {}
        stack = [root_index]
        while stack:
            index = stack.pop()
            nodes[index] = self.get_node(index, max_branches)
            stack += nodes[index].operands
        results: dict[int, T] = {}
        for index, node in reversed(nodes.items()):
            operands = {operand: results.pop(operand) for operand in node.operands}
            results[index] = visit(index, node, operands)
        return results[root_index]

    def _get_arguments(self, index: int) -> list[int]:
        return find_argument_indices(index, self._subtree_ends)

    def _count_tokens(self, index: int) -> int:
        return self._subtree_ends[index] - index

    def _flatten_conditional(self, index: int, max_branches: int | None) -> Conditional:
        branches: list[Branch] = []
        while self._tokens[index] == IF and len(branches) != max_branches:
            condition_index, true_index, false_index = self._get_arguments(index)
            is_negated = self._tokens[true_index] == IF and (
                self._count_tokens(true_index) > self._count_tokens(false_index)
            )
            value_index, index = (
                (false_index, true_index) if is_negated else (true_index, false_index)
            )
            branches.append(Branch(condition_index, is_negated, value_index))
        return Conditional(branches, index)

    def _flatten_associative(self, root_index: int) -> list[int]:
        operands, stack = [], [root_index]
        while stack:
            index = stack.pop()
            if self._tokens[index] == self._tokens[root_index]:
                stack += reversed(self._get_arguments(index))
            else:
                operands.append(index)
        return operands

    def _flatten_float_sum(self, index: int) -> list[int]:
        """Rewrite a + (b + c) as b + c + a: float addition is commutative but not associative."""
        addends = []
        while self._tokens[index] == ADD:
            left_index, right_index = self._get_arguments(index)
            is_right_nested = self._tokens[right_index] == ADD
            addends.append(left_index if is_right_nested else right_index)
            index = right_index if is_right_nested else left_index
        return [index, *reversed(addends)]


def is_small_integer(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < MAX_SMALL_INTEGER and value % 1 == 0


def join_in_groups(operands: Sequence[T], join: Callable[[Sequence[T]], T]) -> T:
    """Apply `join` from left to right, to at most `MAX_OPERANDS` operands at a time."""
    result = operands[0]
    for start in range(1, len(operands), MAX_OPERANDS - 1):
        result = join([result, *operands[start : start + MAX_OPERANDS - 1]])
    return result


def _mark_small_integers(tokens: Tokens) -> list[bool]:
    flags = [False] * len(tokens)

    def mark_token(index: int, arguments: list[bool]) -> bool:
        token = tokens[index]
        if isinstance(token, Constant):
            flags[index] = is_small_integer(token.value)
        elif token in (IF, ADD):
            flags[index] = all(arguments[-2:])
        return flags[index]

    fold_tokens(tokens, mark_token)
    return flags
