"""`mdlcode online`: online learners on a table or a finite class, with their mistake bounds."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mdlcode.cli import table_options as table
from mdlcode.cli.option_flags import add_option_flags
from mdlcode.errors import MDLCodeError
from mdlcode.options import DatasetOptions, list_options

_TABLE_OPTIONS = [
    name for name in list_options(DatasetOptions) if name not in ("task", "groups", "sample_weight")
]


@add_option_flags(DatasetOptions, names=_TABLE_OPTIONS)
def command(
    data: Annotated[Path | None, typer.Argument(help="A table, processed row by row.")] = None,
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="The labels.")] = None,
    learner: Annotated[
        list[str] | None,
        typer.Option(
            help="find-s, candidate-elimination, halving, standard-optimal, weighted-majority, "
            "randomised, perceptron or winnow. Repeat it to compare several."
        ),
    ] = None,
    experts: Annotated[
        str, typer.Option(help="A grammar, or 'columns' if the columns hold predictions.")
    ] = "tree",
    programs: Annotated[
        int | None, typer.Option(help="The number of the grammar's programs to use as experts.")
    ] = None,
    beta: Annotated[
        float, typer.Option(help="The factor applied to the weight of a wrong expert.")
    ] = 0.5,
    concepts: Annotated[
        str | None,
        typer.Option(
            metavar="CLASS",
            help="Instead of a table: thresholds:N, singletons:N, intervals:N, conjunctions:N, "
            "disjunctions:N, or each concept's labels, as in 110,011,000.",
        ),
    ] = None,
    stream: Annotated[
        str | None,
        typer.Option(help="With --concepts: examples such as 3:0,5:1, instead of the adversary's."),
    ] = None,
    max_work: Annotated[
        int | None, typer.Option(help="With --concepts: the step limit of an exact search.")
    ] = None,
    trace: Annotated[bool, typer.Option("--trace", help="Show every step.")] = False,
    as_json: table.Json = False,
    positive: table.Positive = None,
    **options: Any,
) -> None:
    """Run online learners, and compare their mistakes with their bounds.

    With --concepts alone, shows VC ≤ Opt ≤ Halving ≤ log2|C|. Add --learner to run the adversary.
    """
    options["positive"] = positive
    if (data is None) == (concepts is None):
        raise MDLCodeError("Give either a table with --target, or a class with --concepts.")

    from mdlcode.cli import online_runs as runs
    from mdlcode.online import race
    from mdlcode.online.programs import DEFAULT_PROGRAM_COUNT
    from mdlcode.online.registry import DEFAULT_LEARNERS
    from mdlcode.online.subset_search import MAX_WORK

    printer = runs.TracePrinter(with_steps=trace, as_json=as_json)
    if concepts is None:
        if target is None:
            raise MDLCodeError("Name the column of labels with --target.")
        if stream is not None or max_work is not None:
            raise MDLCodeError("--stream and --max-work require --concepts.")
        options["n_programs"] = DEFAULT_PROGRAM_COUNT if programs is None else programs
        names = learner or DEFAULT_LEARNERS
        printer.print_race(race(data, target, names, experts=experts, beta=beta, **options))
        return
    concept_class = runs.parse_concept_class(concepts)
    max_work = MAX_WORK if max_work is None else max_work
    if not learner and stream is None:
        runs.print_chain(concept_class, max_work, as_json)
        return
    learners = [
        runs.create_learner(name, concept_class, beta, options.get("seed", 0), max_work)
        for name in learner or ["halving"]
    ]
    if stream is None:
        runs.run_adversary(learners, concept_class, max_work, printer)
    else:
        runs.run_stream(learners, runs.parse_stream(stream, concept_class), printer)
