"""Programs as flat sequences of tokens in prefix order, so that traversals need no recursion."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from mdlcode.errors import MDLCodeError
from mdlcode.grammar.limits import MAX_DEPTH, MAX_TOKENS
from mdlcode.vocabulary import ColumnValue, Condition, Constant, Label, Probabilities, Token

T = TypeVar("T")


class Call(Token, frozen=True, tag="call"):
    """A call of a primitive. Its `arity` arguments follow it."""

    name: str
    arity: int


AnyToken = Call | Label | Probabilities | Constant | ColumnValue | Condition
Tokens = tuple[AnyToken, ...]

IF = Call("if", 3)
AND = Call("and", 2)
OR = Call("or", 2)
NOT = Call("not", 1)
ADD = Call("add", 2)
GE = Call("ge", 2)
MUL = Call("mul", 2)
MIN = Call("min", 2)
MAX = Call("max", 2)
FILL = Call("fill", 2)
LOGISTIC = Call("logistic", 3)


def fold_tokens(tokens: Sequence[Any], combine: Callable[[int, list[T]], T]) -> T:
    """Compute a value bottom-up. `combine` gets a token's index and its arguments' values."""
    stack: list[T] = []
    for index in reversed(range(len(tokens))):
        token = tokens[index]
        arity = token.arity if isinstance(token, Call) else 0
        if not 0 <= arity <= len(stack):
            raise MDLCodeError(f"The program is malformed: {token.name} lacks an argument.")
        stack.append(combine(index, [stack.pop() for _ in range(arity)]))
    if len(stack) != 1:
        raise MDLCodeError(f"The program is malformed: it has {len(stack)} expressions, not 1.")
    return stack[0]


def find_subtree_ends(tokens: Sequence[Any]) -> list[int]:
    """Return, for each token, the index just after its subtree."""
    ends = [0] * len(tokens)

    def record_end(index: int, argument_ends: list[int]) -> int:
        ends[index] = argument_ends[-1] if argument_ends else index + 1
        return ends[index]

    fold_tokens(tokens, record_end)
    return ends


def find_argument_indices(index: int, ends: Sequence[int]) -> list[int]:
    """Return the start index of each argument of the token at `index`."""
    starts, start = [], index + 1
    while start < ends[index]:
        starts.append(start)
        start = ends[start]
    return starts


def find_chain_indices(operator: Call, index: int, tokens: Tokens, ends: list[int]) -> list[int]:
    """Return the start indices of a, b and c in operator(a, operator(b, c)) at `index`."""
    starts = []
    while tokens[index] == operator:
        starts.append(index + 1)
        index = ends[index + 1]
    return [*starts, index]


def find_output_indices(tokens: Sequence[Any], ends: Sequence[int]) -> list[int]:
    """Return the start index of each subtree that the outermost `if` calls can return."""
    indices, index = [], 0
    while index < len(tokens):
        if tokens[index] == IF:
            index = ends[index + 1]  # skip the condition
        else:
            indices.append(index)
            index = ends[index]
    return indices


def check_program_size(n_tokens: int, depth: int) -> None:
    if n_tokens > MAX_TOKENS or depth > MAX_DEPTH:
        raise MDLCodeError(
            f"A program may have at most {MAX_TOKENS:,} tokens, nested {MAX_DEPTH:,} deep."
        )
