"""Simulations of the guarantees under rate constraints, against the true rates of a known model.

A row's level is normal, with a mean of SEPARATION if it is positive and 0 otherwise. The search is
replaced by the score `level`, so that each run tests only the choice of its threshold.
"""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import mdlcode
from mdlcode import MDLCodeError
from mdlcode.grammar.additive import find_score
from mdlcode.grammar.tokens import find_subtree_ends
from mdlcode.model.guarantees import ErrorRate
from mdlcode.search.engines.registry import list_families
from mdlcode.search.problem import Solution
from mdlcode.selection.rules.base import FamilySolution
from mdlcode.selection.rules.holdout_run import HoldoutRun
from mdlcode.selection.rules.rate_constrained import selection
from tests.selection.simulation import fails_too_often

DELTA, SEPARATION, N_RUNS = 0.1, 2.0, 40
SCORE_PROGRAM = "if 1 * min(max(fill(level, 0), -9), 9) >= 1 then true else false"


@pytest.fixture(autouse=True)
def replace_search(monkeypatch):
    def create_base(code, family):
        program = code.parse(SCORE_PROGRAM)
        return FamilySolution(Solution(0, code.length_bits(program), 1, program.tokens), family)

    def fit_families(run):
        [family] = run.search.families
        best = run._fold_best_by_family[family.symbol]
        run._best_by_family[family.symbol] = best._replace(
            solution=create_base(run.search.problem.code, family)
        )

    monkeypatch.setattr(HoldoutRun, "fit_families", fit_families)
    monkeypatch.setattr(
        selection,
        "_generate_path_solutions",
        lambda task, problems, _: [create_base(problems[0].code, *list_families(task.grammar))],
    )


def compute_true_rates(program, prevalence):
    """Return the true value of each (metric, label)."""
    score = find_score(program.tokens, find_subtree_ends(program.tokens))
    cut = program.tokens[score.stop].value if score else np.inf * (1 - 2 * program.labels[0])
    recall, false_positive_rate = norm.sf(cut - SEPARATION), norm.sf(cut)
    flagged = prevalence * recall + (1 - prevalence) * false_positive_rate
    precisions = {
        True: prevalence * recall / (flagged or 1),
        False: (1 - prevalence) * (1 - false_positive_rate) / (1 - flagged or 1),
    }
    return {
        ("error", None): prevalence * (1 - recall) + (1 - prevalence) * false_positive_rate,
        ("auc", True): norm.cdf(SEPARATION / 2**0.5) if score else 0.5,
        ("recall", True): recall,
        ("recall", False): 1 - false_positive_rate,
        ("false_positive_rate", True): false_positive_rate,
        **{("precision", label): value for label, value in precisions.items()},
        **{("leaf_error", label): 1 - value for label, value in precisions.items()},
    }


def simulate(n_units, prevalence, rows_per_unit=1, **options):
    """Return, for each run that gave a model, whether a guarantee and whether the bound failed."""
    failures = []
    for seed in range(N_RUNS):
        rng = np.random.default_rng(seed)
        labels = rng.random(n_units) < prevalence
        levels = rng.normal(SEPARATION * labels)
        unit_ids = np.arange(n_units).repeat(rows_per_unit)
        groups = unit_ids if rows_per_unit > 1 else False
        try:
            result = mdlcode.select(
                pd.DataFrame({"level": levels[unit_ids]}),
                labels[unit_ids],
                "rule_ensemble",
                delta=DELTA,
                groups=groups,
                n_jobs=1,
                **options,
            )
        except MDLCodeError as error:
            if "would take about" in str(error):
                continue
            raise
        truth = compute_true_rates(result.program, prevalence)
        margins = [
            (item.bound - truth[item.metric, item.label]) * (1 if item.is_upper_bound else -1)
            for item in result.guarantees
        ]
        failures.append((min(margins) < 0, result.bound < truth["error", None]))
    assert len(failures) > N_RUNS / 2
    return list(zip(*failures, strict=True))


@pytest.mark.parametrize(
    ("n_units", "prevalence", "options"),
    [
        (400, 0.05, {"rule": "tight"}),
        (400, 0.4, {"rule": "tight", "min_recall": 0.8}),
        (1500, 0.02, {"rule": "tight", "min_recall": 0.7}),
        (800, 0.4, {"rule": "tight", "min_precision": 0.7, "max_false_positive_rate": 0.2}),
        (200, 0.4, {"rule": "tight", "min_recall": 0.7, "rows_per_unit": 4}),
        (1500, 0.4, {"rule": "mdl", "min_recall": 0.7}),
    ],
)
def test_guarantees_fail_at_most_delta_of_the_time(n_units, prevalence, options):
    guarantee_failures, bound_failures = simulate(n_units, prevalence, **options)
    assert not fails_too_often(guarantee_failures, DELTA)
    assert not fails_too_often(bound_failures, DELTA)


def test_trusting_the_sample_recall_is_caught(monkeypatch):
    monkeypatch.setattr(
        ErrorRate,
        "_bound_error_rate",
        lambda rate, *_: rate.n_errors / rate.n_rows if rate.tested_limit else 1.0,
    )
    guarantee_failures, _ = simulate(400, 0.4, rule="tight", min_recall=0.8)
    assert fails_too_often(guarantee_failures, DELTA)
