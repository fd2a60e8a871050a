import json
import math
import subprocess
import sys
from datetime import date, timedelta
from functools import partial
from itertools import repeat
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy.stats import norm
from sklearn.svm import SVC

from mdlcode import MDLCodeError, bounds, srm
from mdlcode.srm.certificates import SVM_COSTS, compute_code_length

PENGUINS = Path(__file__).parents[2] / "examples" / "data" / "penguins.csv"
TOWERS = [srm.polynomial_tower, srm.feature_tower, srm.margin_tower]
each_tower = pytest.mark.parametrize("tower", TOWERS, ids=lambda tower: tower.__name__)


def draw_gaussian_classes(seed, m, p=4, shift=1.0):
    """Two Gaussian classes, `shift` from the origin along the first two features."""
    rng = np.random.default_rng(seed)
    y = rng.random(m) < 0.5
    x = rng.normal(size=(m, p))
    x[:, :2] += np.where(y, shift, -shift)[:, None]
    return x, y


def get_best_class(result, family):
    return min(result.families[family], key=lambda row: row.objective)


def test_the_polynomial_tower_finds_the_degree_and_agrees_with_the_formulas():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 5000)
    y = ((x + 1) * x * (x - 1) > 0) ^ (rng.random(5000) < 0.1)
    result = srm.polynomial_tower(x, y, pilot=0)
    assert result.choice.name == "degree 3"
    assert result.optimal
    assert result.hypothesis.roots == pytest.approx([-1, 0, 1], abs=0.02)
    assert ((np.polyval(result.hypothesis.coefficients, x) > 0) == result.predict(x)).all()
    assert result.n_errors == result.choice.n_errors == (result.predict(x) != y).sum()
    for row in result.table:
        assert row.penalty == pytest.approx(bounds.srm_vc_epsilon(row.n, 5000, n=row.n))
    assert result.sample_size == bounds.srm_vc_sample_size(4, 0.1, n=4)
    assert result.nonuniform_cost == result.sample_size - bounds.vc_sample_size(4, 0.05)
    extended_result = srm.polynomial_tower(x, y, pilot=0, min_classes=300)
    assert (len(extended_result.table), extended_result.choice) == (300, result.choice)


@pytest.mark.parametrize(
    "values",
    [
        1 + np.arange(200) * 2.0**-52,
        np.arange(200) * 5e-324,
        np.linspace(-1, 1, 200) * 1.7e308,
        2**62 + np.arange(200),
        np.array([date(2020, 1, 1) + timedelta(day) for day in range(200)], "datetime64[D]"),
    ],
    ids=["adjacent", "tiny", "huge", "long integers", "dates"],
)
@each_tower
def test_the_errors_certified_are_those_of_predict_at_any_scale(tower, values):
    y = np.arange(200) >= 77
    result = tower(values, y, pilot=range(0, 200, 10))
    is_error = np.delete(result.predict(values) != y, range(0, 200, 10))
    assert result.n_errors == is_error.sum() <= result.choice.n_errors <= 5
    assert json.dumps(result.to_dict(), allow_nan=False)
    assert str(result)


@pytest.mark.parametrize("order", ["pilot", "given", "data"])
def test_the_feature_tower_penalises_the_order_only_when_the_rows_choose_it(order):
    x, y = draw_gaussian_classes(0, 6000, p=6)
    result = srm.feature_tower(x, y, order=order, min_classes=4)
    assert {term.column for term in result.hypothesis.terms} == {"x0", "x1"}
    for row in result.table:
        subset_penalty = bounds.subset_epsilon(6, row.n, result.n_rows)
        fixed_order_penalty = bounds.srm_vc_epsilon(row.n + 1, result.n_rows, n=row.n)
        assert row.penalty == pytest.approx(
            subset_penalty if order == "data" else fixed_order_penalty
        )
        assert row.exact == (row.n == 1)
    errors = [row.n_errors for row in result.table]
    assert errors == sorted(errors, reverse=True)
    assert result.n_errors == result.choice.n_errors
    assert not result.optimal


def test_one_feature_is_fitted_exactly():
    x, y = draw_gaussian_classes(1, 300, shift=0.3)
    stumps = ((x[:, None] > x) != y[:, None, None]).sum(axis=0)
    min_errors = np.minimum(stumps, 300 - stumps).min(axis=0)
    for order, expected in ("given", min_errors[0]), ("data", min_errors.min()):
        assert srm.feature_tower(x, y, order=order, pilot=0).table[0].n_errors == expected


