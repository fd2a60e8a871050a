"""Models that are derived from another one, without the table."""

from typing import TypeVar

from msgspec.structs import asdict, replace

from mdlcode.errors import MDLCodeError
from mdlcode.model.record import Candidate, ModelRecord
from mdlcode.utils.validation import check_count

Record = TypeVar("Record", bound=ModelRecord)


def promote_candidate(record: Record, index: int) -> Record:
    """Return ``record.frontier[index]`` as a model of its own."""
    n_candidates = len(record.frontier)
    candidate = record.frontier[check_count("index", index, -n_candidates, n_candidates - 1)]
    if candidate.program == record.program:
        return record
    if candidate.evidence is None:
        raise MDLCodeError(
            "This model file has format 1, which holds too little about the other programs of "
            "its frontier. Run select again."
        )
    promoted = replace(
        record,
        **asdict(candidate.evidence),
        program=candidate.program,
        family=candidate.family,
        length_bits=candidate.length_bits,
        n_branches=candidate.n_branches,
        n_errors=candidate.n_errors,
        objective=candidate.objective,
        bound=candidate.bound,
        optimal=False,
    )
    return withhold_certificate(promoted, record.withheld) if record.withheld else promoted


def withhold_certificate(record: Record, reason: str) -> Record:
    """Replace every bound by the maximum loss, which always holds."""
    max_loss = record.tally.max_loss

    def withhold_bound(candidate: Candidate) -> Candidate:
        return replace(
            candidate,
            bound=max_loss,
            objective=candidate.objective if record.objective_name else max_loss,
        )

    return replace(
        record,
        withheld=reason,
        bound=max_loss,
        objective=record.objective if record.objective_name else max_loss,
        rates=[],
        interval_radius=None,
        frontier=list(map(withhold_bound, record.frontier)),
        families=list(map(withhold_bound, record.families)),
    )
