"""A program as a decision diagram, which the Graphviz export and the HTML report both draw."""

from typing import NamedTuple

from mdlcode.grammar.additive import find_score
from mdlcode.grammar.formatter import format_inline, format_terms
from mdlcode.grammar.tokens import (
    IF,
    LOGISTIC,
    OR,
    Tokens,
    find_argument_indices,
    find_chain_indices,
    find_subtree_ends,
)
from mdlcode.model.certificate_text import format_outcome_counts
from mdlcode.model.record import ModelRecord
from mdlcode.tables import Scalar
from mdlcode.vocabulary import Label, Probabilities
from mdlcode.vocabulary.terms import format_value


class ConditionLine(NamedTuple):
    text: str
    outcome_text: str = ""  # its rows and errors, if the line is one rule of a rule set

    def format_with_outcome(self) -> str:
        return f"{self.text}  ({self.outcome_text})" if self.outcome_text else self.text


class DecisionNode(NamedTuple):
    """An `if` or a `logistic`, with the token indices of its branches."""

    lines: list[ConditionLine]
    true_index: int
    false_index: int
    edge_texts: tuple[str, str]


class LeafNode(NamedTuple):
    """An output. `label` is the predicted label, or None for a numeric output."""

    label: Scalar | None
    text: str
    outcome_text: str


def build_diagram(record: ModelRecord) -> dict[int, DecisionNode | LeafNode]:
    """Return the nodes in preorder, keyed by token index. The root has index 0."""
    tokens = record.program.tokens
    subtree_ends = find_subtree_ends(tokens)
    outcome_texts = format_outcome_counts(record)
    nodes: dict[int, DecisionNode | LeafNode] = {}
    stack = [0]
    while stack:
        index = stack.pop()
        token = tokens[index]
        lines = _list_score_lines(tokens, subtree_ends, index)
        if token != IF and not (token == LOGISTIC and lines):
            label = token.value if isinstance(token, Label | Probabilities) else None
            text = "\n".join(line.text for line in lines[:-1]) or format_inline(
                tokens[index : subtree_ends[index]]
            )
            if isinstance(token, Probabilities) and LOGISTIC in tokens and len(token.labels) == 1:
                text = format_value(token.value)  # the edge gives its probability
            nodes[index] = LeafNode(label, text, outcome_texts.get(index, ""))
            continue
        condition_index, true_index, false_index = find_argument_indices(index, subtree_ends)
        lines = lines or _list_disjunct_lines(condition_index, tokens, subtree_ends, outcome_texts)
        edge_texts = ("yes", "no") if token == IF else ("p", "1 − p")
        nodes[index] = DecisionNode(lines, true_index, false_index, edge_texts)
        stack += [false_index, true_index]
    return nodes


def _list_score_lines(tokens: Tokens, subtree_ends: list[int], index: int) -> list[ConditionLine]:
    """Return the terms of the sum that the token at `index` uses, if there is one."""
    if (score := find_score(tokens, subtree_ends, index)) is None:
        return []
    use = f"score >= {tokens[score.stop]}" if tokens[index] == IF else "p = logistic(score)"
    return [ConditionLine(text) for text in [*(line.text for line in format_terms(score)), use]]


def _list_disjunct_lines(
    condition_index: int, tokens: Tokens, subtree_ends: list[int], outcome_texts: dict[int, str]
) -> list[ConditionLine]:
    lines: list[ConditionLine] = []
    for index in find_chain_indices(OR, condition_index, tokens, subtree_ends):
        text = format_inline(tokens[index : subtree_ends[index]])
        lines.append(ConditionLine(f"or {text}" if lines else text, outcome_texts.get(index, "")))
    return lines
