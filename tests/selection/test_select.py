import inspect
import json
import math
import pickle
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mdlcode
from mdlcode import MDLCodeError, Penalty
from mdlcode.bounds import binomial_bound, mdl_bound
from mdlcode.model.settings import Settings
from mdlcode.options import SelectOptions, list_options
from mdlcode.tables import ReadOptions

PENGUINS = Path(__file__).parents[2] / "examples/data/penguins.csv"


@pytest.fixture(scope="module")
def penguins():
    return mdlcode.select(PENGUINS, "species")


def draw_noisy_table(n_rows=3000, n_columns=40, seed=0):
    rng = np.random.default_rng(seed)
    features = rng.random((n_rows, n_columns)) < 0.5
    return features, (features[:, 0] & features[:, 1]) ^ (rng.random(n_rows) < 0.3)


def test_the_figures_follow_from_the_formulas(penguins):
    figures = (penguins.n_errors, penguins.n_rows, penguins.length_bits, 0.05)
    assert penguins.objective == pytest.approx(mdl_bound(*figures))
    assert penguins.bound == binomial_bound(*figures) < 0.2
    assert (penguins.n_rows, penguins.n_pilot_rows) == (294, 50)
    assert penguins.charged_bits == penguins.length_bits == len(penguins.codeword)
    assert sum(outcome.n_errors for outcome in penguins.outcomes) == penguins.n_errors
    assert penguins.optimal
    assert penguins.lower_bound == penguins.objective


def test_the_frontier_trades_bits_for_errors(penguins):
    lengths, errors = zip(
        *((candidate.length_bits, candidate.n_errors) for candidate in penguins.frontier),
        strict=True,
    )
    assert len(lengths) >= 3
    assert list(lengths) == sorted(set(lengths))
    assert list(errors) == sorted(set(errors), reverse=True)
    assert penguins.program in [candidate.program for candidate in penguins.frontier]


def test_auto_is_no_worse_than_any_family_but_for_the_bits_that_name_it(penguins):
    assert [candidate.family for candidate in penguins.families] == [
        "tree",
        "rule_list",
        "rule_set",
        "scorecard",
        "rule_ensemble",
    ]
    for best in penguins.families[:4]:  # ensembles have no exact search
        own = mdlcode.select(PENGUINS, "species", best.family)
        assert own.optimal
        assert (
            penguins.objective <= mdl_bound(own.n_errors, own.n_rows, own.length_bits + 2) + 1e-12
        )


def test_the_result_ignores_column_order_and_threads(penguins):
    table = pd.read_csv(PENGUINS, keep_default_na=False).iloc[:, ::-1]
    for n_jobs in (1, 2):
        assert mdlcode.select(table, "species", n_jobs=n_jobs).codeword == penguins.codeword


def test_a_result_can_be_pickled(penguins):
    copy = pickle.loads(pickle.dumps(penguins))
    assert copy.code.decode(copy.codeword) == penguins.program


@pytest.mark.parametrize("labels", [[-1, 1], ["no", "yes"], [False, True], [0.5, 2.0], [1, "a"]])
def test_predictions_are_the_users_own_labels(labels):
    ages = [[age] for age in range(200)]
    predicted = (
        mdlcode.select(ages, [labels[age >= 90] for [age] in ages]).predict([[5], [150]]).tolist()
    )
    assert predicted == labels
    assert list(map(type, predicted)) == list(map(type, labels))


@pytest.mark.parametrize(
    ("pilot", "size"), [(None, 50), (0, 0), (30, 30), (0.5, 172), ([3, 200], 2)]
)
def test_the_pilot_is_a_count_a_share_or_rows(pilot, size):
    result = mdlcode.select(PENGUINS, "species", "tree", pilot=pilot)
    assert (result.n_pilot_rows, result.n_rows) == (size, 344 - size)


def test_no_pilot_is_taken_for_booleans_or_a_schema():
    assert mdlcode.select(*draw_noisy_table(200, 3)).n_rows == 200
    schema = {"flipper_length_mm": (150, 250), "species": ["Adelie", "Chinstrap", "Gentoo"]}
    assert mdlcode.select(PENGUINS, "species", "tree", schema=schema).n_rows == 344


@pytest.mark.parametrize("rule", ["mdl", "compress", "tight"])
def test_one_class_gives_the_constant_and_few_rows_a_bound_near_one(rule):
    constant = mdlcode.select([[row] for row in range(50)], ["same"] * 50, rule=rule)
    assert (str(constant.program), constant.n_errors) == ('"same"', 0)
    assert mdlcode.select([[1], [2], [3]], ["a", "b", "a"], rule=rule).bound > 0.8


def test_a_table_of_labels_alone_gives_a_constant():
    result = mdlcode.select(pd.DataFrame({"y": ["a"] * 30 + ["b"] * 5}), "y")
    assert (str(result.program), result.optimal) == ('"a"', True)


