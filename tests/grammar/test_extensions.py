"""User-defined primitives, hypothesis classes and programs, and the `grammar` command."""

import json
from fractions import Fraction
from itertools import count

import numpy as np
import pytest

import mdlcode
from mdlcode import Grammar, MDLCodeError, bounds
from mdlcode.grammar.primitives import PRIMITIVES

POINTS = "examples/data/points.csv"


def test_custom_primitive_is_searched_and_required_at_load(tmp_path):
    mdlcode.register_primitive("norm", np.hypot, [float, float], float)
    grammar = Grammar.from_text("a: if(le(v, INT), LABEL, LABEL)\nv: COLUMN | norm(COLUMN, COLUMN)")
    result = mdlcode.select(POINTS, "region", grammar)
    assert str(result.program).startswith("if norm(x, y) <= 10")
    assert result.optimal
    result.save(tmp_path / "model.json")
    assert mdlcode.load(tmp_path / "model.json").program == result.program
    del PRIMITIVES["norm"]
    with pytest.raises(MDLCodeError, match=r"no primitive 'norm'.*register_primitive"):
        mdlcode.load(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("name", "function", "gives", "message"),
    [
        ("centred", lambda x: x - x.mean(), float, "its own row only"),
        ("total", np.sum, float, "one float for each row"),
        ("odd", lambda x: x % 2, bool, "one bool for each row"),
        ("branching", lambda x: x if x > 0 else -x, float, "failed on arrays"),
        ("add", np.sqrt, float, "different definition"),
        ("log", np.log10, float, "different definition"),
        ("then", np.sqrt, float, "not a keyword"),
        ("root", np.sqrt, str, "float or bool"),
    ],
)
def test_an_unsound_primitive_is_refused(name, function, gives, message):
    with pytest.raises(MDLCodeError, match=message):
        mdlcode.register_primitive(name, function, [float], gives)


def test_registering_the_definition_of_a_built_in_changes_nothing():
    built_in = PRIMITIVES["sqrt"]
    mdlcode.register_primitive("sqrt", lambda x: x**0.5, [float], float)
    assert PRIMITIVES["sqrt"] is built_in


def generate_gamma_coded_integers():
    return ((n, 2 * n.bit_length() - 1) for n in count(1))


def test_infinite_class_stops_when_length_excludes_improvement():
    def compute_loss(n):
        return min(abs(n - 37) / 50, 1)

    best = mdlcode.select_from(generate_gamma_coded_integers(), compute_loss, 500)
    assert (best.hypothesis, best.n_scored, best.optimal) == (37, 37, True)
    assert best.kraft_sum == Fraction(31, 32) + Fraction(6, 2**11)
    assert best.objective == best.lower_bound == bounds.mdl_bound(0, 500, 11)
    assert best.bound == bounds.kl_bound(0, 500, 11)
    truncated = mdlcode.select_from(
        generate_gamma_coded_integers(), compute_loss, 500, max_hypotheses=10
    )
    assert (truncated.hypothesis, truncated.optimal) == (10, False)
    assert truncated.lower_bound == pytest.approx(bounds.mdl_bound(0, 500, 7))


@pytest.mark.parametrize(
    ("lengths", "loss", "message"),
    [
        ([1, 1, 90], 0.5, "Kraft sum exceeds 1"),
        ([3, 2], 0.5, "shortest first"),
        ([1.5], 0.5, "an integer"),
        ([1], 1.2, "loss"),
        ([], 0.5, "no hypothesis"),
    ],
)
def test_a_class_that_breaks_the_bound_is_refused(lengths, loss, message):
    with pytest.raises(MDLCodeError, match=message):
        mdlcode.select_from(enumerate(lengths), lambda _: loss, 10**6)


def test_certify_agrees_with_select(cli):
    result = mdlcode.select(POINTS, "region", "interval")
    arguments = ("--target", "region", "--program", result.program, "--json")
    record = json.loads(cli("grammar", "certify", "interval", POINTS, *arguments).out)
    assert record["codeword"] == result.codeword.to01()
    assert (record["n_errors"], record["bound"]) == (result.n_errors, result.bound)
    with pytest.raises(MDLCodeError, match="Did you mean 'inside'"):
        mdlcode.certify('"Inside"', POINTS, "region", "tree")


def test_check_and_list_agree_and_need_no_table(cli, tmp_path):
    path = tmp_path / "mine.grammar"
    path.write_text('a: "ok" @1 | if(gt(column("age"), INT), LABEL, a) @2')
    checked = json.loads(cli("grammar", "check", path, "--json").out)
    assert checked["rules"]["a"]["kraft_sum"] == "3/4"
    listed = json.loads(cli("grammar", "list", path, "-n", 3, "--json").out)
    assert [entry["length_bits"] for entry in listed] == [1, 5, 5]
    assert checked["counts"]["5"] == 2
    path.write_text("a: LABL")
    failed = cli("grammar", "check", path)
    assert failed.status == 2
    assert "mine.grammar, line 1" in failed.err


@pytest.mark.parametrize("subcommand", ["list", "sample"])
def test_count_above_limit_is_refused(cli, subcommand):
    failed = cli("grammar", subcommand, "tree", "-n", 10**12, "--json")
    assert (failed.status, failed.out) == (2, "")
    assert "1,000,000" in failed.err


def test_numeric_grammar_is_checked_and_sampled_without_a_table(cli, tmp_path):
    path = tmp_path / "line.grammar"
    path.write_text("line: add(LABEL, mul(REAL, COLUMN))")
    assert "targets from 0 to 70" in cli("grammar", "check", path).out
    samples = [cli("grammar", "sample", path, "--seed", seed, "--json").out for seed in (1, 2)]
    assert samples[0] != samples[1]
    assert all(" * " in entry["program"] for entry in json.loads(samples[0]))
