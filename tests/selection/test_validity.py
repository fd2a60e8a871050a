"""The bound fails at most δ of the time, on distributions whose true loss is known."""

from functools import cache

import numpy as np
import polars as pl
import pytest

import mdlcode
from mdlcode.bounds import binomial_bound
from tests.selection.simulation import fails_too_often

DELTA = 0.2  # large, so that a few dozen runs can show a fault
POPULATION_SIZE = 4000
COSTS = [[0, 1], [2, 0]]
CLASSIFICATION_LOSSES = {"plain": None, "balanced": "balanced", "costs": COSTS, "brier": "brier"}
LOSSES = CLASSIFICATION_LOSSES | {"absolute": "absolute", "squared": "squared"}


@cache
def create_population(kind):
    """Return a finite population. A program's true loss is its loss there."""
    rng = np.random.default_rng(0)
    n_columns, n_values = (1000, 2) if kind == "many noise columns" else (3, 9)
    columns = {
        f"x{index}": rng.integers(0, n_values, POPULATION_SIZE) for index in range(n_columns)
    }
    probabilities = np.where(columns["x0"] > 3, 0.62, 0.38) if "noise" not in kind else 0.5
    labels = (rng.random(POPULATION_SIZE) < probabilities).astype(int)
    if kind == "rare class":
        labels[rng.random(POPULATION_SIZE) < 0.03] = 2
    if kind == "identifier":
        columns["name"] = [f"person {row}" for row in range(POPULATION_SIZE)]
    return pl.DataFrame(columns), labels


def draw_sample(kind, run, n_rows=60):
    table, labels = create_population(kind)
    rows = np.random.default_rng([1, run]).integers(POPULATION_SIZE, size=n_rows)
    if kind == "sorted by label":
        rows = rows[np.lexsort((table["x0"].to_numpy()[rows], labels[rows]))]
    return table[rows], labels[rows]


def compute_true_error(program, kind):
    table, labels = create_population(kind)
    return (program.predict(table) != labels).mean()


def select_small_tree(table, labels, **options):
    return mdlcode.select(table, labels, "tree", **{"delta": DELTA, "max_depth": 2} | options)


@pytest.mark.parametrize(
    "kind", ["many noise columns", "identifier", "rare class", "sorted by label"]
)
@pytest.mark.parametrize("rule", ["mdl", mdlcode.Penalty(per_branch=0.5)], ids=["mdl", "overfit"])
def test_the_bound_holds_on_awkward_distributions(kind, rule):
    results = (select_small_tree(*draw_sample(kind, run), rule=rule) for run in range(15))
    assert (
        sum(compute_true_error(result.program, kind) > result.bound for result in results)
        <= DELTA * 15
    )


def test_the_bound_holds_for_the_choice_among_families():
    results = [mdlcode.select(*draw_sample("weak signal", run), delta=DELTA) for run in range(5)]
    assert all(
        compute_true_error(result.program, "weak signal") <= result.bound for result in results
    )


def compute_noise_loss(result, loss_name, features):
    """Return the exact expected loss of a program when the target is a fair coin, 0 or 1."""
    program = result.program
    if loss_name == "brier":
        table = mdlcode.tables.read_prediction_table(features, program.columns)
        probabilities = program.predict_values(table, [0, 1])[:, 1]
        return np.mean(probabilities**2 + (1 - probabilities) ** 2) / 2
    predicted = program.predict(features).astype(float)
    if loss_name == "costs":
        return np.mean(np.where(predicted == 1, COSTS[0][1], COSTS[1][0])) / 2
    if loss_name in CLASSIFICATION_LOSSES:
        return 0.5
    power = 1 if loss_name == "absolute" else 2
    return np.mean(
        [np.minimum(abs(predicted - target) ** power, result.loss_cap) for target in (0, 1)]
    )


def count_failures(results, loss_name, features):
    """Return the failures of the bound, and of the bound with its length term deleted."""
    failures, mutant_failures = [], []
    for result in results:
        true_loss = compute_noise_loss(result, loss_name, features)
        failures.append(true_loss > result.bound)
        mutant_failures.append(
            true_loss > result.settings.loss.compute_bound(result.tally, 0, result.delta)
        )
    return failures, mutant_failures