def test_a_search_that_times_out_claims_no_optimum():
    result = mdlcode.select(*draw_noisy_table(), "tree", rule=Penalty(per_branch=1), time_limit=0)
    assert not result.optimal
    assert result.lower_bound < result.objective


@pytest.fixture
def default_interrupt_handler():
    """A background job inherits an ignored SIGINT, for which Python installs no handler."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.usefixtures("default_interrupt_handler")
def test_ctrl_c_returns_the_best_program_so_far():
    features, labels = draw_noisy_table()
    mdlcode.select(features, labels, "tree", max_depth=1)  # so that the timer meets no compiling
    timer = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt) as stop:
        mdlcode.select(features, labels, "tree", rule=Penalty(per_branch=1), time_limit=60)
    best = stop.value.selection
    assert not best.optimal
    assert best.n_errors == (best.predict(features) != labels).sum()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rule": "tigth"}, "Did you mean 'tight'"),
        ({"grammar": "tre"}, "Did you mean 'tree'"),
        ({"grammar": "tree", "max_conditions": 2}, "max_conditions has no meaning"),
        ({"grammar": "rule_set", "max_depth": 2}, "max_depth has no meaning"),
        ({"max_depth": -1}, "max_depth"),
        ({"pilot": 344}, "none is left"),
        ({"pilot": 1.5}, "pilot must be"),
        ({"pilot": "half"}, "pilot must be"),
        ({"pilot": [344]}, "from 0 to 343"),
        ({"time_limit": math.nan}, "time_limit"),
        ({"max_dept": 2}, "Did you mean 'max_depth'"),
        ({"coverage": 0.8}, "applies to regression"),
        ({"min_recall": 0.8}, "pos_label"),
        ({"monotonic": {"island": 1}, "pos_label": "Gentoo"}, "two classes or a numeric target"),
        ({"seed": 0.5}, "seed"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"drop": "iland"}, "Did you mean 'island'"),
    ],
)
def test_an_invalid_option_is_named(options, cause):
    with pytest.raises(MDLCodeError, match=cause):
        mdlcode.select(PENGUINS, "species", **options)


def test_the_command_prints_the_attributes_as_json(cli, penguins):
    printed = json.loads(cli("select", PENGUINS, "--target", "species", "--json").out)
    assert (printed["program"], printed["codeword"]) == (
        str(penguins.program),
        penguins.codeword.to01(),
    )
    for name in (
        "length_bits",
        "n_errors",
        "n_rows",
        "objective",
        "lower_bound",
        "optimal",
        "bound",
    ):
        assert printed[name] == getattr(penguins, name)


def test_bad_input_exits_2_with_its_cause(cli, tmp_path):
    (empty := tmp_path / "empty.csv").write_text("a,species\n")
    (damaged := tmp_path / "model.json").write_text('{"format": "mdlcode-model", "vers')
    for arguments, cause in [
        (("select", tmp_path / "none.csv", "--target", "species"), "no file"),
        (("select", PENGUINS, "--target", "specis"), "Did you mean 'species'"),
        (("select", empty, "--target", "species"), "no rows"),
        (("select", PENGUINS, "--target", "species", "--delta", "1"), "delta"),
        (("select", empty, "--target", "species", "--out", empty), "also an input"),
        (("predict", damaged, PENGUINS), "damaged"),
    ]:
        outcome = cli(*arguments)
        assert (outcome.status, outcome.out) == (2, "")
        assert cause in outcome.err


def test_importing_the_package_loads_nothing_heavy():
    check = "import sys, mdlcode; assert not {'numba', 'sklearn', 'matplotlib'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_every_option_is_a_keyword_a_flag_and_an_estimator_parameter(cli):
    help_text, names = cli("select", "--help").out, list_options(SelectOptions).keys()
    assert names <= inspect.signature(mdlcode.select).parameters.keys()
    assert names <= mdlcode.MDLClassifier().get_params().keys()
    assert [name for name in names if "--" + name.replace("_", "-")[:12] not in help_text] == [
        "progress"
    ]
    unstored = {"n_jobs", "progress", "memory_limit", "scheduler", *ReadOptions.__struct_fields__}
    assert names - unstored <= set(Settings.__struct_fields__)


@pytest.mark.parametrize("time_limit", [1e300, math.inf])
@pytest.mark.parametrize("rule", ["mdl", "tight"])
def test_a_huge_time_limit_runs_and_reloads(rule, time_limit, tmp_path):
    mdlcode.select(PENGUINS, "species", "stump", rule=rule, time_limit=time_limit).save(
        tmp_path / "model.json"
    )
    assert mdlcode.load(tmp_path / "model.json").settings.time_limit == time_limit
