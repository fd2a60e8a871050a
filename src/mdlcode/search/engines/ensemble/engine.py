"""The ensemble engine: each penalty takes its program from one path of growing sums."""

from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property

from mdlcode.grammar import Program, ProgramCode
from mdlcode.kernels.work_counter import WorkCounter
from mdlcode.search.engines.ensemble.lower_bounds import compute_min_bits, compute_min_loss
from mdlcode.search.engines.ensemble.path import Checkpoint, EnsemblePath
from mdlcode.search.engines.ensemble.programs import ProgramBuilder, count_terms
from mdlcode.search.engines.sampling import sample_problem
from mdlcode.search.objective import LinearObjective, PenaltyWeights
from mdlcode.search.problem import Engine, SearchProblem, Size, Solution, Stage

# Growth pauses after this many terms, and a fraction more, that do not pay at the penalty.
_N_UNPROFITABLE_TERMS, _UNPROFITABLE_FRACTION = 2, 0.3
# Growth leaves the rest of a stage's work for building programs, so that a next stage can resume.
_GROWTH_WORK_FRACTION = 0.85
# Other families go first. If they rule out every ensemble, its kernels are never compiled.
_START_DELAY_WORK = 20_000_000
_MAX_LOWER_BOUND_VALUES = 1_000_000  # above this, finding equal rows takes too long
_WORK_PER_TOKEN = 12_000


class _Setting(Enum):
    GROWTH = auto()
    CONSTANTS = auto()


class EnsembleEngine(Engine):
    uses_surrogate_loss = True

    def __init__(self, problem: SearchProblem, symbol: str, is_scorecard: bool) -> None:
        self.display_name = self.full_scope = "scorecards" if is_scorecard else "rule ensembles"
        self._problem, self._sample = problem, sample_problem(problem)
        self._symbol, self._is_scorecard = symbol, is_scorecard
        self._code = ProgramCode(problem.code.rules, symbol, problem.code.vocabulary)
        n_columns = len(problem.code.vocabulary.columns)
        self.n_words = self._sample.n_rows * n_columns // 8
        self._has_labels = problem.loss_matrix.row_loss is None
        if self._has_labels and problem.n_rows * n_columns <= _MAX_LOWER_BOUND_VALUES:
            self.min_loss = compute_min_loss(problem)
        self._solutions: dict[Program, Solution] = {}
        self._was_interrupted = False

    def create_stage_queues(self, is_budget_limited: bool) -> list[Iterator[Stage]]:
        queues = [self._generate_growth_stages()]
        if self._has_labels:
            # The baselines are all the constants, so this stage only bounds the other programs.
            size = Size(compute_min_bits(self._problem, self._symbol), 1)
            scope, delay = "constant programs", _START_DELAY_WORK - 1
            queues.append(iter([Stage(_Setting.CONSTANTS, scope, size, start_delay_work=delay)]))
        return queues

    def solve_penalised(
        self,
        setting: _Setting,
        penalty_weights: PenaltyWeights,
        upper_bound: float,
        work_counter: WorkCounter,
    ) -> Solution | None:
        if setting is _Setting.CONSTANTS:
            return None
        sample_fraction = self._sample.n_rows / self._problem.n_rows
        weights = PenaltyWeights(*(weight * sample_fraction for weight in penalty_weights))
        if (checkpoint := self._grow_path(LinearObjective(weights), work_counter)) is None:
            return None
        builder = ProgramBuilder(self._sample, self._path, self._is_scorecard)
        program = builder.build_program(checkpoint, weights.per_bit)
        solution = self._evaluate_program(program, work_counter)
        is_better = solution.evaluate(LinearObjective(penalty_weights)) < upper_bound
        return solution if is_better else None

    @cached_property
    def _path(self) -> EnsemblePath:
        return EnsemblePath(self._sample, self._is_scorecard)

    def _generate_growth_stages(self) -> Iterator[Stage]:
        yield Stage(_Setting.GROWTH, start_delay_work=_START_DELAY_WORK)
        n_checkpoints = 0
        while self._was_interrupted and n_checkpoints < len(self._path.checkpoints):
            self._was_interrupted, n_checkpoints = False, len(self._path.checkpoints)
            yield Stage(_Setting.GROWTH, work_growth_factor=0)

    def _grow_path(
        self, objective: LinearObjective, work_counter: WorkCounter
    ) -> Checkpoint | None:
        """Extend the path while that pays, and return its best checkpoint, if it has any."""
        path = self._path

        def compute_cost(checkpoint: Checkpoint) -> float:
            return float(objective.evaluate(checkpoint.loss, checkpoint.bits, checkpoint.n_terms))

        best = min(path.checkpoints, key=compute_cost, default=None)
        while not path.is_complete:
            if best and not path.is_exchanging:
                slack = (
                    _N_UNPROFITABLE_TERMS * len(best.sums) + _UNPROFITABLE_FRACTION * best.n_terms
                )
                if path.checkpoints[-1].n_terms > best.n_terms + slack:
                    break
            if work_counter.used >= _GROWTH_WORK_FRACTION * work_counter.limit:
                self._was_interrupted = True
                break
            path.take_step(work_counter)
            best = min(best or path.checkpoints[-1], path.checkpoints[-1], key=compute_cost)
        return best

    def _evaluate_program(self, program: Program, work_counter: WorkCounter) -> Solution:
        problem, tokens = self._problem, program.tokens
        work_counter.used += _WORK_PER_TOKEN * len(tokens) // 2
        if program not in self._solutions:
            masks = problem.conditions.get_masks_by_index(tokens)
            loss = float(problem.compute_row_losses(program, masks).sum())
            bits = self._code.length_bits(program)
            self._solutions[program] = Solution(loss, bits, count_terms(tokens), tokens)
            work_counter.used += len(tokens) * (_WORK_PER_TOKEN + problem.n_rows // 2)
        return self._solutions[program]
