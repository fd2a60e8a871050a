"""The values that an export computes for each row.

Each output is itself a program with a label or a number as its result.
"""

from collections.abc import Sequence
from typing import NamedTuple

from mdlcode.grammar import Program
from mdlcode.grammar.margin import get_probability
from mdlcode.grammar.primitives import ValueType, get_primitive
from mdlcode.grammar.tokens import ADD, GE, IF, LOGISTIC, AnyToken, Call, Tokens, find_subtree_ends
from mdlcode.model.explanation import derive_path_tokens, list_contributions
from mdlcode.model.output_columns import name_probability_column
from mdlcode.model.record import ModelRecord
from mdlcode.model.scoring import Scorer, extract_probability
from mdlcode.tables import Scalar
from mdlcode.vocabulary import ColumnValue, Constant, Label, OutputType, Probabilities


class Output(NamedTuple):
    name: str
    tokens: Tokens
    description: str = ""


def list_output_columns(record: ModelRecord, proba: bool, explain: bool) -> list[Output]:
    """Return the prediction, then any interval's ends, probabilities, score and reasons."""
    tokens = record.program.tokens
    outputs = [Output("prediction", extract_prediction(tokens))]
    if (radius := record.interval_radius) is not None:
        outputs.append(Output("lower", (ADD, *tokens, Constant(-radius))))
        outputs.append(Output("upper", (ADD, *tokens, Constant(radius))))
    if proba or record.program.output_type is OutputType.PROBABILITIES:
        scorer = Scorer.from_record(record)
        outputs += [
            Output(
                name_probability_column(label),
                extract_probability(scorer.probability_tokens, label),
            )
            for label in scorer.classes
        ]
        if proba and scorer.score_tokens is not None:
            outputs.append(Output("score", scorer.score_tokens))
    return outputs + (_list_reasons(record) if explain else [])


def extract_prediction(tokens: Tokens) -> Tokens:
    """Return the program that gives the most probable label."""
    if tokens.count(LOGISTIC) > 1 and isinstance(tokens[-1], Probabilities):
        return _compare_probabilities(tokens)
    ends = find_subtree_ends(tokens)
    choices = {
        index
        for index, token in enumerate(tokens)
        if token == LOGISTIC and not _is_number(tokens, ends, index)
    }
    score_ends = {ends[index + 1] for index in choices}
    result: list[AnyToken] = []
    for index, token in enumerate(tokens):
        result += [Constant(0)] * (index in score_ends)
        if index in choices:
            result += (IF, GE)
        else:
            result.append(Label(token.value) if isinstance(token, Probabilities) else token)
    return tuple(result)


def _is_number(tokens: Tokens, ends: list[int], index: int) -> bool:
    while tokens[index] in (IF, LOGISTIC):
        index = ends[index + 1]
    if isinstance(token := tokens[index], Call):
        return get_primitive(token.name).gives is ValueType.NUMBER
    return isinstance(token, Constant | ColumnValue)


def _compare_probabilities(tokens: Tokens) -> Tokens:
    """Select the first label whose probability no later label's exceeds."""
    labels = Program(tokens).labels
    probabilities = [extract_probability(tokens, label) for label in labels]
    result: list[AnyToken] = []
    for rank, label in enumerate(labels[:-1]):
        result += (IF, GE, *probabilities[rank])
        for probability in probabilities[rank + 1 : -1]:
            result += (Call("max", 2), *probability)
        result += (*probabilities[-1], Label(label))
    return (*result, Label(labels[-1]))


def fill_vectors(tokens: Tokens, labels: Sequence[Scalar]) -> Tokens:
    """Give every probability vector an entry for every label."""
    return tuple(
        Probabilities(tuple(labels), tuple(get_probability(token, label) for label in labels))
        if isinstance(token, Probabilities)
        else token
        for token in tokens
    )


def _list_reasons(record: ModelRecord) -> list[Output]:
    contributions = list_contributions(record.program.tokens)
    return [
        Output(f"term_{number}", tokens, text)
        for number, (text, tokens) in enumerate(contributions, 1)
    ] or [Output("explanation", derive_path_tokens(record))]
