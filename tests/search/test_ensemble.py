from unittest.mock import patch

import numpy as np
import polars as pl
import pytest

import mdlcode
from mdlcode.grammar import as_grammar
from mdlcode.grammar.additive import list_scores, match_clipped_column
from mdlcode.grammar.program import evaluate_tokens
from mdlcode.grammar.tokens import find_subtree_ends
from mdlcode.search.config import TUNING
from mdlcode.search.engines.ensemble.linear_algebra import multiply_weighted, solve_ridge
from mdlcode.tables import read_prediction_table

PENALTY = mdlcode.Penalty(per_bit=0.01)
TASKS = {
    "labels": {},
    "brier": {"loss": "brier"},
    "absolute": {"task": "regression"},
    "squared": {"task": "regression", "loss": "squared"},
}


@pytest.fixture(autouse=True)
def limit_work():
    with patch.object(TUNING, "default_work", 100_000_000):
        yield


def make_table(n_rows=1500, seed=0):
    """Return features, and a score with one linear term and one conjunction."""
    random = np.random.default_rng(seed)
    x, u, noise = random.uniform(0, 10, (3, n_rows)).round(1)
    colour = random.choice(["red", "green", "blue"], n_rows)
    score = 0.6 * x + 3 * ((u > 5) & (colour == "red")) - 3.5
    return pl.DataFrame({"x": x, "u": u, "noise": noise, "colour": colour}), score


def draw_targets(score, task, seed=1):
    random = np.random.default_rng(seed)
    if "task" in TASKS[task]:
        return score + random.normal(0, 0.5, len(score))
    return (score + random.logistic(size=len(score)) > 0).astype(int)


def select_ensemble(features, targets, task, grammar="rule_ensemble", **options):
    options = {"rule": PENALTY, "n_jobs": 1, **TASKS[task], **options}
    return mdlcode.select(features, targets, grammar, **options)


def predict_values(result, features):
    """Return the numbers, or the probabilities of the label 1."""
    table = read_prediction_table(features, result.program.columns)
    values = result.program.predict_values(table, [0, 1])
    return values if values.ndim == 1 else values[:, 1]


def list_terms(result):
    tokens = result.program.tokens
    scores = list_scores(tokens, find_subtree_ends(tokens))
    return [term for score in scores for term in score.terms if term.body]


@pytest.mark.parametrize("task", TASKS)
def test_recovers_planted_terms_and_model_file_verifies(task, tmp_path):
    features, score = make_table()
    targets = draw_targets(score, task)
    result = select_ensemble(features, targets, task, max_size=3)
    linear, conjunction = list_terms(result)
    assert match_clipped_column(linear.body).column == "x"
    assert {token.column for token in conjunction.body[1:]} == {"u", "colour"}
    assert abs(conjunction.weight / linear.weight) == pytest.approx(5, rel=0.35)
    result.save(tmp_path / "model.json")
    loaded = mdlcode.load(tmp_path / "model.json")
    assert loaded.program == result.program
    assert loaded.verify(features, targets)


def test_probabilities_are_close_to_the_true_ones():
    features, score = make_table(3000)
    result = select_ensemble(features, draw_targets(score, "brier"), "brier", max_size=3)
    features, score = make_table(seed=2)
    assert np.abs(predict_values(result, features) - 1 / (1 + np.exp(-score))).mean() < 0.05


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1e6, 1e12)])
def test_noise_free_targets_are_fitted_on_any_scale(scale, offset):
    features, score = make_table()
    targets = offset + scale * score
    penalty = mdlcode.Penalty(per_bit=min(1e-6 * scale**2, 1))
    result = select_ensemble(features, targets, "squared", rule=penalty, max_size=3)
    assert np.abs(result.predict(features) - targets).mean() < 0.02 * scale


def test_linear_terms_are_bounded_on_missing_and_extreme_values():
    features, score = make_table()
    features = features.with_columns(features["x"].scatter([3, 70, 900], [None, 1e12, -1e12]))
    result = select_ensemble(features, draw_targets(score, "squared"), "squared", max_size=3)
    rows = features.head(3).with_columns(x=pl.Series([-1e300, None, 1e300]), u=0.0)
    assert result.predict(rows) == pytest.approx([-3.5, -0.5, 2.5], abs=0.7)


def test_absolute_loss_is_robust_to_cauchy_noise():
    features, score = make_table()
    targets = score + 0.3 * np.random.default_rng(3).standard_cauchy(len(score))
    result = select_ensemble(features, targets, "absolute", rule="tight")
    assert np.abs(result.predict(features) - score).mean() < 0.2


