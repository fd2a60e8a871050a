"""The report's figures on test rows agree with scikit-learn's, and a broken guarantee is shown."""

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace
from sklearn import metrics

import mdlcode
from mdlcode.model.labelled_reading import read_labelled_rows
from mdlcode.report.chart import Axis
from mdlcode.report.classification import compute_calibration_curve
from mdlcode.report.observed_guarantees import observe_guarantees
from mdlcode.tables import ReadOptions
from tests.export.test_report import MARKUP, ParsedPage

ALERT = '<tr class="alert">'


def make_table(seed, n_rows=600):
    rng = np.random.default_rng(seed)
    x, z, noise = rng.normal(size=(3, n_rows)).round(1)
    value = 3.0 * (x > 0) + 2 * (z > 0) + noise
    return pl.DataFrame({"x": x, "z": z, "value": value, "weight": rng.integers(1, 4, n_rows)})


def make_classes(seed, thresholds=(2.5,)):
    table = make_table(seed)
    return table.select("x", "z", "weight", y=np.digitize(table["value"], thresholds))


def observe_on_table(model, table):
    rows, _ = read_labelled_rows(model, table, None, None, None, ReadOptions())
    return observe_guarantees(model, rows)


@pytest.fixture(scope="module")
def regression_model():
    return mdlcode.select(make_table(0), "value", "tree", rule="compress")


@pytest.mark.parametrize(
    "options",
    [
        {"grammar": "tree"},
        {"grammar": "tree", "sample_weight": "weight"},
        {"grammar": "tree", "loss": "brier"},
        {"grammar": "rule_set"},
        {"grammar": "scorecard", "pos_label": 0},
        {"grammar": "rule_ensemble", "loss": "brier"},
    ],
    ids=str,
)
def test_observed_values_equal_those_of_scikit_learn(options):
    model, test = mdlcode.select(make_classes(0), "y", rule="compress", **options), make_classes(1)
    weights = test["weight"].to_numpy() if "sample_weight" in options else None
    labels, predictions = test["y"].to_numpy(), model.predict(test)
    positive = options.get("pos_label", 1)
    auc = metrics.roc_auc_score(
        labels == positive, model.decision_function(test), sample_weight=weights
    )
    scorers = {"recall": metrics.recall_score, "precision": metrics.precision_score}
    for guarantee, estimate in observe_on_table(model, test):
        if score := scorers.get(guarantee.metric):
            expected = score(labels, predictions, pos_label=guarantee.label, sample_weight=weights)
            assert estimate.value == pytest.approx(expected)
        elif guarantee.metric == "auc":
            assert estimate.value == pytest.approx(auc)
    html = model.report(test)
    assert f"{positive}: AUC {auc:.3f}" in html
    assert ALERT not in html
    counts = metrics.confusion_matrix(labels, predictions)
    assert all(f'%">{count}<' in html for count in counts.ravel())


def test_leaf_errors_count_the_rows_of_each_leaf(loan_model, loans):
    observations = observe_on_table(loan_model, loans)
    errors = {
        guarantee.observed: estimate.value
        for guarantee, estimate in observations
        if guarantee.metric == "leaf_error"
    }
    assert list(errors.values()) == pytest.approx(list(errors), abs=0.02)
    assert len(errors) == 3


def test_reversed_labels_contradict_every_guarantee(loan_model, loans):
    test = loans.with_columns(pl.col("verdict").replace({"grant": "refuse", "refuse": "grant"}))
    assert loan_model.report(test).count(ALERT) == 1 + len(loan_model.guarantees)


def test_several_classes_get_a_curve_each_and_an_unseen_class_gets_none():
    model = mdlcode.select(make_classes(0, (1, 4)), "y", "tree", rule="compress")
    text = ParsedPage(model.report(make_classes(1, (1, 4, 6)))).text
    assert [f"{label}: AUC" in text for label in range(4)] == [True, True, True, False]


def test_a_single_test_row_gives_no_curves(loan_model, loans):
    text = ParsedPage(loan_model.report(loans[:1])).text
    assert "These curves need test rows" in text
    assert "no rows" in text


def test_a_model_without_frequencies_says_so(loan_model, loans):
    model = replace(loan_model, class_counts=[], rates=[])
    assert "holds no class frequencies" in model.report(loans)


def test_regression_coverage_is_the_fraction_inside_the_interval(regression_model):
    test = make_table(1)
    low, high = regression_model.predict_interval(test).T
    [(_, estimate)] = observe_on_table(regression_model, test)
    values = test["value"].to_numpy()
    assert estimate.value == pytest.approx(np.mean((low <= values) & (values <= high)), abs=0.01)
    assert ALERT not in regression_model.report(test)
    assert regression_model.report(test.with_columns(pl.col("value") + 9)).count(ALERT) == 2


@pytest.mark.parametrize("values", [[0.0], [2.5] * 3, [1.0, -1e12, None]], ids=str)
def test_degenerate_regression_targets_are_drawn(regression_model, values):
    html = regression_model.report(make_table(1, len(values)).with_columns(value=pl.Series(values)))
    assert "residual" in html
    assert "nan" not in html.replace("Provenance", "")


def test_user_text_is_escaped():
    table = {MARKUP: ["a", "b"] * 100, "y": ["</svg><script>", "</table><script>"] * 100}
    page = ParsedPage(mdlcode.select(table, "y", "tree").report(table))
    assert '</table><script>": AUC' in page.text or '</svg><script>": AUC' in page.text
    assert not {"script", "img"} & set(page.tags)


def test_calibration_bins_keep_equal_probabilities_together():
    positives, negatives = np.array([1.0, 0, 3, 0]), np.array([0.0, 3, 0, 1])
    curve = compute_calibration_curve(np.array([0.2, 0.2, 0.9, 0.9]), positives, negatives)
    assert np.allclose(curve, [[0.2, 0.9], [0.25, 0.75], [4, 4]])


@pytest.mark.parametrize("values", [(0, 0), (-3, -3), (-0.01, 49.9), (1e-9, 3e-9), (-7e20, 1)])
def test_an_axis_spans_its_values(values):
    ticks = Axis.from_values("", values).ticks
    assert 2 <= len(ticks) <= 6
    assert ticks[0] <= values[0] <= values[1] <= ticks[-1]


def test_test_options_need_test_rows(loan_model):
    with pytest.raises(mdlcode.MDLCodeError, match="sep describes the test rows"):
        loan_model.report(sep=";")


def test_the_command_reads_the_test_file(loan_model, loans, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    loan_model.save("model.json")
    loans.rename({"verdict": "outcome"}).write_csv("test.csv")
    cli("report", "model.json", "--test", "test.csv", "--target", "outcome", "--out", "report.html")
    assert (tmp_path / "report.html").read_text("utf-8") == loan_model.report(loans)
