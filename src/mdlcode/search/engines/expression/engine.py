"""The expression engine: one anytime search, whose Pareto frontier serves every penalty."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from math import inf

import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.grammar import Program, ProgramCode
from mdlcode.grammar.tokens import Tokens
from mdlcode.kernels.work_counter import WorkCounter, create_work_counter, is_work_exhausted
from mdlcode.search.engines.expression.algebraic_search import AlgebraicSearch
from mdlcode.search.engines.expression.archive import Archive
from mdlcode.search.engines.expression.derivation_search import DerivationSearch
from mdlcode.search.engines.expression.rounding import ConstantRounder, remove_neutral_operands
from mdlcode.search.engines.expression.sample import Sample
from mdlcode.search.engines.general.productions import ROOT, Expansion, NormalisedGrammar
from mdlcode.search.objective import LinearObjective, PenaltyWeights
from mdlcode.search.problem import Engine, SearchProblem, Solution, Stage
from mdlcode.vocabulary import ColumnValue

# Cumulative work of the first stage, beside other families and alone, and of the last stage.
_PROBE_WORK, _FIRST_STAGE_WORK, _MAX_WORK = 20_000_000, 2_000_000_000, 100_000_000_000
_STAGE_WORK_GROWTH = 4
# Beside other families, the search continues only if it explains this fraction of the variance.
_COMPETITIVE_FRACTION = 0.97
_SEARCH_WORK_FRACTION = 0.8  # of a work limit; the rest is for rounding the constants
# After an exact fit, the work for finding a shorter one.
_SHORTENING_WORK = 30_000_000
_WORK_PER_TOKEN, _WORK_PER_TOKEN_ROW = 20_000, 3
_FIELD_OPERATIONS = {"add", "sub", "mul", "div"}
_ALGEBRAIC_PRIMITIVES = _FIELD_OPERATIONS | {"square", "sqrt", "exp", "log", "sin", "cos", "fill"}


class ExpressionEngine(Engine):
    """A heuristic: real constants leave no finite class that it could search exhaustively."""

    display_name = full_scope = "formulas"
    has_all_conditions = False

    def __init__(self, symbol: str, grammar: NormalisedGrammar, problem: SearchProblem) -> None:
        self._problem, self._sample = problem, Sample(problem)
        self._code = ProgramCode(problem.code.rules, symbol, problem.code.vocabulary)
        self._is_alone = symbol == problem.code.start
        self.budget_multiplier = 3 if self._is_alone else 1
        self._work = create_work_counter()
        self._archive = Archive(self._sample, self._work)
        self._searches = list(self._create_searches(symbol, grammar))
        self._work_by_search = [0] * len(self._searches)
        self._max_work: float = _MAX_WORK
        self._completed_setting = 0
        self._rounded_drafts: set[tuple[Tokens, bool]] = set()
        self._programs: dict[Tokens, tuple[int, float]] = {}  # bits, and loss on the sample
        self._loss_by_tokens: dict[Tokens, float] = {}
        self._frontier: list[Solution] = []

    def create_stage_queues(self, is_budget_limited: bool) -> list[Iterator[Stage]]:
        return [self._generate_stages()]

    def solve_penalised(
        self,
        setting: int,
        penalty_weights: PenaltyWeights,
        upper_bound: float,
        work_counter: WorkCounter,
    ) -> Solution | None:
        if setting > self._completed_setting:
            self._completed_setting = setting
            with np.errstate(all="ignore"):
                self._run_searches(setting, work_counter)
                start_work = int(self._work.used)
                self._update_frontier()
            # The counter is left unexhausted, so that the caller can ask for other penalties.
            remaining = int(work_counter.limit) - int(work_counter.used)
            work_counter.used += max(min(int(self._work.used) - start_work, remaining - 1), 0)
        objective = LinearObjective(penalty_weights)
        best = min(self._frontier, key=lambda solution: solution.evaluate(objective), default=None)
        return best if best and best.evaluate(objective) < upper_bound else None

    def get_incidental_solutions(self) -> list[Solution]:
        return self._frontier

    def _create_searches(self, symbol: str, grammar: NormalisedGrammar) -> Iterator[Iterator[None]]:
        primitives = _list_free_primitives(symbol, grammar.expansions[ROOT])
        leaves = {Expansion(None, ("COLUMN",)), Expansion(None, ("REAL",))}
        is_algebraic = primitives >= _FIELD_OPERATIONS and leaves <= set(grammar.expansions[ROOT])
        if is_algebraic:
            yield AlgebraicSearch(
                self._sample, primitives, self._archive, self._work
            ).generate_steps()
        if not is_algebraic or len(primitives) + len(leaves) < len(grammar.expansions[ROOT]):
            yield DerivationSearch(
                self._sample, grammar, self._archive, self._work
            ).generate_steps()

    def _generate_stages(self) -> Iterator[Stage]:
        setting = _FIRST_STAGE_WORK if self._is_alone else _PROBE_WORK
        while True:
            yield Stage(setting, work_growth_factor=_STAGE_WORK_GROWTH - 1)
            is_competitive = self._is_alone or self._archive.has_explained(_COMPETITIVE_FRACTION)
            if not is_competitive or setting >= self._max_work:
                return
            setting *= _STAGE_WORK_GROWTH

    def _run_searches(self, total_work: int, work_counter: WorkCounter) -> None:
        """Give the searches equal work, until they have done `total_work` since the start."""
        work, work_by_search = self._work, self._work_by_search
        available = _SEARCH_WORK_FRACTION * (int(work_counter.limit) - int(work_counter.used))
        stop_work = min(total_work, int(work.used) + available)
        while work.used < min(stop_work, self._max_work) and not is_work_exhausted(work_counter):
            index, start_work = work_by_search.index(min(work_by_search)), int(work.used)
            try:
                next(self._searches[index])
            except StopIteration:
                work_by_search[index] = _MAX_WORK
                self._max_work = 0 if min(work_by_search) >= _MAX_WORK else self._max_work
            work_by_search[index] += int(work.used) - start_work
            work_counter.used += int(work.used) - start_work
            if self._archive.is_exact:
                self._max_work = min(self._max_work, int(work.used) + _SHORTENING_WORK)

    def _update_frontier(self) -> None:
        rounder = ConstantRounder(self._sample, self._work)
        for draft in self._archive.list_promising_drafts():
            is_best = draft is self._archive.best
            if not self._rounded_drafts & {(draft.tokens, is_best), (draft.tokens, True)}:
                self._rounded_drafts.add((draft.tokens, is_best))
                for tokens, sample_loss in rounder.generate_programs(draft, is_best):
                    self._add_program(tokens, sample_loss)
        self._frontier, min_sample_loss = [], inf
        for tokens, (bits, sample_loss) in sorted(self._programs.items(), key=lambda item: item[1]):
            if sample_loss < min_sample_loss and (loss := self._compute_loss(tokens)) < inf:
                self._frontier.append(Solution(loss, bits, 0, tokens))
                min_sample_loss = sample_loss

    def _add_program(self, tokens: Tokens, sample_loss: float) -> None:
        self._work.used += _WORK_PER_TOKEN * len(tokens)
        for variant in (remove_neutral_operands(tokens), tokens):
            with suppress(MDLCodeError):  # the grammar does not derive it
                self._programs[variant] = self._code.length_bits(Program(variant)), sample_loss
                return

    def _compute_loss(self, tokens: Tokens) -> float:
        """Return the loss on all rows. It is infinite for a program that must not be returned."""
        if tokens not in self._loss_by_tokens:
            problem, program = self._problem, Program(tokens)
            self._work.used += _WORK_PER_TOKEN_ROW * len(tokens) * problem.n_rows
            values = problem.conditions.evaluate_tokens(tokens, {})
            # A formula could otherwise avoid its largest errors by leaving its own domain.
            is_undefined = ~np.isfinite(values)
            for name in {token.column for token in tokens if isinstance(token, ColumnValue)}:
                column = problem.conditions.evaluate_tokens((ColumnValue(name),), {})
                is_undefined = is_undefined & np.isfinite(column)
            is_valid = not is_undefined.any() and not problem.measure_violations(program)
            loss = problem.compute_row_losses(Program(tokens[-1:]), {0: values}).sum()
            self._loss_by_tokens[tokens] = float(loss) if is_valid else inf
        return self._loss_by_tokens[tokens]


def _list_free_primitives(symbol: str, expansions: Collection[Expansion]) -> set[str]:
    """Return the algebraic primitives that take any expression of `symbol` as each argument."""
    return {
        call.name
        for call, symbols in expansions
        if call
        and call.name in _ALGEBRAIC_PRIMITIVES
        and (set(symbols) == {symbol} or (call.name, symbols) == ("fill", ("COLUMN", "REAL")))
    }
