"""The general engine against a brute-force enumeration that shares no code with it."""

import math
from datetime import datetime
from functools import cache
from itertools import combinations, product
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import mdlcode
from mdlcode import Grammar, Penalty
from mdlcode.grammar import as_grammar
from mdlcode.grammar.primitives import get_primitive
from mdlcode.grammar.tokens import Call, fold_tokens
from mdlcode.search.engines import registry
from mdlcode.search.engines.general import expression_cache, kernels
from mdlcode.vocabulary import ColumnValue, Constant, Interval, Subset
from tests.grammar.strategies import grammars
from tests.search import brute_force
from tests.search.rectangular import check_rectangular_case, draw_rectangular_cases
from tests.search.suite import check_engine, check_figures, override_tuning


@pytest.fixture(autouse=True)
def general_engine_alone():
    registry.list_families.cache_clear()
    with patch.object(registry, "_PATTERN_MATCHERS", []):
        yield
    registry.list_families.cache_clear()


class EnumerationLimitError(Exception):
    pass


def enumerate_terminal(case, code, terminal):
    """Yield a token's bits and its value on the certified rows."""
    terminal_code, n_rows = code.vocabulary[terminal], len(case.get_certified(case.labels))
    columns = {
        name: case.get_certified(column_values) for name, column_values in case.columns.items()
    }
    if terminal == "LABEL":
        for index, (bits, _) in enumerate(brute_force.list_label_costs(case, code)):
            yield bits, np.full(n_rows, index)
    elif terminal == "INT":
        for value in range(-127, 128):
            yield terminal_code.length_bits(Constant(value)), np.full(n_rows, float(value))
    elif terminal in ("CONDITION", "LITERAL"):
        for rows, bits in brute_force.list_shortest_conditions(case, code, terminal).items():
            yield bits, np.isin(np.arange(n_rows), list(rows))
    for name, column_values in columns.items():
        numbers = np.array(
            [entry if isinstance(entry, int) else np.nan for entry in column_values], float
        )
        if terminal == "COLUMN":
            yield terminal_code.length_bits(ColumnValue(name)), numbers
        ends = [step / 2 for step in range(-6, 19)] if terminal == "INTERVAL" else ()
        for low, high in product(ends, repeat=2):
            yield (
                terminal_code.length_bits(Interval(name, low, high)),
                (numbers > low) & (numbers <= high),
            )
        if terminal == "INTERVAL":  # a short codeword for the empty set
            day = datetime(2020, 1, 1)
            yield terminal_code.length_bits(Interval(name, day, day)), np.zeros(n_rows, bool)
        for size in range(1, 5) if terminal == "SUBSET" else ():
            for texts in combinations(["", "0", *brute_force.TEXTS], size):
                mask = [("" if entry is None else entry) in texts for entry in column_values]
                yield terminal_code.length_bits(Subset(name, texts)), np.array(mask)


