import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mdlcode
from mdlcode import Grammar, Penalty
from tests.search import brute_force
from tests.search.suite import check_engine, override_tuning

RENAMED_TREE_GRAMMAR = Grammar.from_text("""
node: if(test, node, node) @2 | LABEL @3
test: CONDITION
""")


@settings(max_examples=120)
@given(brute_force.draw_cases(), st.sampled_from([None, None, 0, 1, 2, 3]))
def test_trees_match_brute_force(case, depth):
    check_engine(
        case, "tree", lambda code: brute_force.enumerate_trees(case, code, depth), max_depth=depth
    )


@settings(max_examples=15)
@given(brute_force.draw_cases())
def test_a_copy_with_other_names_and_bits_runs_on_the_tree_engine(case):
    result = check_engine(
        case, RENAMED_TREE_GRAMMAR, lambda code: brute_force.enumerate_trees(case, code, None, 3, 2)
    )
    assert result.proved == "all trees"


def use_short_rounds(**settings_overrides):
    """Make even a tiny search run in parallel rounds."""
    return override_tuning(bitset_serial_work=3_000, min_round_work=2_000, **settings_overrides)


def make_binary_table(seed, n_rows=300, n_columns=14):
    rng = np.random.default_rng(seed)
    features = rng.random((n_rows, n_columns)) < rng.uniform(0.2, 0.8, n_columns)
    labels = (features[:, :7].sum(axis=1) > 3) ^ (rng.random(n_rows) < 0.1)
    return features, labels


@settings(max_examples=25)
@given(
    brute_force.draw_cases(6, 16), st.sampled_from([None, None, 2, 3, 5]), st.sampled_from([2, 999])
)
def test_a_search_in_rounds_matches_brute_force(case, depth, n_entries):
    with use_short_rounds(max_job_cache_entries=n_entries, max_shared_cache_entries=n_entries):
        check_engine(
            case,
            "tree",
            lambda code: brute_force.enumerate_trees(case, code, depth),
            max_depth=depth,
        )


@pytest.mark.parametrize("rule", ["mdl", "compress", Penalty(per_branch=3)], ids=str)
def test_lower_bound_converges_to_optimum_as_work_limit_increases(rule):
    best = mdlcode.select(*make_binary_table(1), "tree", rule=rule, time_limit=math.inf)
    results = []
    for work in (3 * 10**4, 10**6, 10**9):
        with override_tuning(default_work=work, work_per_word=0):
            results.append(mdlcode.select(*make_binary_table(1), "tree", rule=rule))
    lower_bounds = [result.lower_bound for result in results]
    assert lower_bounds[0] < lower_bounds[1] <= lower_bounds[2] == pytest.approx(best.objective)
    assert results[-1].proved == "all trees"


@pytest.mark.parametrize("work", [10**6, 10**9])
def test_result_is_independent_of_thread_count(work):
    with use_short_rounds(), override_tuning(default_work=work, work_per_word=0):
        serial, parallel = (
            mdlcode.select(*make_binary_table(2), "tree", rule=Penalty(per_branch=4), n_jobs=n_jobs)
            for n_jobs in (1, 3)
        )
    assert (serial.program, serial.lower_bound) == (parallel.program, parallel.lower_bound)


def test_a_tree_too_deep_for_the_stack_is_not_ruled_out():
    """Each column is true on two rows, so the best tree is a chain of 270 splits."""
    features = np.eye(1000, 270, dtype=bool).repeat(2, axis=0)
    result = mdlcode.select(
        features, features.any(axis=1), "tree", rule=Penalty(0, 1), time_limit=0.3
    )
    assert result.lower_bound <= 270 < result.objective
    assert not result.optimal