def test_each_margin_certificate_is_its_formula_at_a_quarter_of_delta():
    x, y = draw_gaussian_classes(2, 3000, shift=2.0)
    result, delta = srm.margin_tower(x, y, pilot=0), 0.05 / 4
    assert result.bound == min(row.objective for row in result.table) < 0.03

    def find_errors(row):
        plane = row.build_hypothesis()
        return (x @ plane.weights + plane.bias > 0) != y

    row = get_best_class(result, "vc")
    assert row.objective == pytest.approx(
        find_errors(row).mean() + bounds.vc_epsilon(5, 3000, delta)
    )

    row = get_best_class(result, "margin")
    gamma, points = 2 ** ((1 - row.n) / 2), np.column_stack([x / 2, np.ones(3000)])
    normal = np.append(row.build_hypothesis().weights * 2, row.build_hypothesis().bias)
    n_margin_errors = (
        np.where(y, 1, -1) * (points @ normal) / np.linalg.norm(normal) < gamma
    ).sum()
    share = bounds.weight("basel", row.n)
    expected = bounds.margin_bound(n_margin_errors, 3000, (points**2).sum(), gamma, share, delta)
    assert row.objective == pytest.approx(expected)

    row = get_best_class(result, "compression")
    k = int(row.name.split()[0])
    bits = math.log2(math.comb(3000, k) * len(SVM_COSTS)) - math.log2(bounds.weight("basel", k + 1))
    assert row.objective == pytest.approx(
        bounds.compression_bound(row.n_errors, 3000, k, bits, delta)
    )
    assert row.n_errors <= find_errors(row).sum() <= row.n_errors + k

    row = get_best_class(result, "rounded")
    integers = [*row.build_hypothesis().weights, 4 * row.build_hypothesis().bias]
    assert integers == [round(value) for value in integers]
    expected = bounds.binomial_bound(
        find_errors(row).sum(), 3000, compute_code_length(integers), delta
    )
    assert row.objective == pytest.approx(expected)


def test_the_code_of_rounded_weights_obeys_kraft():
    assert 0.99 < sum(2.0 ** -compute_code_length([value]) for value in range(-2000, 2000)) <= 1


def test_the_margin_is_the_hard_margin_on_separable_rows():
    x, y = draw_gaussian_classes(3, 200, shift=2.5)
    x, y = np.vstack([x, -x]), np.append(y, ~y)  # symmetric, so that the best bias is 0
    expected_margin = 1 / np.linalg.norm(SVC(kernel="linear", C=1e8, tol=1e-6).fit(x / 2, y).coef_)
    result = srm.margin_tower(x, y, pilot=0, certificate="vc")
    assert result.details["margin"] == pytest.approx(expected_margin, rel=0.01)
    assert result.bound == pytest.approx(bounds.vc_epsilon(5, 400))
    assert "Not a certificate" in str(result)


@pytest.mark.parametrize(
    "tower",
    [
        srm.polynomial_tower,
        partial(srm.feature_tower, order="data"),
        partial(srm.margin_tower, certificate="compression"),
        partial(srm.margin_tower, certificate="rounded"),
    ],
)
def test_the_bound_holds_in_simulation(tower):
    """On Gaussian classes the true error of each rule has a closed form."""

    def compute_true_error(model, shift):
        if isinstance(model, srm.Polynomial):
            mean = shift * (model.term.column in ("x0", "x1"))
            edges = [-np.inf, *model.roots, np.inf]
            is_positive = np.arange(len(edges) - 1) % 2 != model.starts_positive
            positive_masses, negative_masses = (
                np.diff(norm.cdf(edges, centre)) for centre in (mean, -mean)
            )
            return (positive_masses[~is_positive].sum() + negative_masses[is_positive].sum()) / 2
        pairs = list(zip(model.terms, model.weights, strict=True))
        offset = model.bias - sum(w * t.centre / t.scale for t, w in pairs)
        mean = shift * sum(w / t.scale for t, w in pairs if t.column in ("x0", "x1"))
        score_deviation = math.hypot(*(w / t.scale for t, w in pairs)) or 1e-9
        return (
            norm.cdf(-(mean + offset) / score_deviation)
            + norm.cdf((offset - mean) / score_deviation)
        ) / 2

    n_failures = 0
    for seed in range(40):
        shift = seed % 4 * 0.6
        result = tower(*draw_gaussian_classes(seed, 150, shift=shift), delta=0.1)
        n_failures += compute_true_error(result.hypothesis, shift) > result.bound
    assert n_failures <= 4


@each_tower
def test_only_the_pilot_determines_labels_and_features(tower):
    """Certified rows of other types, scales, categories and labels change no feature or label."""
    x, y = draw_gaussian_classes(4, 400, shift=2.0)
    clean = pd.DataFrame({"a": x[:, 0], "b": x[:, 2], "y": np.where(y, "yes", "no")}, dtype=object)
    clean["c"] = np.where(x[:, 3] > 0, "red", "blue")
    dirty = clean.copy()
    dirty.loc[100:, "b"], dirty.loc[100:, "c"] = "text", "green"
    dirty.loc[390:, "a"], dirty.loc[380:, "y"] = 1e6, "zebra"
    results = [tower(frame, "y", pilot=range(100), groups=False) for frame in (clean, dirty)]
    for result in results:
        terms = {term.column: term for term in result.hypothesis.terms}
        assert terms["a"].centre == pytest.approx(x[:100, 0].mean())
        assert terms["a"].scale == pytest.approx(x[:100, 0].std())
        assert all(term.category != "green" for term in terms.values())
        assert (result.details["negative"], result.details["positive"]) == ("no", "yes")
    assert results[1].n_errors == (results[1].predict(dirty) != dirty["y"])[100:].sum() >= 20
    assert "count as errors: 20" in str(results[1])


