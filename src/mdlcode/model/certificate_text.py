"""A model's claims as sentences, for the terminal, the report and the exports."""

from collections.abc import Iterable, Iterator
from math import floor
from textwrap import fill

from mdlcode.losses.zero_one import ZeroOneLoss
from mdlcode.model.guarantees import Guarantee
from mdlcode.model.record import ModelRecord
from mdlcode.utils.formatting import (
    format_confidence,
    format_count,
    format_percent_up,
    format_rounded_up,
)
from mdlcode.vocabulary.terms import format_column_name

WIDTH = 96

_HEADING_WIDTH = 12
_MAX_SHOWN_CODEWORD_BITS = 64
# A lower bound below this fraction of the objective says nothing about the gap to the optimum.
_MIN_INFORMATIVE_LOWER_BOUND = 0.5


def format_outcome_counts(record: ModelRecord) -> dict[int, str]:
    """Return the comment for each leaf or rule, by token index."""
    return {
        outcome.token_index: (
            format_count(outcome.n_rows, "row")
            + ("" if outcome.n_errors is None else f", {format_count(outcome.n_errors, 'error')}")
        )
        for outcome in record.outcomes
    }


def list_claims(record: ModelRecord) -> Iterator[tuple[str, str]]:
    """Yield a heading and a paragraph for each claim, the most important first."""
    yield "Errors", _describe_errors(record)
    if record.withheld:
        yield "Bound", describe_certificate(record)
    else:
        yield "Bound", _describe_bound(record)
        if record.loss_cap is not None:
            yield "Interval", _describe_interval(record)
        yield "Assumes", _describe_assumptions(record)
    if record.n_pilot_rows:
        purpose = "learn the program" if record.try_bits else "propose thresholds and categories"
        rows = format_count(record.n_pilot_rows, "other row")
        yield "Pilot", f"{rows} served to {purpose}, and count in neither the errors nor the bound."
    yield "Codeword", _describe_codeword(record)
    if record.objective_name is not None:
        yield "Objective", f"{record.objective:.4f} ({record.objective_name})"
    yield "Search", _describe_search(record)
    for note in record.notes:
        yield "Note", note


def format_claims(claims: Iterable[tuple[str, str]]) -> str:
    indent = " " * _HEADING_WIDTH
    return "\n".join(
        fill(
            text,
            WIDTH,
            initial_indent=heading.ljust(_HEADING_WIDTH),
            subsequent_indent=indent,
            break_on_hyphens=False,
        )
        for heading, text in claims
    )


def describe_certificate(record: ModelRecord) -> str:
    if record.withheld:
        return f"No bound is given. {record.withheld}"
    return f"{_describe_bound(record)} This assumes: {_describe_assumptions(record)}"


def format_guarantee_bound(guarantee: Guarantee) -> str:
    """Format a bound with its direction, rounded to the safe side."""
    if guarantee.is_upper_bound:
        return f"<= {format_percent_up(guarantee.bound)}"
    return f">= {floor(guarantee.bound * 1000 + 1e-9) / 10:g}%"


def _describe_errors(record: ModelRecord) -> str:
    rows = format_count(record.n_rows, "certified row")
    if record.n_groups < record.n_rows:
        rows += f" of {format_count(record.n_groups, 'unit')}"
    if record.n_errors is None:
        uncapped = (record.tally.uncapped_loss or 0) / record.n_rows
        capped = f" ({record.tally.mean_loss:.4g} with the cap)" * (
            uncapped > record.tally.mean_loss
        )
        return f"On {rows}, the {_name_loss(record)} is {uncapped:.4g}{capped}."
    errors = f"{record.n_errors:,} in {rows} ({record.n_errors / record.n_rows:.1%})."
    is_plain = record.settings.loss == ZeroOneLoss() and not record.tally.histograms
    return (
        errors
        if is_plain
        else f"{errors} The {_name_loss(record)} is {record.tally.mean_loss:.4g}."
    )


def _name_loss(record: ModelRecord) -> str:
    return "weighted " * (record.weight_cap is not None) + record.settings.loss.display_name


def _describe_bound(record: ModelRecord) -> str:
    format_bound = format_percent_up if record.settings.loss.is_rate else format_rounded_up
    population = "new rows" if record.n_groups == record.n_rows else "a random row of a new unit"
    text = (
        f"With {format_confidence(record.delta)} confidence, the {_name_loss(record)} on "
        f"{population} is at most {format_bound(record.bound)}."
    )
    if record.loss_cap is not None:
        text += (
            f" Each row's loss counts up to a cap of {record.loss_cap:g}, which the pilot fixed."
        )
    if record.weight_cap is not None:
        text += f" Weights are capped at {record.weight_cap:.6g}, the largest in the pilot."
    return text


def _describe_interval(record: ModelRecord) -> str:
    coverage = f"{100 * record.settings.coverage:.10g}%"
    if record.interval_radius is None:
        return f"The rows are too few to certify an interval that covers {coverage} of new ones."
    return (
        f"Separately, with {format_confidence(record.delta)} confidence, at least {coverage} of new"
        f" rows lie within ±{format_rounded_up(record.interval_radius)} of their prediction."
    )


def _describe_assumptions(record: ModelRecord) -> str:
    if record.n_groups < record.n_rows:
        source = format_column_name(record.group_column) if record.group_column else "groups"
        independence = f"The units (rows grouped by {source}) are independent, new units"
    elif record.tally.copies:
        independence = "Either the rows or the distinct rows are independent, new rows"
    else:
        independence = "The rows are independent, new rows"
    period = ""
    if dates := record.time_range:
        period = f" ({format_column_name(dates.column)} from {dates.start} to {dates.end})"
    return (
        f"{independence} come from the same distribution{period}, and no earlier step, option or "
        "seed was chosen by looking at these rows."
    )


def _describe_codeword(record: ModelRecord) -> str:
    bits = record.codeword[:_MAX_SHOWN_CODEWORD_BITS].to01()
    ellipsis = "..." * (record.length_bits > _MAX_SHOWN_CODEWORD_BITS)
    return f"{bits}{ellipsis} ({format_count(record.length_bits, 'bit')})"


def _describe_search(record: ModelRecord) -> str:
    if record.is_holdout:
        return (
            "The program was chosen by cross-validation on the pilot, so its length does not "
            "enter its bound. It is not claimed to be optimal."
        )
    if record.optimal:
        return f"Optimal among {record.proved}."
    sentences = ["Not proved optimal; the bound holds regardless."]
    if record.lower_bound >= _MIN_INFORMATIVE_LOWER_BOUND * record.objective:
        lower_bound = floor(record.lower_bound * 1e4) / 1e4
        sentences.append(f"No program has an objective below {lower_bound:.4f}.")
    return " ".join([*sentences, "To search for longer, set --time-limit."])