@pytest.mark.parametrize("task", ["labels", "brier"])
def test_separates_several_classes(task):
    features, score = make_table()
    labels = np.array(["low", "middle", "high"])[np.digitize(score, [-1.5, 1.5])]
    result = select_ensemble(features, labels, task, max_size=10)
    assert np.mean(result.predict(features) == labels) > 0.93
    assert result.code.parse(str(result.program)) == result.program


@pytest.mark.parametrize(
    ("grammar", "task"),
    [*(("rule_ensemble", task) for task in TASKS), ("scorecard", "brier"), ("scorecard", "labels")],
)
def test_engine_honours_constraints_without_repair(grammar, task):
    features, score = make_table()
    # The true effect of `u` falls again above 8, and the rule on `noise` covers 3% of the rows.
    score = score - 3 * (features["u"] > 8).to_numpy() + 5 * (features["noise"] > 9.7).to_numpy()
    limits = {"max_size": 6, "min_samples_leaf": 120, "monotonic": {"u": 1, "x": 1}}
    with patch("mdlcode.search.repair._MAX_REPAIRED_SIZE", 0):
        result = select_ensemble(features, draw_targets(score, task), task, grammar, **limits)
    assert 3 <= result.program.size <= 6
    table = read_prediction_table(features, result.program.columns)
    for term in list_terms(result):
        assert term.is_linear or evaluate_tokens(term.body, table, {}).sum() >= 120
    for column in limits["monotonic"]:
        curves = [features.with_columns(pl.lit(value).alias(column)) for value in range(11)]
        assert np.diff([predict_values(result, rows) for rows in curves], axis=0).min() >= 0


def test_max_conditions_limits_each_rule():
    features, score = make_table()
    result = select_ensemble(features, draw_targets(score, "brier"), "brier", max_conditions=1)
    assert {len(term.body) for term in list_terms(result) if not term.is_linear} == {1}


def test_weights_decide_between_contradicting_rows():
    features, score = make_table()
    is_trusted = np.arange(len(score)) % 3 == 0
    targets, weights = np.where(is_trusted, score, -score), np.where(is_trusted, 1, 1e-3)
    result = select_ensemble(features, targets, "squared", sample_weight=weights, max_size=3)
    assert np.abs(result.predict(features) - score).mean() < 0.2


def test_balanced_loss_moves_the_threshold_toward_the_rare_class():
    features, score = make_table(3000)
    labels = draw_targets(score - 4, "labels")
    recalls = [
        select_ensemble(features, labels, "labels", loss=loss).predict(features)[labels == 1].mean()
        for loss in (None, "balanced")
    ]
    assert recalls[0] < 0.6 < 0.75 < recalls[1]


def test_program_does_not_depend_on_the_thread_count():
    features, score = make_table()
    targets = draw_targets(score, "brier")
    results = [select_ensemble(features, targets, "brier", rule="tight", n_jobs=n) for n in (1, 2)]
    assert results[0].program == results[1].program
    assert list_terms(results[0])


@pytest.mark.parametrize("task", TASKS)
def test_constant_columns_give_a_constant_program(task):
    features = pl.DataFrame({"a": [1.0] * 60, "b": [None] * 60, "c": ["x"] * 60})
    assert select_ensemble(features, draw_targets(np.zeros(60), task), task).program.size == 0


def test_auto_is_proved_optimal_when_a_tree_reaches_the_irreducible_loss():
    random = np.random.default_rng(0)
    bits = random.integers(2, size=(2000, 3))
    labels = (bits[:, 0] & bits[:, 1]) ^ (random.random(2000) < 0.1)
    assert mdlcode.select(bits, labels, n_jobs=1).optimal


def test_lower_bound_holds_for_the_shortest_ensembles():
    bits = np.random.default_rng(0).integers(2, size=(300, 1))
    result = select_ensemble(bits, bits[:, 0], "labels", rule=mdlcode.Penalty(per_bit=1))
    shortest = result.code.parse("score -1 if x0 > 0 if score >= 0 then 0 else 1")
    assert result.lower_bound <= result.code.length_bits(shortest) <= result.objective


def test_copy_of_a_grammar_for_another_loss_is_refused():
    features, score = make_table(100)
    grammar = mdlcode.Grammar.from_text(as_grammar("rule_ensemble").texts[""])
    with pytest.raises(mdlcode.MDLCodeError, match="Use the form of rule_ensemble_regression"):
        select_ensemble(features, score, "squared", grammar)


def test_kernels_agree_with_numpy():
    random = np.random.default_rng(0)
    design, weights, vectors = random.random((5, 333)), random.random(333), random.random((2, 5))
    gram, solutions = np.empty((5, 5)), vectors.copy()
    multiply_weighted(design, weights, design, gram)
    solve_ridge(gram, 2.0, solutions)
    assert gram == pytest.approx(design * weights @ design.T)
    assert solutions @ (gram + np.diag([0, 2, 2, 2, 2])) == pytest.approx(vectors)
