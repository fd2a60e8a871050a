"""Locating grammar files, and collecting the rules of a grammar and of those that it uses."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.grammar.limits import MAX_GRAMMAR_CHARACTERS, MAX_RULES, MAX_USED_GRAMMARS
from mdlcode.grammar.rules import Rule, SourceLocation

# A wheel has the built-in grammars inside the package, and a checkout at its root.
_BUILT_IN_DIRECTORY = Path(__file__).parents[2] / "grammars"
if not (_BUILT_IN_DIRECTORY / "tree.grammar").exists():
    _BUILT_IN_DIRECTORY = _BUILT_IN_DIRECTORY.parents[2] / "grammars"


@cache
def list_built_in_names() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN_DIRECTORY.glob("*.grammar"))


def get_built_in_path(name: str) -> Path:
    return _BUILT_IN_DIRECTORY / f"{name}.grammar"


def read_grammar_file(path: Path) -> str:
    """Return the file's text, truncated just past the size limit."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(MAX_GRAMMAR_CHARACTERS + 1)
    except FileNotFoundError:
        hint = suggest_name(path.stem, list_built_in_names())
        raise MDLCodeError(
            f"There is no grammar file {str(path)!r}, and none is built in by that name. {hint}"
        ) from None
    except UnicodeDecodeError:
        raise MDLCodeError(f"The grammar {str(path)!r} is not UTF-8. Save it as UTF-8.") from None
    except (OSError, ValueError) as error:
        raise MDLCodeError(f"Cannot read the grammar {str(path)!r}: {error}") from None


class GrammarLoader:
    """Collects `rules`, `texts` and `source_paths`. `Grammar` describes the keys."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self.texts = dict(texts)
        self.rules: dict[str, Rule] = {}
        self.source_paths: list[Path] = []
        self._start_by_key: dict[str, str] = {}
        self._n_texts = self._n_characters = 0

    def load_grammar(
        self, key: str, source: str, directory: Path | None, ancestors: tuple[Path, ...]
    ) -> str:
        """Load `texts[key]` and return its start symbol. `ancestors` are the files that use it."""
        from mdlcode.grammar.syntax.grammar_parser import parse_rules  # imports Lark

        def resolve_use(name: str, location: SourceLocation) -> str:
            child_key = key + name.replace("/", "\\") + "/"
            if child_key in self._start_by_key:
                return self._start_by_key[child_key]
            if self._n_texts > MAX_USED_GRAMMARS:
                raise location.make_error(f"A grammar may use at most {MAX_USED_GRAMMARS} others.")
            if child_key in self.texts:
                return self.load_grammar(child_key, name, None, ancestors)
            try:
                path = _find_grammar_path(name, directory)
                self.texts[child_key] = read_grammar_file(path)
            except MDLCodeError as error:
                raise location.make_error(str(error)) from None
            if path.resolve() in ancestors:
                raise location.make_error(f"{name!r} uses itself. Remove the cycle of use() calls.")
            self.source_paths.append(path.resolve())
            return self.load_grammar(child_key, name, path.parent, (*ancestors, path.resolve()))

        self._n_texts += 1
        self._n_characters += len(self.texts[key])
        if self._n_characters > MAX_GRAMMAR_CHARACTERS:
            raise MDLCodeError(
                f"{source}: a grammar may have at most {MAX_GRAMMAR_CHARACTERS:,} characters, "
                "including those that it uses."
            )
        rules = parse_rules(self.texts[key], source, key, resolve_use)
        # A grammar's own rules precede those that it uses.
        self.rules = {rule.name: rule for rule in rules} | self.rules
        if len(self.rules) > MAX_RULES:
            raise rules[-1].location.make_error(f"A grammar may have at most {MAX_RULES:,} rules.")
        self._start_by_key[key] = rules[0].name
        return rules[0].name


def _find_grammar_path(name: str, directory: Path | None) -> Path:
    if name in list_built_in_names():
        return get_built_in_path(name)
    if directory is None:
        raise MDLCodeError(f"texts has no entry for {name!r}, and it is not a built-in grammar.")
    return directory / name.replace("\\", "/")
