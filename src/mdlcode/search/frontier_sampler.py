"""Samples the Pareto frontier with a few heuristic solves on both sides of the best program."""

from collections.abc import Iterator

from mdlcode.kernels.work_counter import WorkCounter, is_work_exhausted
from mdlcode.search.objective import PenaltyWeights
from mdlcode.search.problem import Engine, Solution

_MAX_BISECTIONS = 6  # frontier points against work
_REDUCED_PENALTY_FRACTIONS = (1 / 2, 1 / 6)  # tried in turn to get one longer program


def sample_frontier(
    engine: Engine,
    simplest: Solution,
    best: Solution,
    bit_penalty: float,
    work_counter: WorkCounter,
) -> Iterator[Solution]:
    """Yield programs between `simplest` and `best`, and one longer than `best`.

    `bit_penalty` is the slope of the objective's level curve at `best`.
    """
    stage = next(engine.create_stage_queues(True)[0], None)
    if stage is None or stage.exact_scope is not None:
        return

    def find_better(per_bit: float, reference: Solution) -> Solution | None:
        if is_work_exhausted(work_counter) or per_bit <= 0:
            return None
        upper_bound = (reference.loss + per_bit * reference.bits) * (1 - 1e-9)
        weights = PenaltyWeights(per_bit)
        return engine.solve_penalised(stage.setting, weights, upper_bound, work_counter)

    edges = [(simplest, best)] if best.bits > simplest.bits else []
    for _, (shorter, longer) in zip(range(_MAX_BISECTIONS), edges, strict=False):
        slope = (shorter.loss - longer.loss) / (longer.bits - shorter.bits)
        if solution := find_better(slope, shorter):
            yield solution
            if shorter.bits < solution.bits < longer.bits:
                edges += [(shorter, solution), (solution, longer)]
    for fraction in _REDUCED_PENALTY_FRACTIONS:
        if solution := find_better(fraction * bit_penalty, best):
            yield solution
            return
