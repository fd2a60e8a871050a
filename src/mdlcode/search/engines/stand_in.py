"""Numeric and probability outputs for engines that know only labels.

The engine solves a classification problem whose classes stand for the loss matrix's outputs. Each
output of its program is then refitted to the rows that it decides.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.grammar import ProgramCode
from mdlcode.kernels.work_counter import WorkCounter
from mdlcode.losses.matrix import LossMatrix
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.leaf_fitting import LeafFitter
from mdlcode.search.objective import LinearObjective, PenaltyWeights
from mdlcode.search.problem import Engine, GrammarPattern, SearchProblem, Solution, Stage
from mdlcode.tables import Scalar
from mdlcode.vocabulary import Constant, Label, Probabilities, Vocabulary
from mdlcode.vocabulary.values import LabelCode

_MAX_STAGES = 4  # further ones only fit the stand-in's rounding


class StandIn:
    """The classification problem, and the conversion of its solutions."""

    def __init__(self, problem: SearchProblem, symbol: str) -> None:
        matrix, vocabulary = problem.loss_matrix, problem.code.vocabulary
        classes = list(range(len(matrix.outputs)))
        # Classes are ranks by score, which is how an engine orders them without `pos_label`.
        scores = [_get_score(output, problem.constraints.pos_label) for output in matrix.outputs]
        order = np.argsort(scores, kind="stable")
        self._outputs, losses = [matrix.outputs[index] for index in order], matrix.values[:, order]
        label_code = LabelCode(dict.fromkeys(map(str, classes), 1), True, classes)
        try:
            code = ProgramCode(
                problem.code.rules, symbol, Vocabulary(vocabulary.columns, label_code)
            )
        except MDLCodeError:
            raise MDLCodeError(
                f"No engine searches the rule {symbol!r} for this loss. Use a built-in grammar, or "
                "one whose outputs are all LABEL."
            ) from None
        # Each row's least loss is the same for every program, and would only weaken the bounds.
        excess_losses = np.ascontiguousarray(losses - losses.min(axis=1, keepdims=True))
        self.problem = replace(
            problem,
            code=code,
            loss_matrix=LossMatrix(matrix.group_ids, excess_losses, classes),
            constraints=replace(problem.constraints, pos_label=None),
        )
        self._leaf_fitter = LeafFitter(problem)
        self._class_bits = self.problem.output_bits.tolist()

    def refit_solution(self, solution: Solution, per_bit: float) -> Solution:
        """Replace each class by the best output for the rows that it decides."""
        tokens, indices, bits = list(solution.tokens), [], solution.bits
        for index, token in enumerate(solution.tokens):
            if isinstance(token, Label):
                tokens[index] = self._outputs[class_id := cast(int, token.value)]
                bits -= self._class_bits[class_id]
                indices.append(index)
        refitted = self._leaf_fitter.refit_outputs(tuple(tokens), indices, per_bit)
        bits += refitted.output_bits
        return Solution(refitted.loss, bits, solution.n_branches, refitted.tokens)


def _get_score(output: Constant | Probabilities, pos_label: Scalar | None) -> float:
    if isinstance(output, Constant):
        return float(output.value)
    return dict(output.list_items()).get(cast(Scalar, pos_label), 0)


class StandInEngine(Engine):
    has_all_conditions = False

    def __init__(self, stand_in: StandIn, pattern: GrammarPattern, config: EngineConfig) -> None:
        self._stand_in = stand_in
        self._engine = pattern.create_engine(stand_in.problem, config)
        self._baselines = list(pattern.get_baseline_solutions(stand_in.problem))
        self.display_name, self.full_scope = self._engine.display_name, self._engine.full_scope
        self.n_words = self._engine.n_words

    def create_stage_queues(self, is_budget_limited: bool) -> list[Iterator[Stage]]:
        stages = zip(range(_MAX_STAGES), self._engine.create_stage_queues(True)[0], strict=False)
        return [
            (
                Stage(stage.setting, work_growth_factor=stage.work_growth_factor)
                for _, stage in stages
            )
        ]

    def solve_penalised(
        self,
        setting: Any,
        penalty_weights: PenaltyWeights,
        upper_bound: float,
        work_counter: WorkCounter,
    ) -> Solution | None:
        objective = LinearObjective(penalty_weights)
        baseline_cost = min(baseline.evaluate(objective) for baseline in self._baselines)
        solution = self._engine.solve_penalised(
            setting, penalty_weights, baseline_cost, work_counter
        )
        if solution is None:
            return None
        solution = self._stand_in.refit_solution(solution, penalty_weights.per_bit)
        return solution if solution.evaluate(objective) < upper_bound else None
