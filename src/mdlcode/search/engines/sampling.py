"""The rows and binned features on which the histogram engines choose a program's structure."""

import numpy as np

from mdlcode.search.conditions.bins import BinnedFeatures, bin_candidates
from mdlcode.search.conditions.candidates import ConditionUse
from mdlcode.search.config import EngineConfig
from mdlcode.search.patterns import ConditionForm
from mdlcode.search.problem import SearchProblem

# More rows choose the structure more reliably, and take proportionally longer.
_MAX_ROWS = 400_000


def sample_problem(problem: SearchProblem) -> SearchProblem:
    """Return `problem`, or a random sample of its rows if they are many."""
    if problem.n_rows <= _MAX_ROWS:
        return problem

    def draw_sample() -> SearchProblem:
        keys = np.random.PCG64(0).random_raw(problem.n_rows)
        return problem.take_rows(np.sort(keys.argpartition(_MAX_ROWS)[:_MAX_ROWS]))

    return problem.conditions.get_cached("sample", None, draw_sample)


def get_binned_features(problem: SearchProblem) -> BinnedFeatures:
    def build_features() -> BinnedFeatures:
        candidates = problem.conditions.build_candidates(
            [ConditionForm("CONDITION")], ConditionUse.SPLIT, EngineConfig(0)
        )
        return bin_candidates(candidates, problem.n_rows)

    return problem.conditions.get_cached("bins", None, build_features)
