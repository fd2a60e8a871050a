import math
from itertools import combinations_with_replacement, permutations, product

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import mdlcode
from mdlcode.grammar import as_grammar
from mdlcode.grammar.tokens import ADD, GE, IF
from mdlcode.search.engines.registry import list_families
from mdlcode.search.engines.scorecard.logistic import compute_newton_step, predict_probabilities
from mdlcode.vocabulary import Condition, Constant, Cut, Label
from tests.search import brute_force
from tests.search.rectangular import check_rectangular_case, draw_rectangular_cases
from tests.search.suite import check_engine, override_tuning

POINT_BITS = {1: 1, 2: 2, 3: 3, 4: 4, 5: 4}
TWO_POINT_GRAMMAR = mdlcode.Grammar.from_text("""
card: if(ge(sum, INT), LABEL, LABEL) | LABEL
sum: add(if(LITERAL, points, 0), sum) | if(LITERAL, points, 0)
points: 1 | 2
""")


def enumerate_scorecards(case, code, max_terms, point_bits):
    labels = brute_force.list_label_costs(case, code)
    programs = {(1 + bits, 0, sum(losses)) for bits, losses in labels}
    rows = range(len(labels[0][1]))
    terms = [
        (points * np.array([row in true_rows for row in rows]), 1 + bits + point_bits[points])
        for true_rows, bits in brute_force.list_shortest_conditions(case, code, "LITERAL").items()
        for points in point_bits
    ]
    assume(math.comb(len(terms) + max_terms, max_terms) < 6_000)
    losses = np.array([row_losses for _, row_losses in labels])
    for n_terms in range(1, max_terms + 1):
        for card in combinations_with_replacement(terms, n_terms):
            scores, bits = sum(scores for scores, _ in card), sum(bits for _, bits in card)
            for threshold in np.unique(scores[scores < scores.max()]) + 1:
                overhead_bits = 1 + 2 * int(2 * threshold).bit_length() - 1
                above, below = losses @ (scores >= threshold), losses @ (scores < threshold)
                programs |= {
                    (
                        overhead_bits + bits + labels[positive][0] + labels[negative][0],
                        n_terms,
                        above[positive] + below[negative],
                    )
                    for positive, negative in permutations(range(len(labels)), 2)
                }
    return brute_force.keep_undominated(programs)


@settings(max_examples=20)
@given(brute_force.draw_cases(max_columns=2, max_patterns=6), st.integers(1, 2))
def test_scorecards_match_brute_force(case, max_terms):
    check_engine(
        case,
        "scorecard",
        lambda code: enumerate_scorecards(case, code, max_terms, POINT_BITS),
        max_conditions=max_terms,
    )


@settings(max_examples=15)
@given(brute_force.draw_cases(max_columns=3, max_patterns=5))
def test_variant_with_other_points_matches_brute_force(case):
    check_engine(
        case,
        TWO_POINT_GRAMMAR,
        lambda code: enumerate_scorecards(case, code, 3, {1: 1, 2: 1}),
        max_conditions=3,
    )


def test_a_planted_vote_is_found():
    rng = np.random.default_rng(0)
    features = rng.random((4000, 20)) < 0.5
    expected = features[:, :7].sum(axis=1) >= 4
    result = mdlcode.select(features, expected ^ (rng.random(4000) < 0.05), "scorecard")
    assert result.n_branches == 7
    assert (result.predict(features) == expected).all()


def test_search_terminates_without_a_term_limit():
    features = np.random.default_rng(0).random((300, 4)) < 0.5
    result = mdlcode.select(
        features, features[:, :3].sum(axis=1) >= 2, "scorecard", time_limit=math.inf
    )
    assert (result.n_errors, result.optimal, result.proved) == (0, True, "all scorecards")


@settings(max_examples=25)
@given(draw_rectangular_cases(max_columns=2, max_patterns=5), st.integers(1, 2))
def test_rectangular_losses_match_brute_force(case, max_terms):
    check_rectangular_case(
        case,
        "scorecard",
        lambda code: enumerate_scorecards(case, code, max_terms, POINT_BITS),
        max_conditions=max_terms,
    )


def has_repeated_condition(program):
    conditions = [token for token in program.tokens if isinstance(token, Condition)]
    return len(set(conditions)) < len(conditions)


@pytest.mark.parametrize("rule", [mdlcode.Penalty(0.01), "compress"], ids=repr)
def test_result_is_not_optimal_if_only_a_repeated_condition_fits(rule):
    grammar = mdlcode.Grammar.from_text("""
card: LABEL | if(ge(sum, INT), LABEL, LABEL)
sum: if(LITERAL, 1, 0) | add(if(LITERAL, 1, 0), sum)
""")
    features = np.array(list(product([0, 1], repeat=3)) * 100)
    labels = features @ [2, 1, 1] >= 3
    result = mdlcode.select(
        features, labels, grammar, rule=rule, max_conditions=4, time_limit=math.inf, pilot=0
    )
    assert not has_repeated_condition(result.program)
    assert result.n_errors == 100  # repeating x0 would give 0
    assert not result.optimal
    assert result.lower_bound < result.objective / 2


@pytest.mark.parametrize("seed", range(3))
def test_weights_beyond_the_maximum_points_do_not_repeat_a_condition(seed):
    features = np.random.default_rng(seed).random((3000, 8)).round(3)
    labels = (features > 0.5) @ [12, 8, 5, 3, 2, 1, 1, 1] >= 17
    with override_tuning(default_work=100_000_000):
        result = mdlcode.select(features, labels, "scorecard", rule=mdlcode.Penalty(0.05))
    assert result.n_branches > 2
    assert not has_repeated_condition(result.program)


def test_repeated_condition_is_encodable_but_not_allowed_in_a_result():
    grammar = as_grammar("scorecard")
    code = grammar.bind(np.array([[0, 1], [1, 0]] * 10), [0, 1] * 10)

    def build_program(*columns):
        first, second = ((IF, Cut(name, ">", 0), Constant(5), Constant(0)) for name in columns)
        return mdlcode.Program((IF, GE, ADD, *first, *second, Constant(6), Label(1), Label(0)))

    repeated, distinct = build_program("x0", "x0"), build_program("x0", "x1")
    (family,) = list_families(grammar)
    assert code.decode(code.encode(repeated)) == repeated
    assert not family.pattern.is_allowed(repeated.tokens)
    assert family.pattern.is_allowed(distinct.tokens)


def test_logistic_kernels_match_numpy():
    rng = np.random.default_rng(0)
    features, coefficients = rng.integers(2, size=(6, 200), dtype=np.uint8), rng.normal(0, 5, 6)
    expected = 1 / (1 + np.exp(-coefficients @ features))
    np.testing.assert_allclose(predict_probabilities(features, coefficients), expected, rtol=1e-11)
    ridge, residuals, curvatures = np.full(6, 3.0), rng.normal(size=200), rng.random(200)
    hessian = (features * curvatures) @ features.T + np.diag(ridge)
    expected = np.linalg.solve(hessian, features @ residuals - ridge * coefficients)
    actual = compute_newton_step(features, coefficients, ridge, residuals, curvatures)
    np.testing.assert_allclose(actual, expected, rtol=1e-9)
