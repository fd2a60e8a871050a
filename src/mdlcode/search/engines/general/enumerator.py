"""The exact search: every program over the cached expressions, in order of length."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mdlcode.search.engines.general.batches import Batch
from mdlcode.search.engines.general.expression_cache import ExpressionCache
from mdlcode.search.engines.general.productions import Expansion
from mdlcode.search.engines.general.scorers import Scorer
from mdlcode.search.engines.general.work import WORK_PER_BATCH, WorkAccount


class _Job(NamedTuple):
    scorer: Scorer
    expansion: Expansion
    fixed_bits: int  # a program's minimum length, excluding the operands of `expansion`


class ProgramEnumerator:
    """Has scored all programs of up to `completed_bits` bits. It resumes after a work limit.

    Top-level values are scored but not cached, since they far outnumber the operands.
    """

    def __init__(
        self, scorers: Sequence[Scorer], cache: ExpressionCache, account: WorkAccount
    ) -> None:
        self._cache, self._account = cache, account
        self._jobs = [
            _Job(scorer, expansion, scorer.min_bits + bits)
            for scorer in scorers
            for expansion, bits in scorer.expansions.items()
        ]
        lengths = (job.fixed_bits + cache.get_min_operand_bits(job.expansion) for job in self._jobs)
        self.completed_bits = int(min(lengths)) - 1
        self.is_exhausted = False  # every longer program is equivalent to a scored one
        self.n_scored = 0
        self._job_index = 0
        self._pending: Iterator[Batch] | None = None

    def score_programs(self, max_bits: float) -> None:
        while self.completed_bits < max_bits and not self.is_exhausted:
            self._run_job(self._jobs[self._job_index], self.completed_bits + 1)
            self._job_index = (self._job_index + 1) % len(self._jobs)
            if not self._job_index:
                self.completed_bits += 1
                self.is_exhausted = all(map(self._is_job_exhausted, self._jobs))
            self._account.charge_work(WORK_PER_BATCH)

    def _run_job(self, job: _Job, bits: int) -> None:
        scorer, expansion, operand_bits = job.scorer, job.expansion, bits - job.fixed_bits
        if self._pending is None:
            self._cache.prepare_operands(expansion, operand_bits)
            self._pending = self._cache.combine_operands(expansion, scorer.value_type, operand_bits)
        for batch in self._pending:
            self.n_scored += len(batch.values)
            self._account.charge_work(
                batch.work + scorer.score_batch(batch, bits - scorer.min_bits)
            )
        self._pending = None

    def _is_job_exhausted(self, job: _Job) -> bool:
        max_bits = job.fixed_bits + self._cache.get_max_operand_bits(job.expansion)
        return self.completed_bits >= max_bits and self._cache.is_saturated(job.expansion.symbols)
