import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import mdlcode
from mdlcode import MDLClassifier, MDLRegressor


@pytest.fixture(scope="module")
def rows(loans):
    frame = loans.to_pandas()
    return frame.drop(columns="verdict"), frame["verdict"]


def list_expected_failures(_):
    return {"check_sample_weight_equivalence_on_dense_data": "Repeated rows are not independent."}


@parametrize_with_checks(
    [MDLClassifier("tree", max_depth=3), MDLRegressor("tree", max_depth=3)],
    expected_failed_checks=list_expected_failures,
)
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


def test_it_selects_what_select_does_and_survives_pickle(rows, selection, loans):
    fitted = clone(MDLClassifier("tree")).fit(*rows)
    assert (fitted.selection_.program, fitted.selection_.bound) == (
        selection.program,
        selection.bound,
    )
    copy = pickle.loads(pickle.dumps(fitted))
    assert copy.predict(rows[0]).tolist() == selection.predict(loans).tolist()
    with pytest.warns(UserWarning, match="feature names"):
        assert copy.predict(rows[0].to_numpy()).tolist() == selection.predict(loans).tolist()


def test_pipelines_cross_validation_and_grid_search_take_raw_frames(rows, loans):
    pipeline = make_pipeline(FunctionTransformer(), MDLClassifier("tree"))
    assert cross_val_score(pipeline, loans.drop("verdict"), loans["verdict"], cv=2).min() > 0.9
    search = GridSearchCV(MDLClassifier("tree", delta=0.025), {"max_depth": [0, 2]}, cv=2)
    assert search.fit(*rows).best_params_ == {"max_depth": 2}


@pytest.mark.parametrize("grammar", ["tree", "rule_list", "rule_set"])
def test_probabilities_are_smoothed_frequencies(rows, grammar):
    fitted = MDLClassifier(grammar).fit(*rows)
    granted = fitted.predict_proba(rows[0])[:, 0]
    assert 0 < granted.min() < granted.max() < 1
    for value in np.unique(granted):
        assert value == pytest.approx((rows[1][granted == value] == "grant").mean(), abs=0.02)


def test_a_scorecards_probabilities_rise_with_the_score():
    rng = np.random.default_rng(0)
    votes = rng.random((3000, 3)) < 0.5
    labels = rng.random(3000) < np.array([0.02, 0.2, 0.8, 0.98])[votes.sum(axis=1)]
    fitted = mdlcode.MDLClassifier("scorecard").fit(votes, labels)
    chances = fitted.predict_proba(np.tri(4, 3, -1, dtype=bool))[:, 1]
    assert chances == pytest.approx([0.02, 0.2, 0.8, 0.98], abs=0.04)


def draw_noise(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(200, 120)), rng.integers(2, size=200)


@pytest.mark.parametrize("rule", ["mdl", "tight"])
def test_behind_a_fitted_step_it_predicts_but_withholds_the_bound(rule, tmp_path):
    features, labels = draw_noise(0)
    pipeline = make_pipeline(LinearDiscriminantAnalysis(), MDLClassifier("stump", rule=rule))
    with pytest.warns(UserWarning, match="LinearDiscriminantAnalysis"):
        pipeline.fit(features, labels)
    assert pipeline.score(features, labels) > 0.8
    pipeline[-1].selection_.save(tmp_path / "model.json")
    model = mdlcode.load(tmp_path / "model.json")
    assert (model.bound, model.guarantees, model.select_candidate(0).bound) == (1, [], 1)
    assert "No bound is given" in str(model)
    # The same rows, with the pipeline hidden, get a false certificate.
    assert clone(pipeline[-1]).fit(pipeline[0].transform(features), labels).selection_.bound < 0.5


def test_stateless_and_frozen_steps_keep_the_bound():
    frozen = FrozenEstimator(StandardScaler().fit(draw_noise(1)[0]))
    pipeline = make_pipeline(FunctionTransformer(np.tanh), frozen, MDLClassifier("stump"))
    assert pipeline.fit(*draw_noise(0))[-1].selection_.withheld is None


@pytest.mark.parametrize("rule", ["mdl", "tight"])
def test_a_transformer_is_fitted_on_rows_that_are_never_certified(rule):
    for seed in range(3):
        model = MDLClassifier("stump", rule=rule, transformer=LinearDiscriminantAnalysis()).fit(
            *draw_noise(seed)
        )
        assert model.selection_.n_rows + model.selection_.n_pilot_rows == 200 - 35
        assert 0.5 <= model.selection_.bound < 1
    features, _ = draw_noise(0)
    labels = features[:, 0] + features[:, 1] > 0
    assert model.fit(features[:, :3], labels).score(features[:, :3], labels) > 0.85


def test_fit_takes_groups_weights_and_a_lazy_frame(loans):
    features, labels = loans.select("income", "region").lazy(), loans["verdict"]
    model = MDLClassifier("stump").fit(
        features, labels, sample_weight=loans["age"], groups=np.arange(600) // 2
    )
    assert model.selection_.n_groups == model.selection_.n_rows // 2
    assert model.selection_.weight_cap <= 79
    assert len(model.predict(features)) == 600
