"""The general engine's stages: exhaustive enumeration by length, and local search."""

from collections.abc import Iterator, Sequence
from itertools import count
from math import inf
from typing import NamedTuple

from mdlcode.grammar import Program, ProgramCode
from mdlcode.grammar.tokens import Tokens
from mdlcode.kernels.work_counter import StopReason, WorkCounter, stop_work
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.general.baseline import derive_baseline
from mdlcode.search.engines.general.compound_terminals import IntervalEnumerator, SubsetEnumerator
from mdlcode.search.engines.general.enumerator import ProgramEnumerator
from mdlcode.search.engines.general.expression_cache import ExpressionCache
from mdlcode.search.engines.general.frontier import Frontier
from mdlcode.search.engines.general.local_search import LocalSearch, SearchContext
from mdlcode.search.engines.general.productions import ROOT, NormalisedGrammar, get_tokens
from mdlcode.search.engines.general.rows import RowLayout
from mdlcode.search.engines.general.scorers import create_scorers
from mdlcode.search.engines.general.screening import ValueScreener, find_screenable_scorer
from mdlcode.search.engines.general.terminals import (
    ConditionEnumerator,
    TerminalEnumerator,
    ValueEnumerator,
)
from mdlcode.search.engines.general.work import CacheFullError, WorkAccount, WorkExhaustedError
from mdlcode.search.objective import PenaltyWeights
from mdlcode.search.problem import Engine, SearchProblem, Size, Solution, Stage
from mdlcode.vocabulary import ColumnValue, Condition, Label

# One heuristic stage each. A wider beam finds better programs, with about 4 times the work.
_BEAM_WIDTHS, _BEAM_WORK_GROWTH = (1, 3, 8, 24), 4
_WORK_GROWTH_PER_BIT = 1.5
# The local search runs again only for a penalty that differs by more than this ratio. A lower
# ratio fills in the frontier, and mostly finds the same programs again.
_MIN_PENALTY_RATIO = 1.4
# Values screened by the first stage, and the growth per stage: each stalled stage is delayed.
_FIRST_SCREENING_COUNT, _SCREENING_GROWTH = 2_000_000, 4
_WORK_PER_SOLVE = 200_000
_CONSTANT_TERMINALS = {"LABEL", "INT", "REAL"}


class HeuristicSetting(NamedTuple):
    beam_width: int


class ExactSetting(NamedTuple):
    max_bits: float


class ScreeningSetting(NamedTuple):
    max_count: int


