"""The stages of the binned tree engine, and the decoding of its trees."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from mdlcode.grammar.tokens import IF, Tokens
from mdlcode.kernels.work_counter import StopReason, WorkCounter, stop_work
from mdlcode.search.conditions.candidates import ConditionUse
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.outputs import OutputFitter
from mdlcode.search.engines.tree.binned.chains import build_split_chains
from mdlcode.search.engines.tree.binned.context import Subproblem
from mdlcode.search.engines.tree.binned.leaves import LeafModel, OutputTable
from mdlcode.search.engines.tree.binned.solver import BinnedSolver
from mdlcode.search.engines.tree.stages import DepthEngine, SearchLimits, TreeBits
from mdlcode.search.objective import PenaltyWeights
from mdlcode.search.patterns import ConditionForm
from mdlcode.search.problem import SearchProblem, Solution, Stage
from mdlcode.utils.arrays import Int64Array

_MAX_PARTIAL_DEPTH = 6  # deeper stages would rarely finish
# With labels the faster engines go first, since their optimum may satisfy the constraints.
_LABEL_START_DELAY_WORK = 10_000_000


class BinnedTreeEngine(DepthEngine):
    """Exact for labels, two-class probabilities and the squared loss, under all constraints."""

    def __init__(
        self, problem: SearchProblem, bits: TreeBits, model: LeafModel, config: EngineConfig
    ) -> None:
        constraints, is_numeric = problem.constraints, problem.loss_matrix.row_loss is not None
        # Moving a threshold to a shorter one can make a leaf too small, and its cost is known only
        # for labels. Without a penalty, no threshold counts as dominated.
        if is_numeric or constraints.min_samples_leaf:
            config = config._replace(min_bit_penalty=0)
        forms = [ConditionForm("CONDITION")]
        self._candidates = problem.conditions.build_candidates(forms, ConditionUse.SPLIT, config)
        self._chains = build_split_chains(self._candidates, constraints, problem.n_rows)
        self._split_lengths = self._candidates.lengths[self._chains.condition_ids] + bits.split
        self._leaf_bits, self._model = bits.leaf, model
        self._max_size = problem.n_rows if constraints.max_size is None else constraints.max_size
        self._solver = BinnedSolver(self._chains, model.statistics, config.n_threads)
        growth_factor = max(len(self._split_lengths) / 2, 2)
        super().__init__(problem, bits, self._split_lengths, growth_factor, model.output_lengths)
        self.has_all_conditions = self._candidates.is_complete or not self._max_depth
        self.is_refinable = self._candidates.is_refinable
        self.n_words = self._candidates.bitsets.size

    def create_stage_queues(self, is_budget_limited: bool) -> list[Iterator[Stage]]:
        depths = range(2, min(self._max_size, _MAX_PARTIAL_DEPTH + 1))
        first, *later = self._generate_depth_stages(depths)
        if self._problem.loss_matrix.row_loss is None:
            first = first._replace(start_delay_work=_LABEL_START_DELAY_WORK)
        return [iter([first, *later])]

    def solve_penalised(
        self,
        limits: SearchLimits,
        penalty_weights: PenaltyWeights,
        upper_bound: float,
        work_counter: WorkCounter,
    ) -> Solution | None:
        per_bit, per_branch = map(float, penalty_weights)
        table = self._model.get_output_table(per_bit)
        leaf_lengths = (table.lengths + self._leaf_bits).astype(np.float64)
        outputs = table.outputs._replace(costs=per_bit * leaf_lengths)
        ranks = int(outputs.ranks.min()), int(outputs.ranks.max())
        problem = Subproblem(0, self._problem.n_rows, limits.depth, self._max_size, *ranks)
        split_costs = per_bit * self._split_lengths + per_branch
        tree = self._solver.find_best_tree(
            outputs, split_costs, problem, float(upper_bound), work_counter
        )
        if not table.is_complete:  # the result then proves nothing
            stop_work(work_counter, StopReason.OUT_OF_MEMORY)
        if tree is None:
            return None
        return self._decode_tree(iter(tree.nodes.tolist()), table, np.arange(problem.stop))

    @cached_property
    def _fitter(self) -> OutputFitter:
        return OutputFitter(self._problem)

    def _decode_tree(self, nodes: Iterator[int], table: OutputTable, rows: Int64Array) -> Solution:
        """Decode the next subtree, and compute its loss from its `rows`."""
        if (split := next(nodes)) < 0:
            if table.tokens:
                token, bits = table.tokens[~split], table.lengths.item(~split)
                loss = self._model.compute_loss(table, ~split, rows)
            else:
                token, loss, bits = self._fitter.fit_output(rows, 0)
            return Solution(loss, bits + self._leaf_bits, 0, (token,))
        is_true = np.unpackbits(self._chains.bitsets[split].view(np.uint8), bitorder="little")[rows]
        sides = [self._decode_tree(nodes, table, rows[is_true == value]) for value in (1, 0)]
        first, second = sides[::-1] if self._chains.is_negated[split] else sides
        condition: Tokens = self._candidates.tokens[self._chains.condition_ids[split]]
        return Solution(
            first.loss + second.loss,
            first.bits + second.bits + self._split_lengths.item(split),
            first.n_branches + second.n_branches + 1,
            (IF, *condition, *first.tokens, *second.tokens),
        )
