"""Settings of the search: what the driver asks of an engine, and the tuned size limits."""

from dataclasses import dataclass
from typing import NamedTuple


class EngineConfig(NamedTuple):
    """The candidate conditions that an engine needs, and the resources that it may use."""

    min_bit_penalty: float  # no solve uses a lower one, so dominated conditions can be dropped
    threshold_resolution: int = 1  # multiplies the number of candidates per column
    is_budget_limited: bool = True
    n_threads: int = 1


@dataclass
class SearchTuning:
    """Limits that select a code path by problem size. Tests lower them to reach every path."""

    # The default budget, in work units: more finds better programs and proofs, and takes longer.
    default_work: int = 600_000_000
    work_per_word: int = 300  # added for each word of packed conditions

    # A bitset tree solve is serial up to this work; below it, threads cost more than they save.
    bitset_serial_work: int = 10_000_000
    # Shorter rounds share upper bounds sooner, but synchronise more often.
    min_round_work: int = 2_000_000
    # Memoised subproblems, at up to 56 bytes each: memory against repeated work.
    max_job_cache_entries: int = 2**18
    max_shared_cache_entries: int = 2**22

    # The sorted tree engine is faster than bitsets only for shallow trees on many-valued columns.
    sorted_max_depth: int = 4
    sorted_min_distinct_values: int = 32  # the mean over the columns
    sorted_serial_work: int = 20_000_000  # as `bitset_serial_work`

    # A table is searched on a sample if it has more values than this, and some multiple of the
    # sample's rows. A larger first sample takes longer, and less often needs a second.
    max_unsampled_values: int = 1_500_000
    sample_rows: int = 25_000


TUNING = SearchTuning()