def test_dependent_rows_are_not_certified_as_independent():
    x, y = draw_gaussian_classes(6, 200)
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "patient_id": range(200), "y": y})
    repeated = pd.concat([frame] * 5, ignore_index=True)
    result = srm.feature_tower(repeated, "y")
    assert result.n_rows + result.n_pilot_rows == 200
    assert "200 units" in " ".join(result.notes)
    copied = repeated.drop(columns="patient_id")
    with pytest.raises(MDLCodeError, match="800 rows are exact copies"):
        srm.feature_tower(copied, "y")
    assert srm.feature_tower(copied, "y", groups=False, pilot=100).n_rows == 900


def test_na_beside_empty_cells_is_a_category():
    region = np.array(["NA", "", "EU", "AS"] * 100, object)
    assert srm.feature_tower({"region": list(region)}, region == "NA").n_errors == 0


@each_tower
def test_files_and_frames_in_any_column_order_agree(tower):
    frame = pd.read_csv(PENGUINS)
    sources = [PENGUINS, frame, frame.iloc[:, ::-1], pl.from_pandas(frame)]
    results = [tower(source, "species", positive="Gentoo") for source in sources]
    assert len({str(result) for result in results}) == 1
    predictions = results[0].predict(frame.iloc[:, ::-1])
    assert (predictions == results[0].predict(PENGUINS)).all()
    assert set(predictions) == {"Gentoo", "not Gentoo"}
    assert ((predictions == "Gentoo") != (frame["species"] == "Gentoo")).mean() < results[0].bound


@each_tower
@pytest.mark.parametrize("m", [1, 2, 5, 60])
def test_one_label_or_few_rows_give_a_valid_bound(tower, m):
    result = tower(np.arange(m), np.ones(m, bool))
    assert result.predict(np.array([3])).tolist() == [True]
    assert 0.05 < result.bound <= 1


@each_tower
def test_the_plot_draws_the_table(tower):
    result = tower(*draw_gaussian_classes(5, 2000))
    error, penalty, total, _ = result.plot(Figure().subplots()).lines
    assert len(error.get_xdata()) > 1
    assert np.add(error.get_ydata(), penalty.get_ydata()) == pytest.approx(total.get_ydata())


@pytest.mark.parametrize(
    ("tower", "options", "message"),
    [
        (srm.feature_tower, {"positive": None}, "need two labels"),
        (srm.feature_tower, {"positive": "gentoo"}, "Did you mean 'Gentoo'"),
        (srm.feature_tower, {"positive": None, "pilot": 0}, "name the positive label"),
        (srm.feature_tower, {"order": "pilot", "pilot": 0}, "no pilot to order"),
        (srm.feature_tower, {"order": "best"}, "no order"),
        (srm.feature_tower, {"columns": ["sexx"]}, "Did you mean 'sex'"),
        (srm.feature_tower, {"weights": [0.7, 0.7]}, "sum to 1.4"),
        (srm.polynomial_tower, {"column": "island"}, "needs numbers"),
        (srm.polynomial_tower, {"pilot": 0}, "name the polynomial's column"),
        (srm.polynomial_tower, {"weights": "uniform"}, "needs a finite union"),
        (srm.margin_tower, {"certificate": "margin_vc"}, "no certificate"),
        (srm.margin_tower, {"margins": [0.5, 0]}, "A margin must be"),
        (srm.polynomial_tower, {"max_degree": 10**9}, "max_degree .* to 100,000"),
        (srm.polynomial_tower, {"min_classes": 10**9}, "min_classes .* to 100,000"),
        (srm.feature_tower, {"weights": repeat(0)}, "at most 1,000,000 items"),
        (srm.margin_tower, {"margins": repeat(0.5)}, "at most 10,000 items"),
        (srm.margin_tower, {"delta": 0}, "delta must be"),
    ],
)
def test_bad_input_is_refused(tower, options, message):
    with pytest.raises(MDLCodeError, match=message):
        tower(PENGUINS, "species", **{"positive": "Gentoo"} | options)


def test_import_loads_no_solver_or_plotting_library():
    slow_modules = "{'sklearn', 'matplotlib', 'numba'}"
    script = f"import sys, mdlcode.srm, mdlcode.online; print({slow_modules} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