class GeneralEngine(Engine):
    display_name = "programs"
    full_scope = "programs"
    budget_multiplier = 5

    def __init__(
        self, symbol: str, alternatives: Sequence[int], problem: SearchProblem, config: EngineConfig
    ) -> None:
        self._problem = problem
        self._code = ProgramCode(problem.code.rules, symbol, problem.code.vocabulary)
        grammar = NormalisedGrammar(problem.code.rules, symbol, alternatives)
        labels = (token for token in grammar.fixed_tokens.values() if isinstance(token, Label))
        rows, account = RowLayout(problem, labels), WorkAccount()
        terminals = {
            name: _create_terminal_enumerator(name, grammar, rows, config)
            for name in grammar.terminals
        }
        cache = ExpressionCache(grammar, terminals, rows, account)
        frontier = Frontier(config.min_bit_penalty, problem.max_loss * problem.n_rows)
        baseline = derive_baseline(grammar, problem)
        loss = float(rows.compute_row_losses(rows.evaluate_tokens(get_tokens(baseline))).sum())
        frontier.add_program(loss, grammar.count_bits(baseline), lambda: baseline)
        scorers = list(create_scorers(grammar, cache, rows, frontier))
        self._context = SearchContext(grammar, cache, rows, scorers, frontier, account)
        self.enumerator = ProgramEnumerator(scorers, cache, account)
        scorer = find_screenable_scorer(scorers, grammar, rows)
        self.screener = ValueScreener(scorer, grammar, rows, account) if scorer else None
        self._tried_penalties: dict[int, list[float]] = {width: [] for width in _BEAM_WIDTHS}
        self._length_by_tokens: dict[Tokens, int] = {}
        self._n_solves = 0

        self.has_all_conditions = all(terminal.is_complete for terminal in terminals.values())
        self.is_refinable = any(terminal.is_refinable for terminal in terminals.values())
        self.n_words = sum(terminal.n_words for terminal in terminals.values())
        min_bits = grammar.compute_min_bits(
            lambda name: terminals[name].min_bits if terminals[name].is_complete else 0
        )
        self.min_size_with_condition = Size(int(min_bits[ROOT]))
        self.min_loss = rows.compute_irreducible_loss(_list_readable_columns(grammar, problem))

    def create_stage_queues(self, is_budget_limited: bool) -> list[Iterator[Stage]]:
        heuristic_stages = (
            Stage(HeuristicSetting(width), work_growth_factor=_BEAM_WORK_GROWTH)
            for width in _BEAM_WIDTHS
        )
        return [heuristic_stages, self._generate_screening_stages(), self._generate_size_stages()]

    def solve_penalised(
        self,
        setting: HeuristicSetting | ScreeningSetting | ExactSetting,
        weights: PenaltyWeights,
        upper_bound: float,
        work_counter: WorkCounter,
    ) -> Solution | None:
        self._n_solves += 1
        self._context.account.counter = work_counter
        try:
            self._context.account.charge_work(_WORK_PER_SOLVE)
            if isinstance(setting, ExactSetting):
                self.enumerator.score_programs(setting.max_bits)
            elif isinstance(setting, ScreeningSetting):
                assert self.screener is not None
                self.screener.screen_values(setting.max_count)
            else:
                self._search_locally(setting.beam_width, weights.per_bit)
        except WorkExhaustedError:
            pass
        except CacheFullError:
            stop_work(work_counter, StopReason.OUT_OF_MEMORY)
        best = self._build_solution(self._context.frontier.find_best_length(weights.per_bit))
        return best if best.loss + weights.per_bit * best.bits < upper_bound else None

    def get_incidental_solutions(self) -> list[Solution]:
        return [self._build_solution(bits) for bits in self._context.frontier.entries]

    def _generate_screening_stages(self) -> Iterator[Stage]:
        max_count = _FIRST_SCREENING_COUNT
        # The screener falls behind if the driver needed no solve for a stage.
        while self.screener and not self.screener.is_finished:
            yield Stage(ScreeningSetting(max_count), work_growth_factor=_SCREENING_GROWTH - 1)
            if self.screener.n_screened < max_count:
                return
            max_count *= _SCREENING_GROWTH

    def _generate_size_stages(self) -> Iterator[Stage]:
        for bits in count(self.enumerator.completed_bits + 1):
            n_solves = self._n_solves
            scope = f"programs of up to {bits} bits"
            yield Stage(ExactSetting(bits), scope, Size(bits + 1), _WORK_GROWTH_PER_BIT)
            # If the driver needed no solve for a stage, no longer program can be optimal either.
            if self.enumerator.is_exhausted or n_solves == self._n_solves:
                break
        yield Stage(ExactSetting(inf), self.full_scope)

    def _search_locally(self, beam_width: int, bit_penalty: float) -> None:
        tried = self._tried_penalties[beam_width]
        if all(max(bit_penalty, old) > _MIN_PENALTY_RATIO * min(bit_penalty, old) for old in tried):
            LocalSearch(self._context, bit_penalty, beam_width).run()
            tried.append(bit_penalty)

    def _build_solution(self, bits: int) -> Solution:
        loss, derivation = self._context.frontier.entries[bits]
        tokens = get_tokens(derivation)
        if tokens not in self._length_by_tokens:  # the grammar may have a shorter derivation
            self._length_by_tokens[tokens] = self._code.length_bits(Program(tokens))
        loss = round(loss) if self._problem.has_integer_losses else loss
        return Solution(loss, self._length_by_tokens[tokens], 0, tokens)


def _create_terminal_enumerator(
    terminal: str, grammar: NormalisedGrammar, rows: RowLayout, config: EngineConfig
) -> TerminalEnumerator:
    match terminal:
        case "CONDITION" | "LITERAL":
            return ConditionEnumerator(terminal, rows, config)
        case "INTERVAL":
            return IntervalEnumerator(rows, config)
        case "SUBSET":
            return SubsetEnumerator(rows)
    return ValueEnumerator(terminal, grammar, rows)


def _list_readable_columns(grammar: NormalisedGrammar, problem: SearchProblem) -> list[str]:
    if set(grammar.terminals) - grammar.fixed_tokens.keys() - _CONSTANT_TERMINALS:
        return list(problem.code.vocabulary.columns)
    tokens = grammar.fixed_tokens.values()
    return [token.column for token in tokens if isinstance(token, ColumnValue | Condition)]
