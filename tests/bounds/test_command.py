import json

import pytest

from mdlcode import bounds
from mdlcode.bounds.catalogue import list_formulas
from mdlcode.bounds.parameter_help import describe_parameter


def run_applicable_formulas(cli, command_line):
    results = json.loads(cli("bound", *command_line.split(), "--json").out)["results"]
    return {result["formula"]: result["value"] for result in results}


def test_all_that_apply_leaves_out_those_whose_assumptions_fail(cli):
    assert "holdout_bound" in run_applicable_formulas(cli, "--errors 3 --m 100")
    assert "consistent_bound" in run_applicable_formulas(cli, "--errors 0 --m 100 --bits 8")
    chosen_with_errors = run_applicable_formulas(cli, "--errors 3 --m 100 --bits 8")
    assert chosen_with_errors["kl_bound"] == bounds.kl_bound(3, 100, 8)
    assert not chosen_with_errors.keys() & {"holdout_bound", "consistent_bound"}
    assert list(run_applicable_formulas(cli, "--errors 3 --m 100 --bits 8 --rows 2")) == [
        "compression_bound"
    ]
    assert "vc_epsilon" not in run_applicable_formulas(cli, "--d 3 --m 100 --n 2")


def test_finite_class_shows_consistent_and_agnostic_sample_sizes(cli):
    values = run_applicable_formulas(cli, "--size 973 --epsilon 0.1")
    assert (values["realisable_sample_size"], values["agnostic_sample_size"]) == (99, 494)


@pytest.mark.parametrize("formula", list_formulas(), ids=lambda formula: formula.name)
def test_each_formula_has_its_own_help(cli, formula):
    outcome = cli("bound", formula.name, "--help")
    text = " ".join(outcome.out.split())
    assert outcome.status == 0
    assert formula.assumptions in text
    for name in formula.defaults:
        assert f"--{name.replace('_', '-')} " in text
        assert (describe_parameter(formula.name, name) or "no description") in text


@pytest.mark.parametrize("flag", ["-h", "--help"])
def test_help_without_a_formula_describes_the_command(cli, flag):
    assert "--solve-m" in cli("bound", flag).out
    assert "--probs" in cli("bound", flag, "entropy").out


def test_solving_for_m(cli):
    assert run_applicable_formulas(cli, "--solve-m 1% --errors 0")["holdout_bound"] == 299
    assert (
        run_applicable_formulas(cli, "--solve-m 0.15 --error-rate 10% --bits 40")["binomial_bound"]
        == 2596
    )


def test_numbers_accept_powers_exponents_and_percentages(cli):
    outcome = cli("bound", "Finite-Epsilon", "size=2^60", "--m", "1e6", "--delta=5%", "--json")
    assert json.loads(outcome.out)["value"] == bounds.finite_epsilon(2**60, 10**6, 0.05)


def test_with_no_arguments_it_lists_every_formula(cli):
    assert {"mdl_bound", "entropy", "littlestone_dim"} < json.loads(
        cli("bound", "--json").out
    ).keys()


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("binomal_bound --m 3", "Did you mean 'binomial_bound'"),
        ("binomial --m 3", "needs --errors, --bits"),
        ("binomial --errors 1 --m 3 --bits 1 --d 2", "has no --d"),
        ("binomial --errors 1 --m 2,000 --bits 1", "not 2,000"),
        ("--errors 1,000 --m 5000 --bits 1", "not 2,000"),
        ("--errors 1 --m 50 --delta 0,5", "Cannot read --delta"),
        ("--errors 5 --m 3 --bits 1", "errors must be"),
        ("--erors 5", "Did you mean '--errors'"),
        ("--m", "needs a value"),
        ("--m 1 --m 2", "given twice"),
        ("--m many", "takes a number"),
        ("halving --size 4 --solve-m 1", "does not decrease with m"),
        ("kl --bits 1 --solve-m 0.1 --error-rate 0.2", "No m brings"),
    ],
)
def test_bad_input_exits_2_with_the_cause(cli, command_line, message):
    outcome = cli("bound", *command_line.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
