"""Type checking of programs."""

from math import isfinite

from mdlcode.errors import MDLCodeError
from mdlcode.grammar.literals import check_integer_size
from mdlcode.grammar.primitives import ValueType, get_argument_types, get_primitive
from mdlcode.grammar.tokens import AnyToken, Call, Tokens, find_subtree_ends
from mdlcode.vocabulary import Condition, Constant, Label, OutputType, Probabilities
from mdlcode.vocabulary.probabilities import find_grid_numerators


def check_program(tokens: Tokens, output_type: OutputType = OutputType.LABEL) -> None:
    """Raise unless `tokens` are one well-typed expression that returns `output_type`."""
    find_subtree_ends(tokens)
    expected_types = [get_value_type(output_type)]
    for token in tokens:
        expected = expected_types.pop()
        if isinstance(token, Call):
            actual = get_primitive(token.name).gives or expected
            expected_types += reversed(check_arity(token.name, token.arity, expected))
        else:
            _check_leaf(token, expected, output_type)
            actual = get_leaf_type(token)
        if actual is not expected:
            name = token.name if isinstance(token, Call) else token
            raise MDLCodeError(
                f"The program has a {actual.value} ({name}) where it needs a {expected.value}."
            )


def check_arity(name: str, n_arguments: int, result_type: ValueType) -> list[ValueType]:
    """Return the argument types of a primitive, or raise if there are not `n_arguments`."""
    argument_types = get_argument_types(name, result_type)
    if len(argument_types) != n_arguments:
        raise MDLCodeError(f"{name} takes {len(argument_types)} argument(s), not {n_arguments}.")
    return argument_types


def get_value_type(output_type: OutputType) -> ValueType:
    """Return the static type of a program that returns `output_type`."""
    return ValueType.NUMBER if output_type == OutputType.NUMBER else ValueType.LABEL


def get_leaf_type(token: AnyToken) -> ValueType:
    if isinstance(token, Label | Probabilities):
        return ValueType.LABEL
    return ValueType.BOOLEAN if isinstance(token, Condition) else ValueType.NUMBER


def _check_leaf(token: AnyToken, expected: ValueType, output_type: OutputType) -> None:
    match token:
        case Constant(str()):
            raise MDLCodeError(
                f"The program has the text {token} where it needs a {expected.value}."
            )
        case Constant(int() as value):
            check_integer_size(value)
        case Constant(float() as number) if not isfinite(number):
            raise MDLCodeError(f"A constant must be finite; got {token}.")
        case Label() if output_type == OutputType.PROBABILITIES:
            raise MDLCodeError(
                f"The program has the label {token} where it needs probabilities, "
                f"such as {{{token}: 1}}."
            )
        case Probabilities():
            find_grid_numerators(token)
            if output_type != OutputType.PROBABILITIES:
                raise MDLCodeError(
                    f"The program has probabilities ({token}) where it needs a {expected.value}."
                )
