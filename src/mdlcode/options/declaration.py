"""How an option is declared and validated."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from inspect import Parameter, cleandoc, signature
from typing import Any, Self, TypeVar

from mdlcode.errors import MDLCodeError, suggest_name

Validator = Callable[[str, Any], Any]
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Option:
    """One option. `validate(name, value)` returns the value in normal form, or raises.

    The command line reads the flag as `flag_type`, then applies `parse_flag`. There is no flag if
    `flag_type` is None.
    """

    default: Any
    help: str
    validate: Validator | None = None
    flag_type: Any = str
    parse_flag: Callable[[Any], Any] | None = None
    flag_names: str | None = None
    metavar: str | None = None


def declare_option(default: Any, help_text: str, *arguments: Any, **keywords: Any) -> Any:
    """Return a dataclass field that carries an `Option`."""
    option = Option(default, help_text, *arguments, **keywords)
    return field(default=default, metadata={"option": option})


@dataclass(eq=False, repr=False)
class Options:
    """Base class of option sets. The constructor only stores, as scikit-learn requires."""

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """Return validated options. Unlike the constructor, it suggests a name for a typo."""
        check_option_names(keywords, list_options(cls))
        return cls(**keywords).validate()

    def validate(self) -> Self:
        """Return a copy with every value in normal form. This reads no table."""
        normalised = {
            name: option.validate(name, value)
            for name, option in list_options(type(self)).items()
            if option.validate and (value := getattr(self, name)) is not option.default
        }
        return replace(self, **normalised)


def list_options(options_type: type[Options]) -> dict[str, Option]:
    return {item.name: item.metadata["option"] for item in fields(options_type) if item.metadata}


def check_option_names(names: Iterable[str], known_names: Collection[str]) -> None:
    for name in names:
        if name not in known_names:
            raise MDLCodeError(f"There is no option {name!r}. {suggest_name(name, known_names)}")


def replace_var_keyword(function: Callable[..., Any], parameters: Iterable[Parameter]) -> None:
    """Make `inspect.signature` show `parameters` in place of the function's ``**options``."""
    original = signature(function)
    own = {
        name: item for name, item in original.parameters.items() if item.kind != item.VAR_KEYWORD
    }
    added = (parameter for parameter in parameters if parameter.name not in own)
    function.__signature__ = original.replace(parameters=[*own.values(), *added])  # type: ignore[attr-defined]


def expose_options(
    options_type: type[Options], names: Iterable[str] = ()
) -> Callable[[Function], Function]:
    """List options (by default all) in the signature and the docstring of a function."""
    declared = list_options(options_type)
    options = {name: declared[name] for name in names or declared}

    def decorate_function(function: Function) -> Function:
        replace_var_keyword(
            function,
            (
                Parameter(name, Parameter.KEYWORD_ONLY, default=option.default)
                for name, option in options.items()
            ),
        )
        descriptions = (f"{name} : {option.help}" for name, option in options.items())
        function.__doc__ = "\n".join([cleandoc(function.__doc__ or ""), *descriptions])
        return function

    return decorate_function


def accept_choices(choices: Iterable[str]) -> Validator:
    """Return a validator for one of a few strings."""

    def check_choice(name: str, value: Any) -> str:
        if not isinstance(value, str) or value not in choices:
            raise MDLCodeError(f"There is no {name} {value!r}. {suggest_name(str(value), choices)}")
        return value

    return check_choice
