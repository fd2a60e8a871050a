"""Rule lists and rule sets under max_size, min_samples_leaf and monotonic."""

import math
from functools import cache
from itertools import permutations, product
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import mdlcode
from mdlcode import Penalty
from mdlcode.grammar.outcomes import find_decisions
from mdlcode.search.engines.rules import engine
from mdlcode.tables import read_prediction_table
from mdlcode.vocabulary import Cut, Missing
from tests.search import brute_force
from tests.search.suite import check_engine, override_tuning

MAX_ENUMERATED_SIZE = 4
CASES = brute_force.draw_cases(max_columns=3, max_patterns=7)


def get_directions(condition, monotonic):
    """Return the signs with which the condition's truth can follow the score."""
    sign = monotonic.get(condition.column)
    if sign is None or isinstance(condition, Missing):
        return frozenset()
    if isinstance(condition, Cut):
        return frozenset([sign if condition.op == ">" else -sign])
    return frozenset([1, -1])


def enumerate_rules(case, code, monotonic, max_size):
    """Return the bits of the shortest rule for each (rows, directions, size)."""
    literals = {}
    for condition, rows, bits in brute_force.generate_conditions(case, code, "LITERAL"):
        key = rows, get_directions(condition, monotonic), 1
        literals[key] = min(literals.get(key, math.inf), bits + 1)
    rules, longest = dict(literals), literals
    for size in range(2, max_size + 1):
        extended = {}
        for (rule, rule_bits), (literal, bits) in product(longest.items(), literals.items()):
            key = rule[0] & literal[0], rule[1] | literal[1], size
            if key[0] and key[0] != rule[0]:
                extended[key] = min(extended.get(key, math.inf), rule_bits + bits)
        rules |= (longest := extended)
    return rules


def enumerate_programs(case, code, grammar, max_size, min_samples_leaf=None, monotonic=None):
    """The score of a label is its index, so `pos_label` is the last class."""
    rules = enumerate_rules(case, code, monotonic or {}, max_size)
    labels, min_rows = brute_force.list_label_costs(case, code), min_samples_leaf or 1
    all_rows, is_list = frozenset(range(len(labels[0][1]))), grammar == "rule_list"

    @cache
    def compute_loss(label, rows):
        return sum(labels[label][1][row] for row in rows)

    @cache
    def enumerate_suffixes(rows, size, rule_labels, default_labels):
        """A list writes each rule's label. A set's labels are added by the caller."""
        programs = [
            (is_list * (1 + labels[label][0]), 0, compute_loss(label, rows))
            for label in default_labels
        ]
        for (true_rows, directions, rule_size), bits in rules.items():
            covered, rest = rows & true_rows, rows - true_rows
            if rule_size > size or min(len(covered), len(rest)) < min_rows:
                continue
            for label in rule_labels:
                later_labels = [
                    tuple(i for i in choices if all(sign * (label - i) >= 0 for sign in directions))
                    for choices in (rule_labels, default_labels)
                ]
                suffixes = enumerate_suffixes(rest, size - rule_size, *later_labels)
                rule_bits = 1 + bits + is_list * labels[label][0]
                programs += [
                    (rule_bits + rest_bits, n_rules + 1, compute_loss(label, covered) + loss)
                    for (rest_bits, n_rules), loss in suffixes.items()
                ]
        return brute_force.keep_undominated(programs)

    indices = tuple(range(len(labels)))
    if is_list:
        return enumerate_suffixes(all_rows, max_size, indices, indices)
    programs = [(1 + bits, 0, sum(losses)) for bits, losses in labels]
    for inner, outer in permutations(indices, 2):
        suffixes = enumerate_suffixes(all_rows, max_size, (inner,), (outer,))
        label_bits = labels[inner][0] + labels[outer][0]
        programs += [(1 + label_bits + bits, n, loss) for (bits, n), loss in suffixes.items() if n]
    return brute_force.keep_undominated(programs)


