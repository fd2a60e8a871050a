from datetime import date
from html.parser import HTMLParser

import pytest
from msgspec.structs import replace

import mdlcode
from mdlcode.grammar.tokens import IF, Call
from mdlcode.model.certificate_text import format_guarantee_bound
from mdlcode.model.record import PeriodLoss, TimeRange
from mdlcode.report.diagram_html import render_diagram
from mdlcode.vocabulary import ColumnValue, Constant, Cut, Probabilities
from tests.export.programs import load_module, replace_program

MARKUP = '<img src=x onerror="alert(1)">'


class ParsedPage(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attribute_names, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attribute_names |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("method", ["report", "_repr_html_"])
def test_user_text_is_escaped_and_no_resource_is_loaded(method):
    categories = ["</pre><script>", "</svg><script>"] * 100
    table = {MARKUP: categories, "<script>": 0, "</title><script>": categories}
    model = mdlcode.select(table, "</title><script>", "tree", drop="<script>")
    page = ParsedPage(getattr(model, method)())
    assert MARKUP in page.text
    assert not {"script", "img", "link"} & set(page.tags)
    assert not {"src", "href", "onerror"} & page.attribute_names


def test_the_report_shows_the_program_frontier_codeword_and_assumptions(loan_model):
    page = ParsedPage(loan_model.report())
    for text in ('region = "east"', loan_model.codeword.to01(), "independent", "95% confidence"):
        assert text in page.text
    assert page.tags.count("polyline") == 3
    assert page.tags.count("circle") == 3 * len(loan_model.frontier)


def test_the_length_of_a_tree_is_its_token_bits_and_one_bit_per_node(loan_model):
    assert sum(loan_model.token_bits) + 2 * loan_model.n_branches + 1 == loan_model.length_bits


@pytest.mark.parametrize(
    ("leaves", "expected"),
    [
        ([Call("sqrt", 1), ColumnValue("x"), Constant(2.5)], ["sqrt(x)", "2.5"]),
        ([Probabilities((1, 0), (0.9, 0.1)), Probabilities((0,), (1.0,))], ["{1: 0.9, 0: 0.1}"]),
    ],
)
def test_numeric_and_probability_leaves_are_drawn(loan_model, leaves, expected):
    model = replace_program(loan_model, [IF, Cut("x", ">", 1), *leaves])
    for drawing in (ParsedPage(render_diagram(model)).text, model.export("graphviz")):
        assert all(text in drawing for text in expected)


def test_the_report_lists_guarantees_and_the_loss_by_period(loan_model):
    periods = [PeriodLoss(date(2024, 1, 1), 300, 0.0125), PeriodLoss(date(2024, 7, 1), 200, 0.25)]
    time_range = TimeRange('"""' + MARKUP, date(2024, 1, 1), date(2024, 12, 31), periods)
    model = replace(loan_model, time_range=time_range)
    page = ParsedPage(model.report())
    assert model.guarantees
    assert all(format_guarantee_bound(guarantee) in page.text for guarantee in model.guarantees)
    assert "2024-07-012000.25" in page.text
    assert "img" not in page.tags
    assert "onerror" in load_module(model)["__doc__"]
