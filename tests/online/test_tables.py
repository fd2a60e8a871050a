"""Learners on the rows of a table, from Python and from the command line."""

import json
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mdlcode import MDLCodeError, online
from mdlcode.grammar import as_grammar
from mdlcode.online import programs
from mdlcode.online.experts import unpack_bits
from mdlcode.online.registry import LEARNERS

DATA = Path(__file__).parents[2] / "examples" / "data"
PENGUINS, SPORT = DATA / "penguins.csv", DATA / "enjoy_sport.csv"


def test_program_experts_advise_as_their_programs_predict(monkeypatch):
    frame = pd.read_csv(PENGUINS)
    code = as_grammar("tree").bind(frame, "species")
    experts = online.ProgramExperts(code, "Gentoo", count=130)
    shortest = list(islice(code.programs(), 130))
    expected = np.transpose([program.predict(frame) == "Gentoo" for program in shortest])
    monkeypatch.setattr(programs, "MAX_BLOCK_WORDS", 300)  # several blocks of rows
    assert (unpack_bits(np.array(list(experts.advise(PENGUINS))), 130) == expected).all()
    for row in 3, 200:  # the first has missing values
        assert (
            unpack_bits(experts.get_advice(frame.iloc[row].to_dict()), 130) == expected[row]
        ).all()
    prior = np.array([2.0 ** -len(code.encode(program)) for program in shortest])
    assert online.WeightedMajority(experts).weights == pytest.approx(prior / prior.sum())


def test_every_learner_keeps_its_bound_on_a_table_that_a_short_program_labels():
    frame = pd.DataFrame(np.random.default_rng(0).random((80, 3)) < 0.5, columns=list("abc"))
    traces = online.race(frame, ~frame["b"], LEARNERS, n_programs=100)
    assert [(len(trace), trace.stopped) for trace in traces] == [(80, None)] * 8
    assert all((trace.expected_mistakes or trace.mistakes) <= trace.bound for trace in traces)


def test_a_noisy_table_stops_only_the_learners_that_need_a_perfect_concept():
    traces = online.race(PENGUINS, "species", positive="Adelie", n_programs=200)
    assert [trace.stopped is None for trace in traces] == [False] * 3 + [True] * 4
    assert f"Row {len(traces[2]) + 1} emptied" in traces[2].stopped


def test_the_row_that_empties_the_version_space_counts_unlabelled_rows(cli, tmp_path):
    (tmp_path / "t.csv").write_text("a,y\nred,yes\nblue,\nblue,no\nred,no\n")
    outcome = cli("online", tmp_path / "t.csv", "--target", "y", "--learner", "FIND_S")
    assert outcome.status == 2
    assert "Row 4 emptied" in outcome.err


def test_a_label_that_the_pilot_would_miss_can_be_positive():
    labels = ["common"] * 199 + ["rare"]
    (trace,) = online.race({"x": range(200)}, labels, "weighted-majority", n_programs=50, pilot=3)
    assert (trace.positive, len(trace)) == ("rare", 200)


def test_columns_can_be_the_experts(cli, tmp_path):
    (tmp_path / "t.csv").write_text(
        "id,ann,bob,y\n1,up,0,up\n2,up,0,down\n3,down,1,up\n4,up,1,up\n"
    )
    line = "--target y --experts columns --learner weighted-majority --json --trace"
    (trace,) = json.loads(cli("online", tmp_path / "t.csv", *line.split()).out)["traces"]
    expected = online.WeightedMajority(2).run([[1, 0], [1, 0], [0, 1], [1, 1]], [1, 0, 1, 1])
    assert [step["prediction"] for step in trace["steps"]] == [step.prediction for step in expected]
    assert trace["state"] == "best: bob, wrong 1 time"
    with pytest.raises(MDLCodeError, match="'sky' must predict labels, but it holds 'sunny'"):
        online.race(SPORT, "enjoy", "halving", experts="columns")


def test_candidate_elimination_ends_at_the_textbook_boundaries():
    (trace,) = online.race(SPORT, "enjoy", "candidate-elimination")
    assert (
        trace.state
        == "S: sky = sunny and air = warm and wind = strong; G: sky = sunny | air = warm"
    )


def test_a_learner_reports_a_table_that_exceeds_its_limit():
    x = np.arange(20_000)[:, None]
    traces = online.race(x, x[:, 0] > 9, ["find-s"])
    assert "20,000 different values" in str(traces[0])


def test_linear_learners_use_numeric_categorical_and_missing_values():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(1e9, 50, 1000), "colour": rng.choice(list("rgb"), 1000)})
    labels = (frame["x"] > frame["x"].quantile(0.7)) | (frame["colour"] == "g")
    frame.loc[frame["colour"] == "g", "x"] = np.nan
    for trace in online.race(frame, labels, ["perceptron", "winnow"]):
        assert trace.mistakes <= min(trace.bound, 150)
        assert "colour = g" in trace.state


def test_the_adversary_plays_the_linear_learners(cli):
    line = "--concepts disjunctions:4 --learner winnow --learner perceptron --json"
    for trace in json.loads(cli("online", *line.split()).out)["traces"]:
        assert trace["mistakes"] == 4 <= trace["bound"]
    line = "--concepts thresholds:7 --learner perceptron --stream 3:0,5:1 --json"
    assert json.loads(cli("online", *line.split()).out)["traces"][0]["mistakes"] == 2


def test_the_command_shows_the_chain_and_the_adversary(cli):
    chain = json.loads(cli("online", "--concepts", "thresholds:7", "--json").out)
    assert [chain[key] for key in ("vc", "littlestone", "halving", "log2_size")] == [1, 3, 3, 3]
    line = "--concepts conjunctions:3 --learner find-s --learner standard-optimal --json"
    attacked = json.loads(cli("online", *line.split()).out)
    assert [trace["mistakes"] for trace in attacked["traces"]] == [4, 4]
    assert [len(attack["stream"]) for attack in attacked["attacks"]] == [4, 4]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either a table"),
        ([SPORT], "--target"),
        ([PENGUINS, "--target", "species"], "need two labels"),
        ([SPORT, "--target", "enjoy", "--positive", "Yes"], "Did you mean 'yes'"),
        ([SPORT, "--target", "enjoy", "--learner", "halvin"], "Did you mean 'halving'"),
        ([SPORT, "--target", "enjoy", "--beta", "1"], "beta must be"),
        ([SPORT, "--target", "enjoy", "--experts", "tre"], "no grammar"),
        ([SPORT, "--target", "enjoy", "--programs", "0"], "number of programs"),
        (["--concepts", "threshold:7"], "Did you mean 'thresholds'"),
        (["--concepts", "thresholds"], "a size"),
        (["--concepts", "thresholds:99999"], "too large"),
        (["--concepts", "intervals:20", "--max-work", "10"], "too large for an exact answer"),
        (["--concepts", "thresholds:" + "9" * 5000], "a size"),
        (["--concepts", "disjunctions:1000000000"], "from 1 to 12"),
        (["--concepts", "thresholds:7", "--learner", "winnow"], "learns disjunctions"),
        (["--concepts", "10,1"], "one length"),
        (["--concepts", "thresholds:7", "--learner", "find-s"], "learns conjunctions"),
        (["--concepts", "thresholds:7", "--stream", "9:1"], "from 0 to 6"),
        (["--concepts", "thresholds:7", "--stream", "3:0,2:1"], "Example 2 (2, labelled True)"),
    ],
)
def test_bad_input_exits_2_with_the_cause(cli, arguments, message):
    outcome = cli("online", *arguments)
    assert outcome.status == 2
    assert message in outcome.err
