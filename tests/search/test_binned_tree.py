"""The binned tree engine against exhaustive enumeration: numeric leaves, and constraints."""

import math
from functools import cache

import numpy as np
import pytest

import mdlcode
from mdlcode import Penalty
from mdlcode.vocabulary import Cut, Label, Missing, Probabilities
from tests.search.suite import override_tuning

N_PILOT_ROWS = 8
MAX_MONOTONIC_BITS = {None: math.inf, "brier": 8, "squared": 9}
THRESHOLDS = [step / 4 for step in range(-24, 41)]


def draw_problem(seed, loss):
    """Return a table of a few distinct rows, its targets, and random options."""
    rng = np.random.default_rng(seed)
    n_patterns, n_rows = rng.integers(4, 11), rng.choice([25, 60, 150])
    patterns = rng.integers(n_patterns, size=n_rows)
    features = rng.integers(rng.choice([2, 4], 3), size=(n_patterns, 3))[patterns].astype(float)
    if rng.random() < 0.3:
        features[features[:, 1] == 1, 1] = np.nan
    signal = rng.normal(size=n_patterns)[patterns] + rng.choice([0.1, 0.5]) * rng.normal(
        size=n_rows
    )
    choices = {
        "max_size": [None, None, 1, 2, 3, 4],
        "min_samples_leaf": [None, None, 3, int(n_rows) // 6],
        "monotonic": [None, {"x0": 1}, {"x0": -1, "x1": 1}, {"x1": -1, "x2": -1}],
        "max_depth": [None, None, 2, 3],
        "rule": [Penalty(0.02), Penalty(0.1, 0.2), Penalty(0, 0.3)],
    }
    options = {name: values[rng.integers(len(values))] for name, values in choices.items()}
    if loss == "squared":
        targets, options["task"] = signal.round(2), "regression"
        if options["monotonic"] and not options["rule"].per_bit:
            options["rule"] = Penalty(0.05)
    else:
        n_classes = 2 if loss == "brier" or options["monotonic"] else 3
        targets = signal.argsort().argsort() * n_classes // n_rows
        options["pos_label"] = 1 if options["monotonic"] else None
    weights = rng.choice([0.5, 1, 2], n_rows) if loss and rng.random() < 0.4 else None
    if weights is not None:
        weights[0] = 2  # the pilot's maximum caps the others
    return features, targets, weights, options | {"loss": loss}


def list_outputs(code, targets, loss):
    """Return the outputs' ranks, bits and losses per row. Numbers are limited to 18 bits."""
    terminal = code.vocabulary["LABEL"]
    if loss is None:
        labels = np.unique(targets)
        bits = [len(terminal.encode(Label(int(label)))) for label in labels]
        return (labels == 1) * 1.0, np.array(bits), labels[:, None] != targets
    if loss == "brier":
        values = np.arange(1001) / 1000
        items = ([(1, step / 1000), (0, (1000 - step) / 1000)] for step in range(1001))
        bits = np.array([len(terminal.encode(Probabilities.from_items(item))) for item in items])
    else:
        values, bits = terminal.list_values(18)
        values, bits = values[abs(values) < 1e6], bits[abs(values) < 1e6]
    return values, bits, (values[:, None] - targets) ** 2


def list_splits(code, features, monotonic):
    """Return the bits of the shortest condition for each set of rows and required order."""
    shortest = {}
    for index, values in enumerate(features.T):
        name, sign = f"x{index}", monotonic.get(f"x{index}", 0)
        splits = [(Missing(name), np.isnan(values), 0)]
        for threshold in THRESHOLDS:
            splits += [(Cut(name, ">", threshold), values > threshold, sign)]
            splits += [(Cut(name, "<=", threshold), values <= threshold, -sign)]
        for condition, mask, order in splits:
            key = frozenset(np.flatnonzero(mask).tolist()), order
            bits = len(code.vocabulary["CONDITION"].encode(condition))
            shortest[key] = min(shortest.get(key, math.inf), bits)
    return shortest


def find_optimum(code, features, targets, weights, options):
    """Enumerate, for each size and range of outputs, the tree of least cost."""
    rule, monotonic = options["rule"], options["monotonic"] or {}
    ranks, output_bits, losses = list_outputs(code, targets, options["loss"])
    if monotonic:  # the table of ranges is quadratic in the number of outputs
        kept = output_bits <= MAX_MONOTONIC_BITS[options["loss"]]
        ranks, output_bits, losses = ranks[kept], output_bits[kept], losses[kept]
    splits, min_rows = list_splits(code, features, monotonic), options["min_samples_leaf"] or 1
    levels = np.unique(ranks) if monotonic else np.zeros(1)
    level_ids = levels.searchsorted(ranks) if monotonic else np.zeros(len(ranks), int)

    @cache
    def get_leaf_costs(rows):
        rows = list(rows)
        costs = (losses[:, rows] * weights[rows]).sum(axis=1) + rule.per_bit * (output_bits + 1)
        if options["loss"] == "squared" and not rule.per_bit:
            mean = np.average(targets[rows], weights=weights[rows])
            costs[:] = (weights[rows] * (targets[rows] - mean) ** 2).sum()
        by_level = np.full(len(levels), np.inf)
        np.minimum.at(by_level, level_ids, costs)
        return by_level

    @cache
    def get_costs(rows, depth, size):
        """Return the least cost with outputs from level i to level j, at [i, j]."""
        upper = np.triu(np.ones((len(levels),) * 2, bool))
        costs = np.minimum.accumulate(np.where(upper, get_leaf_costs(rows), np.inf), axis=1)
        for (inside, order), bits in splits.items() if depth and size else ():
            if min(len(rows & inside), len(rows - inside)) < min_rows:
                continue
            for size_in in range(size) if size < math.inf else [size]:
                size_out = size - 1 - size_in if size < math.inf else size
                high = get_costs(rows & inside, depth - 1, size_in)
                low = get_costs(rows - inside, depth - 1, size_out)
                low, high = (high, low) if order < 0 else (low, high)
                both = (low[:, :, None] + high[None]).min(axis=1) if order else low + high
                costs = np.minimum(costs, both + rule.per_bit * (bits + 1) + rule.per_branch)
        return costs

    limits = (options[name] or math.inf for name in ("max_depth", "max_size"))
    return get_costs(frozenset(range(len(targets))), *limits)[0, -1]


def select_tree(features, targets, weights, options, **overrides):
    pilot = list(range(N_PILOT_ROWS))
    options = {"pilot": pilot, "time_limit": math.inf, "n_jobs": 1} | options | overrides
    return mdlcode.select(features, targets, "tree", sample_weight=weights, **options)


@pytest.mark.parametrize("loss", [None, "brier", "squared"])
@pytest.mark.parametrize("seed", range(16))
def test_optimum_equals_exhaustive_search(seed, loss):
    features, targets, weights, options = problem = draw_problem(seed, loss)
    # Odd seeds divide even the smallest search among parallel jobs.
    with override_tuning(
        **{"bitset_serial_work": 0, "min_round_work": 0} if seed % 2 else {"default_work": 10**9}
    ):
        result = select_tree(*problem)
    certified = slice(N_PILOT_ROWS, None)
    weights = np.ones(len(targets)) if weights is None else weights / weights[certified].mean()
    optimum = find_optimum(
        result.code, features[certified], targets[certified], weights[certified], options
    )
    assert result.optimal
    assert result.program.size <= (options["max_size"] or math.inf)
    assert result.objective <= optimum + 1e-9
    terminal = result.code.vocabulary["LABEL"]
    outputs = [token for token in result.program.tokens if terminal.accepts_token(token)]
    max_bits = max(len(terminal.encode(token)) for token in outputs)
    if not options["monotonic"] or max_bits <= MAX_MONOTONIC_BITS[loss]:
        assert result.objective == pytest.approx(optimum, rel=1e-9)

    with override_tuning(default_work=5_000, work_per_word=0):
        limited = select_tree(*problem, time_limit=None)
    assert limited.lower_bound <= result.objective + 1e-9 <= limited.objective + 2e-9


def test_the_result_does_not_depend_on_the_thread_count():
    rng = np.random.default_rng(0)
    features = rng.integers(8, size=(400, 5))
    targets = features[:, 0] * features[:, 1] + 5 * rng.normal(size=400)
    options = {"loss": "squared", "rule": Penalty(per_branch=50), "max_depth": 3}
    serial = select_tree(features, targets, None, options)
    with override_tuning(bitset_serial_work=0, min_round_work=0):
        one, four = (select_tree(features, targets, None, options, n_jobs=n) for n in (1, 4))
    assert one.optimal
    assert one.program == four.program
    assert one.objective == pytest.approx(serial.objective, rel=1e-12)


@pytest.mark.parametrize("options", [{"loss": "absolute"}, {"loss": "squared", "rule": "mdl"}])
def test_no_optimum_is_claimed_for_an_absolute_or_capped_loss(options):
    rng = np.random.default_rng(0)
    features = rng.integers(4, size=(400, 3))
    targets = 10.0 * features[:, 0] + rng.standard_cauchy(400)
    result = select_tree(features, targets, None, {"rule": Penalty(0.5), "max_depth": 2} | options)
    assert not result.optimal