@st.composite
def draw_constrained_cases(draw):
    case = draw(CASES)
    assume(len(case.classes) > 1)
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    limits = {"max_size": int(rng.integers(MAX_ENUMERATED_SIZE + 1))}
    if rng.random() < 0.6:
        limits["min_samples_leaf"] = 1 + int(rng.random() * 0.4 * len(case.labels))
    numeric_names = [
        name
        for name, values in case.columns.items()
        if {type(value) for value in values} - {type(None)} == {int}
    ]
    if len(case.classes) == 2 and numeric_names and rng.random() < 0.8:
        limits["monotonic"] = {name: int(rng.choice([-1, 1])) for name in numeric_names[:2]}
    return case, limits


@pytest.mark.parametrize("grammar", ["rule_list", "rule_set"])
@pytest.mark.parametrize("perturbation_counts", [(), (0, 8)], ids=["exact", "exact and local"])
@settings(max_examples=12)
@given(draw_constrained_cases())
def test_constrained_search_matches_brute_force(grammar, perturbation_counts, constrained_case):
    case, limits = constrained_case
    options = limits | ({"pos_label": case.classes[-1]} if "monotonic" in limits else {})
    with patch.object(engine, "_PERTURBATION_COUNTS", perturbation_counts):
        check_engine(
            case, grammar, lambda code: enumerate_programs(case, code, grammar, **limits), **options
        )


def test_a_condition_that_removes_no_error_can_leave_rows_for_the_default():
    # The 18 negative rows alone are too few for a leaf, so 4 positive rows must join them.
    features = np.array([[1, 1]] * 100 + [[1, 0]] * 4 + [[0, 0]] * 18, np.bool_)
    with patch.object(engine, "_PERTURBATION_COUNTS", ()):
        result = mdlcode.select(
            np.c_[features[:, 0], features[:, 1] | ~features[:, 0]],
            features[:, 0],
            "rule_list",
            rule=Penalty(0.01),
            pilot=0,
            min_samples_leaf=20,
            time_limit=math.inf,
        )
    assert (result.size, result.n_errors, result.optimal) == (2, 4, True)


def make_wavy_table(n_rows):
    """The target rises with x0 overall, but not everywhere."""
    rng = np.random.default_rng(0)
    features = rng.uniform(-3, 3, (n_rows, 4)).round(2)
    x0, x1, x2, _ = features.T
    return features, x0 + 2 * np.sin(2 * x0) + np.cos(x1 * x2) + rng.normal(0, 0.2, n_rows)


@pytest.mark.parametrize("grammar", ["rule_list", "rule_set"])
@pytest.mark.parametrize("task", ["labels", "brier", "regression"])
def test_heuristics_satisfy_all_constraints_on_new_rows(grammar, task):
    features, values = make_wavy_table(1500)
    options = {"task": task} if task == "regression" else {"pos_label": True}
    with override_tuning(default_work=20_000_000):
        result = mdlcode.select(
            features,
            values if task == "regression" else values > 0,
            grammar,
            loss="brier" if task == "brier" else None,
            rule=Penalty(0.01),
            pilot=range(200),
            max_size=14,
            min_samples_leaf=25,
            monotonic={"x0": 1},
            **options,
        )
    program = result.program
    assert (4 if grammar == "rule_list" else 1) <= program.size <= 14
    assert "x0" in program.columns
    decisions = find_decisions(program, read_prediction_table(features[200:], program.columns))
    assert np.bincount(decisions.token_indices)[list(decisions.outputs)].min() >= 25
    grid = np.repeat(features[:100], 61, axis=0)
    grid[:, 0] = np.tile(np.linspace(-3, 3, 61), 100)
    scores = program.predict_values(read_prediction_table(grid, program.columns), [True])
    assert (np.diff(scores.reshape(100, 61)) >= 0).all()


@pytest.mark.parametrize("grammar", ["rule_list", "rule_set"])
def test_larger_max_size_is_used_and_lowers_the_loss(grammar):
    rng = np.random.default_rng(1)
    features, labels = rng.integers(50, size=(2500, 4)), rng.random(2500) < 0.5
    sizes, error_counts = [1, 8, 60, 400], []
    for max_size in sizes:
        with override_tuning(default_work=150_000_000):
            result = mdlcode.select(features, labels, grammar, rule=Penalty(), max_size=max_size)
        assert 0.9 * max_size <= result.size <= max_size
        error_counts.append(result.n_errors)
    assert (np.diff(error_counts) < 0).all()
