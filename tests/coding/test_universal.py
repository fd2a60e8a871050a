from fractions import Fraction
from itertools import product
from math import comb, fsum, log2, pi, prod

import komm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mdlcode import MDLCodeError
from mdlcode.coding import (
    MarkovSource,
    compute_nml_regret,
    compute_universal_lengths,
    select_markov_order,
)


@pytest.mark.parametrize(("alphabet", "length"), [("ab", 6), ("abc", 4), ("a", 3)])
@pytest.mark.parametrize("order", [0, 1, 2])
def test_code_lengths_satisfy_the_kraft_inequality(alphabet, length, order):
    results = [
        compute_universal_lengths(message, order, alphabet=alphabet)
        for message in product(alphabet, repeat=length)
    ]
    sums = {method: fsum(2 ** -item.bits[method] for item in results) for method in results[0].bits}
    assert sums["two-part"] <= 1 + 1e-12
    for method in ["laplace", "kt"] if order else ["laplace", "kt", "nml"]:
        assert sums[method] == pytest.approx(1)


@given(st.text("abc", max_size=30), st.integers(0, 3))
def test_closed_forms_equal_the_product_of_the_steps(message, order):
    lengths = compute_universal_lengths(message, order, alphabet="abc")
    steps = lengths.steps.to_dict()["steps"]
    for method in ("laplace", "kt"):
        probability = prod(Fraction(step[method]) for step in steps)
        assert lengths.bits[method] == pytest.approx(-log2(probability), abs=1e-9)
    assert min(lengths.regrets.values()) >= -1e-9


@given(st.text("ab", min_size=1, max_size=200))
def test_binary_regrets_obey_their_bounds(message):
    regrets = compute_universal_lengths(message, alphabet="ab").regrets
    assert regrets["two-part"] == pytest.approx(log2(len(message) + 1))
    assert regrets["laplace"] <= log2(len(message) + 1) + 1e-9
    assert max(regrets["kt"], regrets["nml"]) <= log2(len(message)) / 2 + 1 + 1e-9


def test_nml_regret_matches_the_exact_sum_and_its_recurrence():
    n = 400
    binary = Fraction(sum(comb(n, i) * i**i * (n - i) ** (n - i) for i in range(n + 1)), n**n)
    sums = [1, binary]
    for size in range(1, 300):
        sums.append(sums[-1] + Fraction(n, size) * sums[-2])
    for size in (1, 2, 3, 30, 300):
        assert compute_nml_regret(n, size) == pytest.approx(log2(sums[size - 1]), rel=1e-12)
    assert compute_nml_regret(10**8, 2) == pytest.approx(log2(10**8 * pi / 2) / 2, abs=1e-3)


@pytest.mark.parametrize("method", ["two-part", "laplace", "kt", "nml"])
@pytest.mark.parametrize("order", [0, 1, 2, 3])
def test_true_order_is_selected(method, order):
    message = (np.random.default_rng(order).random(3000) < 0.2).astype(int)
    for position in range(order, len(message)) if order else ():
        message[position] ^= message[position - order]
    assert select_markov_order(message, 6, method).order == order


@pytest.mark.parametrize(
    "transitions",
    [
        "0.9 0.1; 0.5 0.5",
        "0.9;0.1\r\n0.5;0.5\r\n",
        "0.9,0.1\n,\n0.5,0.5\n,\n",
        "b=0.1 a=0.9; 1/2 1/2",
        [[9, 1], [1, 1]],
        np.array([[0.9, 0.1], [0.5, 0.5]]),
        {"a": {"b": "10%", "a": "90%"}, "b": [0.5, 0.5]},
        pd.DataFrame([[0.9, 0.1], [0.5, 0.5]], index=["a", "b"], columns=["a", "b"]),
    ],
)
def test_every_notation_gives_the_same_chain(transitions):
    expected = {"a": Fraction(5, 6), "b": Fraction(1, 6)}
    assert MarkovSource(transitions).stationary_distribution == expected


@pytest.mark.parametrize("n_states", [2, 5, 12])
def test_stationary_distribution_agrees_with_komm(n_states):
    matrix = np.random.default_rng(n_states).dirichlet(np.ones(n_states), n_states)
    source, expected = MarkovSource(matrix), komm.MarkovChain(matrix).stationary_distribution()
    assert list(source.stationary_distribution.values()) == pytest.approx(expected)
    assert source.entropy_rate == pytest.approx(-expected @ (matrix * np.log2(matrix)).sum(axis=1))
    assert "Entropy rate" in str(source)


@pytest.mark.parametrize(
    ("transitions", "expected"),
    [("0 1; 1 0", [0.5, 0.5]), ("1 1; 0 1", [0, 1]), ("1 0; 1 1", [1, 0]), ("1", [1])],
)
def test_periodic_and_absorbing_chains(transitions, expected):
    source = MarkovSource(transitions)
    assert list(source.stationary_distribution.values()) == expected
    assert source.entropy_rate == 0
    assert len(source.compare_codes(20).to_dict()["codes"]) == 8


def test_only_codes_with_memory_beat_the_marginal_entropy():
    source = MarkovSource("0.95 0.05; 0.05 0.95")
    rates = {
        row["code"]: row["bits_per_symbol"] for row in source.compare_codes().to_dict()["codes"]
    }
    assert rates["adaptive, order 1"] == pytest.approx(source.entropy_rate, abs=0.03)
    assert rates["arithmetic"] == pytest.approx(1, abs=0.01)
    assert source.entropy_rate < rates["lzw"] < rates["huffman"] == 1


@pytest.mark.parametrize(
    ("transitions", "message"),
    [
        ("1 0; 0 1", "not unique"),
        ("0.5 0.4; 1 0", "state 'a'.*9/10"),
        ([[1, 1]], "must be square"),
        ({"a": {"z": 1}}, "'z' has no row"),
        ([], "number of states"),
    ],
)
def test_bad_chain_raises_specific_error(transitions, message):
    with pytest.raises(MDLCodeError, match=message):
        MarkovSource(transitions).report()
