"""The heuristic engine for large trees, numeric and probability leaves, and constraints."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import floor, log

import numpy as np

from mdlcode.grammar import Program
from mdlcode.grammar.tokens import IF, AnyToken, Tokens
from mdlcode.kernels.work_counter import WorkCounter, is_work_exhausted
from mdlcode.search.engines.outputs import FittedOutput, OutputFitter, choose_output
from mdlcode.search.engines.sampling import get_binned_features, sample_problem
from mdlcode.search.engines.tree.histogram.data import MAX_DEPTH, create_tree_data
from mdlcode.search.engines.tree.histogram.growth import grow_tree
from mdlcode.search.engines.tree.histogram.pruning import prune_by_penalty, prune_to_size
from mdlcode.search.engines.tree.stages import TreeBits
from mdlcode.search.objective import LinearObjective, PenaltyWeights
from mdlcode.search.problem import Engine, SearchProblem, Size, Solution, Stage
from mdlcode.utils.arrays import Array, Float64Array, Int64Array

# The stages: the most work that look-ahead may take, in multiples of greedy growth.
_GREEDY, _EFFORTS = 0, (40, 200)
# The parts of the remaining work that one look-ahead takes. Lower penalties may follow, unless the
# tree has reached `max_size`.
_WORK_SHARE, _WORK_SHARE_AT_MAX_SIZE = 0.4, 0.85
# A tree is grown anew each time the penalty falls by this factor: time against fit to the penalty.
_GREEDY_GRID_RATIO, _LOOKAHEAD_GRID_RATIO, _MAX_SIZE_GRID_RATIO = 6.0, 4.0, 1.3
_MIN_RELATIVE_PENALTY = 1e-7  # of the root's loss; below it a split fits rounding error
_N_SIZE_BISECTIONS = 12
_TYPICAL_NUMERIC_LEAF_BITS = 8
# The work of the steps in Python.
_WORK_PER_NODE, _WORK_PER_LABEL_LEAF, _WORK_PER_NUMERIC_LEAF = 2_000, 20_000, 200_000


@dataclass
class _GrownTree:
    nodes: Array
    rows: Int64Array
    work: int
    outputs: dict[int, list[FittedOutput]] = field(default_factory=dict)  # by node, on demand


class HistogramTreeEngine(Engine):
    """Keeps every tree that it grows, so that a solve at a similar penalty only prunes."""

    display_name = full_scope = "trees"
    has_all_conditions = False

    def __init__(self, problem: SearchProblem, bits: TreeBits) -> None:
        self._problem, self._bits = problem, bits
        self._sample = sample = sample_problem(problem)
        self._features = features = get_binned_features(sample)
        self._fitter, self._data = OutputFitter(sample), create_tree_data(sample, features)
        self._trees: dict[tuple[int, float], _GrownTree] = {}  # by effort and mean split cost
        self._solutions: dict[Tokens, Solution] = {}
        max_size, max_depth = problem.constraints.max_size, problem.max_depth
        self._max_size = sample.n_rows if max_size is None else max_size
        self._max_depth = min(
            MAX_DEPTH if max_depth is None else max_depth, MAX_DEPTH, self._max_size
        )
        is_numeric = problem.loss_matrix.row_loss is not None
        leaf_bits = _TYPICAL_NUMERIC_LEAF_BITS if is_numeric else float(problem.output_bits.mean())
        self._work_per_leaf = _WORK_PER_NUMERIC_LEAF if is_numeric else _WORK_PER_LABEL_LEAF
        self._bits_by_bin = features.lengths + (bits.split + bits.leaf + leaf_bits)
        root_loss = self._fitter.fit_output(self._data.rows, 0).loss
        self._min_split_cost = max(_MIN_RELATIVE_PENALTY * root_loss, 1e-300)
        self.n_words = features.bins.size // 8
        self.min_size_with_condition = Size(bits.split + 2 * bits.leaf, 1)

    def create_stage_queues(self, is_budget_limited: bool) -> list[Iterator[Stage]]:
        efforts = (_GREEDY, *_EFFORTS) if self._features.n_features else ()
        return [map(Stage, efforts)]

    def solve_penalised(
        self,
        effort: int,
        penalty_weights: PenaltyWeights,
        upper_bound: float,
        work_counter: WorkCounter,
    ) -> Solution | None:
        scale = self._sample.n_rows / self._problem.n_rows
        per_bit, per_branch = (scale * weight for weight in penalty_weights)
        costs = per_bit * self._bits_by_bin + per_branch
        greedy = self._get_tree(_GREEDY, costs, _GREEDY_GRID_RATIO, 0, work_counter)
        if effort != _GREEDY:
            # A size limit acts as a higher penalty, which is the one to look ahead with.
            size_penalty = self._find_size_penalty(greedy, costs)
            share = _WORK_SHARE_AT_MAX_SIZE if size_penalty else _WORK_SHARE
            ratio = _MAX_SIZE_GRID_RATIO if size_penalty else _LOOKAHEAD_GRID_RATIO
            remaining = int(work_counter.limit) - int(work_counter.used)
            allowance = int(min(effort * greedy.work, share * remaining))
            if allowance > greedy.work:
                self._get_tree(effort, costs + size_penalty, ratio, allowance, work_counter)
        pruned = [(*self._prune_tree(tree, costs), tree) for tree in self._trees.values()]
        _, sizes, tree = min(pruned, key=lambda item: item[0])
        solution = self._build_solution(tree, sizes, per_bit, work_counter)
        return (
            solution if solution.evaluate(LinearObjective(penalty_weights)) < upper_bound else None
        )

    def _get_tree(
        self, effort: int, costs: Float64Array, ratio: float, allowance: int, counter: WorkCounter
    ) -> _GrownTree:
        """Return the tree that is grown at a nearby penalty of a geometric grid."""
        mean_cost = ratio ** floor(log(max(costs.mean(), self._min_split_cost), ratio) + 0.25)
        if (effort, mean_cost) not in self._trees:
            if self._trees and is_work_exhausted(counter):
                return next(reversed(self._trees.values()))
            split_costs = mean_cost * (costs / costs.mean() if costs.any() else costs + 1)
            data = self._data._replace(
                split_costs=split_costs,
                min_split_cost=float(split_costs.min()),
                rows=self._data.rows.copy(),
            )
            start_work = int(counter.used)
            nodes = data.nodes[: grow_tree(data, self._max_depth, allowance, counter)].copy()
            work = int(counter.used) - start_work
            self._trees[effort, mean_cost] = _GrownTree(nodes, data.rows, work)
        return self._trees[effort, mean_cost]

    def _find_size_penalty(self, tree: _GrownTree, costs: Float64Array) -> float:
        """Return the least extra cost per split at which the pruned tree is within `max_size`."""
        sizes = np.empty(len(tree.nodes), np.int64)
        prune_by_penalty(tree.nodes, costs, sizes)
        if sizes[0] <= self._max_size:
            return 0
        low, high = self._min_split_cost, float(tree.nodes[0]["loss"])
        for _ in range(_N_SIZE_BISECTIONS):
            middle = (low * high) ** 0.5
            prune_by_penalty(tree.nodes, costs + middle, sizes)
            low, high = (low, middle) if sizes[0] <= self._max_size else (middle, high)
        return high

    def _prune_tree(self, tree: _GrownTree, costs: Float64Array) -> tuple[float, Int64Array]:
        """Return the best pruning's cost, and its subtrees' sizes, which are 0 at its leaves."""
        sizes = np.empty(len(tree.nodes), np.int64)
        cost = prune_by_penalty(tree.nodes, costs, sizes)
        if sizes[0] > self._max_size:
            cost = prune_to_size(tree.nodes, costs, sizes, self._max_size)
        return cost, sizes

    def _build_solution(
        self, tree: _GrownTree, sizes: Int64Array, per_bit: float, work_counter: WorkCounter
    ) -> Solution:
        tokens: list[AnyToken] = []
        loss, bits, stack, n_fitted = 0.0, 0, [0], len(tree.outputs)
        while stack:
            split_bin, false_child, start, stop, _ = tree.nodes.item(index := stack.pop())
            if sizes[index]:
                tokens += (IF, *self._features.tokens[split_bin])
                bits += self._bits.split + self._features.lengths.item(split_bin)
                stack += [false_child, index + 1]
                continue
            if index not in tree.outputs:
                tree.outputs[index] = self._fitter.list_outputs(tree.rows[start:stop])
            output = choose_output(tree.outputs[index], per_bit)
            tokens.append(output.token)
            loss, bits = loss + output.loss, bits + self._bits.leaf + output.bits
        n_fitted = len(tree.outputs) - n_fitted
        work_counter.used += _WORK_PER_NODE * len(tokens) + self._work_per_leaf * n_fitted
        if (key := tuple(tokens)) not in self._solutions:
            if self._sample is not self._problem:
                loss = float(self._problem.compute_row_losses(Program(key)).sum())
            self._solutions[key] = Solution(loss, bits, key.count(IF), key)
        return self._solutions[key]
