"""A grammar's code over a small made-up vocabulary, for inspecting it without a table."""

from mdlcode.grammar.code import ProgramCode
from mdlcode.grammar.grammar import Grammar
from mdlcode.grammar.program import Program
from mdlcode.tables import Scalar, format_scalar
from mdlcode.vocabulary import OutputType, Vocabulary
from mdlcode.vocabulary.columns import ColumnCode, ConditionKind, build_declared_column_code
from mdlcode.vocabulary.numeric_outputs import NumericOutputCode
from mdlcode.vocabulary.scales import NUMBERS
from mdlcode.vocabulary.values import LabelCode

_DEFAULT_COLUMNS = ("x", "y", "z")
_DEFAULT_LABELS = ("yes", "no")
_MAX_TARGET = 70


def build_example_code(grammar: Grammar) -> tuple[ProgramCode, str]:
    """Return a code with every column and label that `grammar` names, and its description."""
    items = [item for rule in grammar.rules.values() for item, _ in rule.list_items()]
    named = Program(tuple(item for item in items if not isinstance(item, str)))
    names = list(dict.fromkeys([*named.columns, *_DEFAULT_COLUMNS]))
    names = names[: max(len(named.columns), len(_DEFAULT_COLUMNS))]
    labels: list[Scalar] = list(dict.fromkeys([*named.labels, *_DEFAULT_LABELS]))
    labels = labels[: max(len(named.labels), len(_DEFAULT_LABELS))]

    thresholds = (0, 1) if "INTERVAL" in items else (0,)
    column_code = ColumnCode(
        {(ConditionKind.ABOVE, threshold): 1 for threshold in thresholds},
        {NUMBERS: dict.fromkeys(thresholds, 0)},
    )
    columns = dict.fromkeys(names, column_code)
    description = f"the columns {', '.join(names)} cut at {' and '.join(map(str, thresholds))}"
    if "SUBSET" in items:
        columns["letter"] = build_declared_column_code(["a", "b", "c"])
        description += ", a letter from a to c"

    label_code = LabelCode(dict.fromkeys(map(format_scalar, labels), 1), True, labels)
    if OutputType.LABEL in grammar.output_types:
        vocabulary = Vocabulary(columns, label_code)
        description += f", and {len(labels)} labels"
    else:
        output_code = NumericOutputCode(range(_MAX_TARGET + 1))
        vocabulary = Vocabulary(columns, label_code, output_code=output_code)
        description += f", and targets from 0 to {_MAX_TARGET}"
    return ProgramCode(grammar.rules, grammar.start, vocabulary), description