def enumerate_programs(case, code, max_bits=math.inf):
    """Find the minimum length of each value of each rule, by fixed-point iteration."""
    rows = list(zip(*map(case.get_certified, case.columns.values()), strict=True))
    distinct_indices = sorted({row: position for position, row in enumerate(rows)}.values())
    distinct_ids = [[rows[position] for position in distinct_indices].index(row) for row in rows]
    known, n_tried = {name: {} for name in code.rules}, 0

    def keep_shortest(options):
        ranked = sorted(options, key=lambda element: -element[0])
        return {repr(value.tolist()): (bits, value) for bits, value in ranked if bits <= max_bits}

    @cache
    def get_terminal_values(name):
        return keep_shortest(
            (bits, value[distinct_indices]) for bits, value in enumerate_terminal(case, code, name)
        )

    def enumerate_values(template):
        def evaluate_node(index, arguments):
            nonlocal n_tried
            item = template[index]
            if isinstance(item, str):
                return list((known[item] if item in known else get_terminal_values(item)).values())
            if not isinstance(item, Call):
                return [(0, np.full(len(distinct_indices), float(item.value)))]
            n_tried += math.prod(map(len, arguments))
            if n_tried > 30_000:
                raise EnumerationLimitError
            function, operand_tuples = get_primitive(item.name).function, product(*arguments)
            sized = ((sum(bits for bits, _ in parts), parts) for parts in operand_tuples)
            results = (
                (bits, function(*(element for _, element in parts)))
                for bits, parts in sized
                if bits <= max_bits
            )
            return list(keep_shortest(results).values())

        return fold_tokens(template, evaluate_node)

    before = None
    while before != (
        before := {
            name: {key: element[0] for key, element in known[name].items()} for name in known
        }
    ):
        for name, rule in reversed(code.rules.items()):
            with np.errstate(all="ignore"):
                options = [
                    (alternative_bits + bits, value)
                    for element, alternative_bits in rule.list_alternatives()
                    for bits, value in enumerate_values(element)
                ]
            known[name] = keep_shortest(options)
    losses = np.array([row_losses for _, row_losses in brute_force.list_label_costs(case, code)])
    return brute_force.keep_undominated(
        (bits, 0, losses[labels[distinct_ids], np.arange(len(rows))].sum())
        for bits, labels in known[code.start].values()
    )


def draw_small_cases():
    cases = brute_force.draw_cases(max_columns=2, max_patterns=5)
    return cases.filter(lambda case: not getattr(case.rule, "per_branch", 0))


def check_finite_grammar(case, grammar):
    try:
        sizes = enumerate_programs(
            case, grammar.bind(case.data, case.labels, pilot=case.options["pilot"])
        )
    except EnumerationLimitError:
        assume(False)
    check_engine(case, grammar, lambda _: sizes)


@settings(max_examples=25)
@given(draw_small_cases(), grammars(tests=("CONDITION", "LITERAL", "SUBSET"), numbers=()))
def test_random_logical_grammars_match_brute_force(case, grammar):
    check_finite_grammar(case, grammar)


@pytest.mark.parametrize(
    "name", ["stump", "conjunction", "dnf", "formula", "parity", "interval", "box"]
)
@settings(max_examples=4)
@given(draw_small_cases())
def test_built_in_grammars_match_brute_force(name, case):
    check_finite_grammar(case, as_grammar(name))


@settings(max_examples=60)
@given(
    draw_small_cases(),
    grammars(tests=("ge(COLUMN, INT)", "lt(COLUMN, COLUMN)", "CONDITION"))
    | st.sampled_from(["arithmetic", "polynomial"]).map(as_grammar),
)
def test_numeric_grammars_match_brute_force_within_the_proved_scope(case, grammar):
    with override_tuning(default_work=6_000_000, work_per_word=0):
        result = mdlcode.select(case.data, case.labels, grammar, **case.options)
    check_figures(case, result)
    claimed = (
        math.inf
        if result.optimal
        else max(map(int, filter(str.isdigit, result.proved.split())), default=0)
    )
    shortest = min(element.length_bits for element in result.frontier)
    try:
        sizes = enumerate_programs(case, result.code, shortest + 9)
    except EnumerationLimitError:
        assume(False)
    for (bits, _), loss in sizes.items():
        lower_bound = result.objective if bits <= claimed else result.lower_bound
        assert case.compute_objective(loss, bits, 0) >= lower_bound - 1e-9


