"""The checks of `select`'s options that need the grammar, but no table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mdlcode.dataset.loader import get_read_options
from mdlcode.errors import MDLCodeError
from mdlcode.grammar import Grammar, as_grammar
from mdlcode.losses.registry import check_loss, get_loss_task
from mdlcode.options import Penalty, SelectOptions, Task, list_options
from mdlcode.search.engines.registry import list_families
from mdlcode.tables import read_schema

# The options that apply only to some grammar patterns.
_PATTERN_OPTIONS = ("max_depth", "max_conditions")
RATE_OPTIONS = ("min_recall", "min_precision", "max_false_positive_rate")
_TASK_BY_OPTION: dict[str, Task] = {
    "coverage": "regression",
    **dict.fromkeys(("pos_label", *RATE_OPTIONS), "classification"),
}


def check_select_options(keywords: Mapping[str, Any]) -> SelectOptions:
    """Return validated options, with the grammar and the schema loaded."""
    options = SelectOptions.from_keywords(keywords)
    get_read_options(options)
    check_loss(options.loss)
    task = options.task or get_loss_task(options.loss)
    if task is not None:
        check_task_options(options, task)
    grammar = as_grammar(options.grammar)
    _check_pattern_options(options, grammar)
    schema = None if options.schema is None else read_schema(options.schema)
    return replace(options, grammar=grammar, schema=schema, task=task)


def check_task_options(options: SelectOptions, task: Task) -> None:
    """Refuse an option that belongs to the other task."""
    if get_loss_task(options.loss) not in (None, task):
        raise MDLCodeError(
            f"This loss does not apply to task={task!r}. The losses for regression are absolute and"
            " squared."
        )
    declared = list_options(SelectOptions)
    for name, option_task in _TASK_BY_OPTION.items():
        if option_task != task and getattr(options, name) != declared[name].default:
            raise MDLCodeError(
                f"{name} applies to {option_task}, and the task is {task}. Leave it out, or set"
                " task."
            )


def _check_pattern_options(options: SelectOptions, grammar: Grammar) -> None:
    names = [name for name in _PATTERN_OPTIONS if getattr(options, name) is not None]
    if isinstance(options.rule, Penalty) and options.rule.per_branch:
        names.append("per_branch")
    for name in names:
        if not any(name in family.pattern.supported_options for family in list_families(grammar)):
            raise MDLCodeError(
                f"{name} has no meaning for the grammar {grammar.name!r}. Leave it out."
            )
