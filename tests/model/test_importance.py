"""Column importances, and the estimators' notebook view."""

import numpy as np
import pytest
from sklearn import config_context

from mdlcode import MDLClassifier, MDLRegressor

FEATURES = np.random.default_rng(0).integers(0, 2, (800, 3))


def test_importances_are_proportional_to_the_effects_of_a_sum():
    targets = 10.0 * FEATURES[:, 0] + 30.0 * FEATURES[:, 2]
    model = MDLRegressor("tree", rule="compress").fit(FEATURES, targets)
    assert model.feature_importances_ == pytest.approx([0.25, 0, 0.75], abs=0.02)


def test_both_inputs_of_an_exclusive_or_are_equally_important():
    model = MDLClassifier("tree").fit(FEATURES, FEATURES[:, 0] ^ FEATURES[:, 1])
    assert model.feature_importances_ == pytest.approx([0.5, 0.5, 0], abs=0.02)


def test_a_constant_program_has_no_important_column():
    model = MDLClassifier("tree").fit(FEATURES, np.arange(800) % 50 == 0)
    assert model.feature_importances_.tolist() == [0, 0, 0]


def test_a_notebook_shows_the_program_once_it_is_fitted():
    model = MDLClassifier("tree")
    assert "MDLClassifier" in model._repr_html_()
    model.fit(FEATURES, FEATURES[:, 1])
    expected = model.selection_._repr_html_()
    assert model._repr_html_() == model._repr_mimebundle_()["text/html"] == expected
    with config_context(display="text"):
        assert not hasattr(model, "_repr_html_")
        assert list(model._repr_mimebundle_()) == ["text/plain"]