@pytest.mark.parametrize("test", ["gt(v, INT)", "le(INT, v)", "lt(v, INT)", "le(v, INT)"])
@pytest.mark.parametrize("scale", [0.3, 40, 1e18])
def test_integer_threshold_minimises_penalised_loss(test, scale):
    rng = np.random.default_rng(0)
    data = np.where(rng.random((150, 2)) < 0.1, np.nan, rng.integers(-9, 30, (150, 2)) * scale)
    labels = (data[:, 0] / (data[:, 1] + 1e-3) * scale > 1.4 * scale) ^ (rng.random(150) < 0.1)
    grammar = Grammar.from_text(f"a: if({test}, LABEL, LABEL)\nv: COLUMN | sub(COLUMN, COLUMN)")
    result = mdlcode.select(data, labels, grammar, rule=Penalty(0.01), pilot=0)
    assert result.optimal
    tokens, best = result.program.tokens, math.inf
    index = next(position for position, token in enumerate(tokens) if isinstance(token, Constant))
    for threshold in {
        int(step * scale) + offset for step in range(-40, 40) for offset in (-1, 0, 1)
    }:
        other = mdlcode.Program((*tokens[:index], Constant(threshold), *tokens[index + 1 :]))
        errors = (other.predict(data) != labels).sum()
        best = min(best, errors + 0.01 * result.code.length_bits(other))
    assert result.objective <= best + 1e-9


@pytest.mark.parametrize("name", ["add", "sub", "mul", "div", "mod", "min", "max", "neg", "abs"])
def test_search_and_predict_agree_on_zero_overflow_and_missing(name):
    special_values = [0.0, -0.0, 1.0, -2.5, 7.0, 1e308, -1e308, 5e-324, np.inf, np.nan]
    left, right = np.array(list(product(special_values, special_values))).T.copy()[:, None]
    arguments = (left, right)[: len(get_primitive(name).takes)]
    out, operand_indices = np.empty_like(left), np.zeros((1, len(arguments)), np.int32)
    kernels.apply_arithmetic(
        kernels.ArithmeticOp[name.upper()].value, operand_indices, left, arguments[-1], out
    )
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(out, get_primitive(name).function(*arguments))


def test_planted_rules_are_found():
    rng = np.random.default_rng(0)
    features, points = rng.integers(2, size=(2000, 20)), rng.integers(-7, 8, (2000, 2))
    parity, circle = features[:, [2, 7, 11, 18]].sum(axis=1) % 2, (points**2).sum(axis=1) <= 25
    reals = rng.integers(10, size=(3000, 8))
    dnf = (reals[:, :3] > 3).all(axis=1) | (reals[:, 3:6] < 6).all(axis=1)
    with override_tuning(default_work=100_000_000):
        noisy = parity ^ (rng.random(2000) < 0.1)
        assert (mdlcode.select(features, noisy, "parity").predict(features) == parity).all()
        assert (mdlcode.select(points, circle, "arithmetic").predict(points) == circle).all()
        assert (mdlcode.select(reals, dnf, "dnf").predict(reals) == dnf).all()


def test_memory_limit_ends_the_search_with_a_valid_lower_bound():
    rng = np.random.default_rng(0)
    features, labels = rng.integers(2, size=(500, 20)), rng.integers(2, size=500)
    with patch.object(expression_cache, "MAX_CACHE_BYTES", 100_000):
        result = mdlcode.select(features, labels, "parity", time_limit=math.inf)
    assert not result.optimal
    assert result.lower_bound < result.objective
    assert result.proved.startswith("all programs of up to")


@settings(max_examples=25)
@given(
    draw_rectangular_cases(max_columns=2, max_patterns=5, branch_penalties=[0]),
    st.sampled_from(
        [
            "a: if(b, LABEL, LABEL)\nb: LITERAL | xor(LITERAL, LITERAL)",
            "a: LABEL | if(CONDITION, LABEL, b)\nb: LABEL | if(CONDITION, LABEL, LABEL)",
            "a: if(ge(b, INT), LABEL, LABEL)\nb: COLUMN | sub(COLUMN, COLUMN)",
        ]
    ).map(Grammar.from_text),
)
def test_rectangular_losses_match_brute_force(case, grammar):
    check_rectangular_case(case, grammar, lambda code: enumerate_programs(case, code))
