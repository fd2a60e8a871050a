"""`mdlcode grammar`: check a grammar, list or sample its programs, and certify a program."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from mdlcode.cli.option_flags import add_option_flags
from mdlcode.cli.output import print_json, print_text
from mdlcode.cli.table_options import Data, Json
from mdlcode.errors import MDLCodeError
from mdlcode.options import DatasetOptions, SelectOptions, list_options
from mdlcode.utils.validation import check_count

if TYPE_CHECKING:
    from mdlcode.grammar import Grammar, Program, ProgramCode

command = typer.Typer(no_args_is_help=True, help="Check a grammar, and inspect its programs.")

Source = Annotated[str, typer.Argument(metavar="FILE", help="A grammar file, or a built-in name.")]
OptionalData = Annotated[
    Path | None, typer.Argument(help="A table, whose pilot defines the terminals' codewords.")
]
Target = Annotated[str | None, typer.Option(metavar="COLUMN", help="The table's target column.")]
Count = Annotated[int, typer.Option("--count", "-n", min=0, help="The number of programs.")]
Escapes = Annotated[bool, typer.Option("--escapes", help="Include values the pilot did not list.")]

_DEFAULT_EXTRA_BITS = 12  # `check` counts programs up to this much longer than the shortest


class _BoundGrammar(NamedTuple):
    grammar: "Grammar"
    code: "ProgramCode"
    description: str  # what the code's terminals range over


@command.command("check")
@add_option_flags(DatasetOptions)
def check_grammar(
    source: Source,
    data: OptionalData = None,
    target: Target = None,
    max_bits: Annotated[int | None, typer.Option(help="The maximum length to count.")] = None,
    escapes: Escapes = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Show each rule's codewords and Kraft sum, and the number of programs at each length."""
    grammar, code, description = _bind_grammar(source, data, target, options)
    if max_bits is None:
        shortest = next(code.programs(escapes=escapes), None)
        max_bits = (code.length_bits(shortest) if shortest else 0) + _DEFAULT_EXTRA_BITS
    counts, rules = code.counts(max_bits, escapes=escapes), _describe_rules(grammar)
    if as_json:
        print_json({"rules": rules, "counts": counts, "counted_over": description})
        return
    for name, rule in rules.items():
        print_text(f"{name}    Kraft sum {rule['kraft_sum']}")
        width = max(1, *map(len, rule["words"]))
        for codeword, alternative in rule["words"].items():
            print_text(f"  {codeword or '-':<{width}}  {alternative}")
    print_text(f"\nPrograms of up to {max_bits} bits, over {description}\n  bits  programs")
    for bits, count in counts.items():
        print_text(f"  {bits:>4}  {count:>8,}")


@command.command("list")
@add_option_flags(DatasetOptions)
def list_programs(
    source: Source,
    data: OptionalData = None,
    target: Target = None,
    count: Count = 20,
    escapes: Escapes = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Print the shortest programs with their codewords."""
    _check_program_count(count)
    bound = _bind_grammar(source, data, target, options)
    _print_programs(islice(bound.code.programs(escapes=escapes), count), bound, as_json)


@command.command("sample")
@add_option_flags(DatasetOptions)
def sample_programs(
    source: Source,
    data: OptionalData = None,
    target: Target = None,
    count: Count = 10,
    max_bits: Annotated[int, typer.Option(help="The maximum length of a program.")] = 128,
    escapes: Escapes = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Draw programs from the prior 2^-bits."""
    _check_program_count(count)
    bound = _bind_grammar(source, data, target, options)
    seed = options.get("seed", 0)
    programs = bound.code.sample(count, seed=seed, max_bits=max_bits, escapes=escapes)
    _print_programs(programs, bound, as_json)


@command.command("certify")
@add_option_flags(SelectOptions, [*list_options(DatasetOptions), "loss", "delta"])
def certify_program(
    source: Source,
    data: Data,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The target column.")],
    program: Annotated[str, typer.Option(metavar="TEXT", help="The program, as select prints it.")],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Encode a program that you wrote, and bound its loss on new rows."""
    from mdlcode.api import certify

    result = certify(program, data, target, source, **options)
    if as_json:
        texts = {"program": str(result.program), "codeword": result.codeword.to01()}
        print_json(vars(result) | texts)
    else:
        print_text(result)


def _check_program_count(count: int) -> None:
    from mdlcode.grammar.limits import MAX_SAMPLE_SIZE

    check_count("--count", count, 0, MAX_SAMPLE_SIZE)


def _bind_grammar(
    source: str, data: Path | None, target: str | None, options: dict[str, Any]
) -> _BoundGrammar:
    from mdlcode.grammar import as_grammar
    from mdlcode.grammar.example_code import build_example_code

    grammar = as_grammar(source)
    if (data is None) != (target is None):
        raise MDLCodeError("Give both a table and --target, or neither.")
    if data is None:
        return _BoundGrammar(grammar, *build_example_code(grammar))
    return _BoundGrammar(grammar, grammar.bind(data, target, **options), data.name)


def _describe_rules(grammar: "Grammar") -> dict[str, Any]:
    from mdlcode.grammar.formatter import format_template

    return {
        name: {
            "kraft_sum": str(rule.code.kraft_sum),
            "words": {
                rule.code.words[index]: format_template(template)
                for index, template in enumerate(rule.templates)
            },
        }
        for name, rule in grammar.rules.items()
    }


def _print_programs(programs: "Iterable[Program]", bound: _BoundGrammar, as_json: bool) -> None:
    encoded = ((bound.code.encode(program).to01(), str(program)) for program in programs)
    if as_json:
        print_json(
            [
                {"length_bits": len(codeword), "codeword": codeword, "program": text}
                for codeword, text in encoded
            ]
        )
        return
    print_text(f"Programs over {bound.description}", stderr=True)
    for codeword, text in encoded:
        line = " ".join(part.strip() for part in text.split("\n"))
        print_text(f"{len(codeword):>4}  {codeword or '-':<16}  {line}")
