import json
from pathlib import Path

import polars as pl
import pytest
from msgspec.structs import replace

import mdlcode
from mdlcode import MDLCodeError
from mdlcode.bounds import binomial_bound

CASES = {
    "rule_list": {"grammar": "rule_list", "rule": "compress", "pilot": 0.2, "seed": 3},
    "weighted": {"grammar": "rule_list", "rule": "compress", "loss": "balanced"},
    "rule_set": {"grammar": "rule_set", "loss": "balanced", "drop": "age"},
    "scorecard": {"grammar": "scorecard", "loss": {"refuse": {"grant": 3}}, "delta": 0.01},
    "penalty": {"grammar": "tree", "rule": mdlcode.Penalty(0.1, 5), "max_depth": 2},
    "schema": {"grammar": "tree", "schema": {"income": (0, 100), "region": "text"}},
    "tight": {"grammar": "tree", "rule": "tight", "max_depth": 2, "loss": "balanced"},
    "constant": {"grammar": "tree", "max_depth": 0, "pilot": list(range(30))},
}


def edit_model_file(change):
    record = json.loads(Path("model.json").read_text())
    change(record)
    Path("model.json").write_text(json.dumps(record))


@pytest.mark.parametrize("case", CASES)
def test_every_command_works_for_every_family_rule_and_loss(case, saved, cli, loans):
    selection = mdlcode.select(loans, "verdict", **CASES[case])
    selection.save("model.json")
    assert mdlcode.load("model.json") == replace(selection, code=None)
    assert cli("show", "model.json").out.strip() == str(selection)
    verified = cli("verify", "model.json", "loans.csv")
    assert verified.status == 0, verified
    assert "optimal" in verified.out
    record = json.loads(cli("evaluate", "model.json", "loans.csv", "--json").out)
    assert record["n_errors"] == (selection.predict(loans) != loans["verdict"].to_numpy()).sum()
    assert not record["contradicts"]
    assert "<svg" in cli("report", "model.json").out
    for form in ("sql", "python", "graphviz"):
        assert str(selection.program.labels[0]) in cli("export", "model.json", "--to", form).out
    replace(selection, outcomes=[]).save("model.json")
    assert cli("verify", "model.json", "loans.csv").status == 1


def test_the_file_holds_no_value_outside_its_programs(saved):
    text = Path("model.json").read_text()
    assert '"east"' in text
    assert not any(value in text for value in ('"north"', '"south"', '"0001"'))


def remove_one_error(record):
    record["tally"]["class_errors"][0] -= 1
    record["tally"]["loss"] -= 1
    record["n_errors"] -= 1
    record["bound"] = binomial_bound(record["n_errors"], record["n_rows"], record["length_bits"])


def truncate_codeword(record):
    record["codeword"] = record["codeword"][:-1]
    record["length_bits"] = record["charged_bits"] = len(record["codeword"])
    record["bound"] = binomial_bound(record["n_errors"], record["n_rows"], record["length_bits"])


def change_threshold(record):
    next(token for token in record["program"]["tokens"] if token["kind"] == "cut")["threshold"] = 7


def replace_grammar_text(record):
    record["settings"]["grammar_texts"][""] = "tree: LABEL | if(LITERAL, tree, tree)"


@pytest.mark.parametrize(
    ("change", "check"),
    [
        (remove_one_error, "Errors"),
        (truncate_codeword, "Codeword"),
        (change_threshold, "Codeword"),
        (lambda record: record.update(objective=0.01), "Bound"),
        (lambda record: record.update(n_branches=9), "Bound"),
        (lambda record: record.update(n_unlabelled=1), "Table"),
        (lambda record: record["frontier"][0].update(bound=0.01), "Frontier"),
        (lambda record: record["settings"].update(pilot=10), "Code"),
        (lambda record: record["rates"][0].update(n_errors=0, n_rows=999), "Errors"),
        (replace_grammar_text, "Grammar"),
    ],
)
def test_verify_catches_an_edit_that_is_consistent_in_itself(saved, change, check):
    edit_model_file(change)
    verification = mdlcode.load("model.json").verify("loans.csv")
    assert not verification
    assert check in [item.name for item in verification.checks if not item.passed]


def test_verify_refuses_another_table(selection, loans):
    assert "599 labelled rows, not 600" in selection.verify(loans[1:]).checks[0].detail
    assert not selection.verify(loans.with_columns(pl.col("age") + 1))


def test_labels_passed_as_an_array_are_needed_again(loans, tmp_path):
    features, labels = loans.select("income", "region"), (loans["verdict"] == "grant").cast(int)
    model = mdlcode.select(features, labels, "tree")
    features.with_columns(y=labels).write_csv(tmp_path / "t.csv")
    assert model.verify(features, labels)
    assert model.verify(tmp_path / "t.csv", "y")
    with pytest.raises(MDLCodeError, match="--target"):
        model.verify(features)


def test_under_another_recipe_it_predicts_and_verify_names_the_release(saved, cli):
    edit_model_file(lambda record: record.update(recipe=0, written_by="0.0.7", bound=0.5))
    assert cli("predict", "model.json", "loans.csv").status == 0
    outcome = cli("verify", "model.json", "loans.csv")
    assert outcome.status == 2
    assert "mdlcode 0.0.7" in outcome.err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda record: record.update(version=99), "Upgrade"),
        (lambda record: record.clear(), "not an mdlcode model"),
        (lambda record: record.update(bound=0.001), "bound does not follow"),
        (lambda record: record.update(codeword="012"), "damaged"),
        (lambda record: record["program"]["tokens"].pop(), "damaged"),
        (lambda record: record["settings"].update(rule="best"), "damaged"),
        (lambda record: record["program"]["tokens"][0].update(name="exec"), "register_primitive"),
    ],
)
def test_a_damaged_file_is_refused(saved, change, message):
    edit_model_file(change)
    with pytest.raises(MDLCodeError, match=message):
        mdlcode.load("model.json")


@pytest.mark.parametrize("rule", ["mdl", "tight"])
def test_verify_catches_an_edited_number_format(rule, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prices = [(number * 37 % 400) / 8 for number in range(400)]
    lines = (f"{price};{price > 20}\n".replace(".", ",") for price in prices)
    Path("prices.csv").write_text("price;is_high\n" + "".join(lines))
    mdlcode.select("prices.csv", "is_high", "stump", rule=rule).save("model.json")
    assert mdlcode.load("model.json").verify("prices.csv")
    edit_model_file(lambda record: record["spellings"]["price"].update(decimal="."))
    checks = mdlcode.load("model.json").verify("prices.csv").checks
    assert [check.name for check in checks if not check.passed] == ["Formats"]


def test_verify_says_when_the_user_listed_the_pilot(loans, selection):
    listed = mdlcode.select(loans, "verdict", "stump", pilot=range(50))
    assert "the user listed" in " ".join(listed.verify(loans).unchecked)
    assert "the user listed" not in " ".join(selection.verify(loans).unchecked)


@pytest.mark.parametrize("rule", ["mdl", "tight"])
def test_any_candidate_becomes_a_model_that_saves_and_verifies(rule, loans, tmp_path):
    path = tmp_path / "model.json"
    mdlcode.select(loans, "verdict", "tree", rule=rule, max_depth=2).save(path)
    original = mdlcode.load(path)
    for index in (0, -1):
        original.select_candidate(index).save(path)
        model, candidate = mdlcode.load(path), original.frontier[index]
        assert (model.program, model.bound) == (candidate.program, candidate.bound)
        assert model.verify(loans)