@pytest.mark.parametrize("loss_name", LOSSES)
@pytest.mark.parametrize(
    "rule", ["mdl", "compress", mdlcode.Penalty(per_branch=0.1)], ids=["mdl", "compress", "penalty"]
)
def test_a_prefix_code_bound_holds_on_noise_and_fails_without_its_length_term(rule, loss_name):
    """Every rule certifies its whole frontier, whose longest program has overfitted most."""
    rng = np.random.default_rng(0)
    new_features = rng.random((2000, 400)) < 0.5
    results = []
    for _ in range(8):
        features, targets = rng.random((90, 400)) < 0.5, rng.integers(2, size=90)
        result = select_small_tree(features, targets, rule=rule, loss=LOSSES[loss_name], pilot=20)
        results.append(result.select_candidate(-1))
    failures, mutant_failures = count_failures(results, loss_name, new_features)
    assert not any(failures)
    # Under mdl, the frontier of a numeric loss stops before it overfits this much.
    if rule != "mdl" or loss_name in ("plain", "balanced", "costs"):
        assert fails_too_often(mutant_failures, DELTA)


def test_the_simulation_catches_a_code_that_saw_the_certified_rows():
    kind, failures = "many noise columns", []
    for run in range(25):
        table, labels = draw_sample(kind, run)
        best_column = np.abs((table.to_numpy() == labels[:, None]).mean(axis=0) - 0.5).argmax()
        leaky = select_small_tree(table[:, [int(best_column)]].cast(pl.Boolean), labels == 1)
        failures.append(compute_true_error(leaky.program, kind) > leaky.bound)
    assert fails_too_often(failures, DELTA)


def test_the_gibbs_bound_holds():
    failures = []
    for run in range(15):
        posterior = select_small_tree(*draw_sample("weak signal", run), rule="compress").posterior()
        true_errors = [compute_true_error(program, "weak signal") for program in posterior.programs]
        failures.append(np.dot(posterior.weights, true_errors) > posterior.bound)
    assert sum(failures) <= DELTA * len(failures)


@pytest.mark.parametrize("loss_name", LOSSES)
def test_a_holdout_bound_holds_on_noise_and_fails_if_the_certified_rows_choose(loss_name):
    """Charging only the try is valid because no certified row influences the program."""
    rng = np.random.default_rng(0)
    new_features = rng.random((2000, 400)) < 0.5
    samples = [(rng.random((80, 400)) < 0.5, rng.integers(2, size=80)) for _ in range(6)]

    def select_all(**options):
        return [select_small_tree(*sample, loss=LOSSES[loss_name], **options) for sample in samples]

    results = select_all(rule="tight", time_limit=0.01)
    failures, _ = count_failures(results, loss_name, new_features)
    # One bit moves a bound too little for a few runs to show, so its effect is checked exactly.
    for result in results:
        expected = result.settings.loss.compute_bound(result.tally, 0, DELTA / 2**result.try_bits)
        assert result.bound == pytest.approx(expected)
    assert not fails_too_often(failures, DELTA)
    overfitted = select_all(rule=mdlcode.Penalty(), pilot=0.5)
    mutant_failures = [
        compute_noise_loss(result, loss_name, new_features)
        > result.settings.loss.compute_bound(result.tally, 1, DELTA)
        for result in overfitted
    ]
    assert fails_too_often(mutant_failures, DELTA)


def test_the_simulation_catches_a_delta_that_is_not_split_between_the_tries():
    """At δ = 1/2 a doubled failure rate shows soonest. Any program errs on 5/6 of the rows."""
    rng = np.random.default_rng(0)
    samples = ((rng.random((2002, 10)) < 0.5, rng.integers(6, size=2002)) for _ in range(120))
    results = [
        select_small_tree(*sample, rule="tight", delta=0.5, max_depth=1) for sample in samples
    ]
    assert not fails_too_often([result.bound < 5 / 6 for result in results], 0.5)
    unsplit_bounds = [binomial_bound(result.n_errors, result.n_rows, 0, 0.5) for result in results]
    assert fails_too_often([bound < 5 / 6 for bound in unsplit_bounds], 0.5)
