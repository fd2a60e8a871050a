from itertools import combinations

import pytest
from matplotlib.figure import Figure

import mdlcode
from mdlcode.grammar.tokens import ADD, IF, LOGISTIC
from mdlcode.vocabulary import Constant, Cut, Label, Probabilities
from tests.export.programs import replace_program


def draw_model(model, kind="program"):
    figure = Figure()
    ax = model.plot(kind, figure.subplots())
    figure.draw_without_rendering()
    return ax


def test_each_node_has_a_box_that_holds_its_text_and_overlaps_no_other(loan_model):
    ax = draw_model(loan_model)
    boxes = [patch.get_window_extent() for patch in ax.patches]
    texts = [text for text in ax.texts if text.get_text() not in ("yes", "no")]
    assert len(boxes) == len(loan_model.outcomes) + loan_model.n_branches
    assert 'region = "east"' in [text.get_text() for text in texts]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    for box, text in zip(boxes, texts, strict=True):
        assert box.count_contains(text.get_window_extent().corners()) == 4


def test_dollar_signs_are_not_parsed_as_mathematics(loan_model):
    model = replace_program(loan_model, [IF, Cut("x", ">", 1), Label("$^$"), Label("$5_$")])
    assert '"$^$"' in [text.get_text() for text in draw_model(model).texts]


def test_the_edges_of_a_logistic_node_are_probabilities(loan_model):
    score = [ADD, IF, Cut("x", ">", 1), Constant(2), Constant(0), Constant(-1)]
    outputs = [Probabilities((label,), (1.0,)) for label in loan_model.classes]
    model = replace_program(loan_model, [LOGISTIC, *score, *outputs])
    assert {"p", "1 − p"} <= {text.get_text() for text in draw_model(model).texts}
    assert "1 − p" in model.export("graphviz")


def test_the_frontier_plots_each_bound_against_its_length(loan_model):
    lines = {line.get_label(): line for line in draw_model(loan_model, "frontier").lines}
    expected = [[candidate.length_bits, candidate.bound] for candidate in loan_model.frontier]
    assert lines["bound"].get_xydata().tolist() == expected
    assert lines["selected"].get_xdata()[0] == loan_model.length_bits


def test_an_unknown_kind_is_refused(loan_model):
    with pytest.raises(mdlcode.MDLCodeError, match="kind must be"):
        loan_model.plot("roc")
