"""A countable class of programs, written in the grammar notation."""

import re
from collections.abc import Mapping
from functools import cache, cached_property, reduce
from os import PathLike
from pathlib import Path
from typing import Any, Self

from mdlcode.dataset import load_dataset
from mdlcode.errors import MDLCodeError
from mdlcode.grammar.code import ProgramCode
from mdlcode.grammar.rules import infer_output_types
from mdlcode.grammar.syntax.loader import (
    GrammarLoader,
    get_built_in_path,
    list_built_in_names,
    read_grammar_file,
)
from mdlcode.grammar.syntax.validation import validate_rules
from mdlcode.options import DatasetOptions
from mdlcode.vocabulary import OutputType

_VARIANT_SUFFIXES = {
    OutputType.LABEL: "",
    OutputType.PROBABILITIES: "_brier",
    OutputType.NUMBER: "_regression",
}
# Model files of format 1 hold "auto" as it was then.
_FORMER_DEFINITIONS = {"auto": ["provable"]}


class Grammar:
    """Validated rules by name. The first rule is the start symbol.

    `texts` holds this grammar's text under "". The key of a used grammar is the chain of `use`
    names that leads to it, each followed by "/", and its rule names begin with that key.
    ``Grammar(name, texts)`` rebuilds the same grammar without reading a file.

    `source_paths` are the resolved paths of the files that were read, including those of `use`.
    """

    def __init__(self, name: str, texts: Mapping[str, str], directory: Path | None = None) -> None:
        """A used grammar that `texts` lacks is a built-in one, or else a file in `directory`."""
        if "" not in texts or not all(isinstance(text, str) for text in texts.values()):
            raise MDLCodeError(f"A grammar's text must be a str; got {texts.get('')!r:.80}.")
        loader = GrammarLoader(texts)
        ancestors = ((directory / name).resolve(),) if directory else ()
        self.name = name
        self.start = loader.load_grammar("", name, directory, ancestors)
        self.texts = loader.texts
        self.source_paths = tuple(dict.fromkeys(loader.source_paths))
        self.rules = validate_rules(loader.rules, self.start)

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Parse a grammar. The paths in its `use` calls are relative to the working directory."""
        return cls("<text>", {"": text}, Path())

    @classmethod
    def from_file(cls, path: str | PathLike[str]) -> Self:
        """Read a UTF-8 file. The paths in its `use` calls are relative to its directory."""
        name = Path(path).name
        # A model file must not record a user's grammar under the name of a built-in one.
        return cls._read_file(f"./{name}" if name in list_built_in_names() else name, Path(path))

    @classmethod
    def _read_file(cls, name: str, path: Path) -> Self:
        grammar = cls(name, {"": read_grammar_file(path)}, path.parent)
        grammar.source_paths = (path.resolve(), *grammar.source_paths)
        return grammar

    @cached_property
    def output_types(self) -> frozenset[OutputType]:
        """The outputs that its programs can return, which determine the tasks that it serves."""
        return infer_output_types(self.rules, self.start)

    def for_output(self, output_type: OutputType) -> "Grammar":
        """Return the variant of a built-in grammar for `output_type`, or else this grammar."""
        names = list_built_in_names()
        if self.name not in names or self != _load_built_in(self.name):
            return self
        base_name = reduce(str.removesuffix, _VARIANT_SUFFIXES.values(), self.name)
        name = base_name + _VARIANT_SUFFIXES[output_type]
        return _load_built_in(name if name in names else base_name)

    def bind(self, data: Any, target: Any, **options: Any) -> ProgramCode:
        """Return the prefix code over programs that `select` uses with the same options."""
        dataset = load_dataset(data, target, DatasetOptions.from_keywords(options))
        vocabulary = dataset.split_at_pilot(dataset.draw_pilot_indices()).vocabulary
        grammar = self.for_output(vocabulary.output_type)
        return ProgramCode(grammar.rules, grammar.start, vocabulary)

    def __repr__(self) -> str:
        return f"<Grammar {self.name}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Grammar) and (self.name, self.texts) == (other.name, other.texts)

    def __hash__(self) -> int:
        return hash((self.name, self.texts[""]))


def as_grammar(grammar: Grammar | str | PathLike[str]) -> Grammar:
    """Convert a `Grammar`, the name of a built-in grammar, or a path."""
    if isinstance(grammar, Grammar):
        return grammar
    if not isinstance(grammar, str | PathLike):
        raise MDLCodeError(f"grammar must be a name, a path or a Grammar, not {grammar!r}.")
    if isinstance(grammar, str) and re.search(r"\n|^\w+: .*[(|]", grammar):
        raise MDLCodeError("grammar looks like a grammar's text. Pass Grammar.from_text(text).")
    if grammar in list_built_in_names():
        return _load_built_in(grammar)
    return Grammar.from_file(grammar)


def is_built_in_grammar(name: str, texts: Mapping[str, str]) -> bool:
    """Return whether `texts` define the rules and codewords of the built-in grammar `name`.

    Comments and layout may differ.
    """
    if name not in list_built_in_names():
        return False
    try:
        grammar = Grammar(name, texts)
    except MDLCodeError:
        return False
    names = [name, *_FORMER_DEFINITIONS.get(name, [])]
    return any(
        _summarise_rules(grammar) == _summarise_rules(_load_built_in(name)) for name in names
    )


def _summarise_rules(grammar: Grammar) -> object:
    """Return what defines a grammar's code, without source locations."""
    rules = {name: (rule.templates, rule.code.words) for name, rule in grammar.rules.items()}
    return grammar.start, rules


@cache
def _load_built_in(name: str) -> Grammar:
    return Grammar._read_file(name, get_built_in_path(name))
