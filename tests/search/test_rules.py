import math
import textwrap
from functools import cache
from itertools import product
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mdlcode
from mdlcode import Grammar, Penalty
from mdlcode.grammar import Program
from mdlcode.grammar.tokens import AND, OR, find_argument_indices, find_subtree_ends
from mdlcode.search.engines.rules import engine, exact_search
from mdlcode.selection.summary import annotated_program
from mdlcode.vocabulary import Interval, Subset
from tests.search import brute_force
from tests.search.rectangular import check_rectangular_case, draw_rectangular_cases
from tests.search.suite import check_engine, override_tuning

LIMITS = st.sampled_from([None, None, 1, 2])
CASES = brute_force.draw_cases(max_columns=3, max_patterns=7)


def enumerate_conjunctions(conditions, max_literals, last_bits=1, and_bits=1):
    """Return the bits of the shortest rule per set of covered rows."""
    rules = {rows: bits + last_bits for rows, bits in conditions.items()}
    for _ in range((max_literals or 99) - 1):
        previous = dict(rules)
        for rows, bits in previous.items():
            for true_rows, extra_bits in conditions.items():
                intersection = rows & true_rows
                rules[intersection] = min(
                    rules.get(intersection, math.inf), bits + and_bits + extra_bits
                )
        if rules == previous:
            break
    return rules


def enumerate_lists(case, code, rules, leaf_bits=1, if_bits=1):
    labels = brute_force.list_label_costs(case, code)

    @cache
    def list_leaves(rows):
        return [(bits, sum(row_losses[row] for row in rows)) for bits, row_losses in labels]

    @cache
    def enumerate_suffixes(rows):
        programs = [(leaf_bits + bits, 0, loss) for bits, loss in list_leaves(rows)]
        min_bits = {}
        for true_rows, bits in rules.items():
            min_bits[rows & true_rows] = min(min_bits.get(rows & true_rows, math.inf), bits)
        for covered, rule_bits in min_bits.items():
            programs += [
                (if_bits + rule_bits + bits + rest_bits, n_rules + 1, loss + rest_loss)
                for bits, loss in (list_leaves(covered) if covered else ())
                for (rest_bits, n_rules), rest_loss in enumerate_suffixes(rows - covered).items()
            ]
        return brute_force.keep_undominated(programs)

    return enumerate_suffixes(frozenset(range(len(labels[0][1]))))


def enumerate_sets(case, code, rules, leaf_bits=1, if_bits=1, last_bits=1, or_bits=1, max_rules=8):
    labels = brute_force.list_label_costs(case, code)
    programs = [(leaf_bits + bits, 0, sum(row_losses)) for bits, row_losses in labels]
    unions = {rows: bits + last_bits for rows, bits in rules.items()}
    for n_rules in range(1, max_rules + 1):
        for rows, bits in unions.items():
            for (inner_bits, inner), (outer_bits, outer) in (
                (a, b) for a in labels for b in labels
            ):
                loss = sum(outer) + sum(inner[row] - outer[row] for row in rows)
                programs.append((if_bits + bits + inner_bits + outer_bits, n_rules, loss))
        next_unions = {}
        for rows, bits in unions.items():
            for true_rows, extra_bits in rules.items():
                if not true_rows <= rows:
                    union = rows | true_rows
                    next_unions[union] = min(
                        next_unions.get(union, math.inf), bits + or_bits + extra_bits
                    )
        unions = next_unions
    return brute_force.keep_undominated(programs)


@pytest.mark.parametrize(
    ("grammar", "enumerate_family"), [("rule_list", enumerate_lists), ("rule_set", enumerate_sets)]
)
@settings(max_examples=30)
@given(CASES, LIMITS)
def test_engines_match_brute_force(grammar, enumerate_family, case, max_literals):
    def enumerate_programs(code):
        conditions = brute_force.list_shortest_conditions(case, code, "LITERAL")
        return enumerate_family(case, code, enumerate_conjunctions(conditions, max_literals))

    result = check_engine(case, grammar, enumerate_programs, max_conditions=max_literals)
    check_no_redundant_operand(result.program, case.data)


def check_no_redundant_operand(program, data):
    """Dropping either operand of an `and` or an `or` changes some prediction."""
    tokens, ends, predicted = (
        program.tokens,
        find_subtree_ends(program.tokens),
        program.predict(data),
    )
    for index in (index for index, token in enumerate(tokens) if token in (AND, OR)):
        for operand in find_argument_indices(index, ends):
            shorter = tokens[:index] + tokens[operand : ends[operand]] + tokens[ends[index] :]
            assert (Program(shorter).predict(data) != predicted).any()


def list_conditions(case, code):
    return brute_force.list_shortest_conditions(case, code)


def list_conditions_and_negations(case, code):
    conditions = {rows: bits + 1 for rows, bits in list_conditions(case, code).items()}
    all_rows = frozenset(range(len(case.get_certified(case.labels))))
    for rows, bits in list_conditions(case, code).items():
        conditions[all_rows - rows] = min(conditions.get(all_rows - rows, math.inf), bits + 3)
    return conditions


VARIANTS = {
    """
    decision_list: if(all, LABEL, decision_list) @1 | LABEL @3
    all: and(test, all) @4 | test @1
    test: CONDITION @1 | not(CONDITION) @3
    """: lambda *args: enumerate_lists(
        *args, enumerate_conjunctions(list_conditions_and_negations(*args), None, 1, 4), 3, 1
    ),
    "decision_list: LABEL | if(CONDITION, LABEL, decision_list)": lambda *args: enumerate_lists(
        *args, list_conditions(*args)
    ),
    """
    decision_list: LABEL | if(pair, LABEL, decision_list)
    pair: CONDITION @1 | and(CONDITION, CONDITION) @2
    """: lambda *args: enumerate_lists(
        *args, enumerate_conjunctions(list_conditions(*args), 2, 1, 1)
    ),
    """
    model: LABEL @2 | if(any, LABEL, LABEL) @1
    any: or(any, all) @3 | all @2
    all: CONDITION | and(all, all)
    """: lambda *args: enumerate_sets(
        *args, enumerate_conjunctions(list_conditions(*args), None, 1, 2), 2, 1, 2, 3
    ),
    """
    model: LABEL | if(all, LABEL, LABEL)
    all: CONDITION | and(CONDITION, all)
    """: lambda *args: enumerate_sets(
        *args, enumerate_conjunctions(list_conditions(*args), None), last_bits=0, max_rules=1
    ),
}


@pytest.mark.parametrize("text", VARIANTS, ids=range(len(VARIANTS)))
@settings(max_examples=10)
@given(CASES)
def test_grammar_variants_use_the_rule_engine_and_match_brute_force(text, case):
    grammar = Grammar.from_text(textwrap.dedent(text))
    result = check_engine(case, grammar, lambda code: VARIANTS[text](case, code))
    assert result.proved in ("all rule lists", "all rule sets")


@pytest.mark.parametrize(
    ("grammar", "enumerate_family"), [("rule_list", enumerate_lists), ("rule_set", enumerate_sets)]
)
@settings(max_examples=30)
@given(CASES, LIMITS)
def test_exact_search_matches_brute_force_without_local_search(
    grammar, enumerate_family, case, max_literals
):
    options = {"max_conditions": max_literals, "time_limit": math.inf, **case.options}
    with patch.object(engine, "_PERTURBATION_COUNTS", ()):
        result = mdlcode.select(case.data, case.labels, grammar, **options)
    rules = enumerate_conjunctions(
        brute_force.list_shortest_conditions(case, result.code, "LITERAL"), max_literals
    )
    assert result.objective == pytest.approx(
        case.find_best_objective(enumerate_family(case, result.code, rules)), abs=1e-9
    )
    check_no_redundant_operand(result.program, case.data)


@pytest.mark.parametrize(
    ("grammar", "enumerate_family"), [("rule_list", enumerate_lists), ("rule_set", enumerate_sets)]
)
@pytest.mark.parametrize("n_pilot", [0, 8])
def test_boolean_arrays_match_brute_force(grammar, enumerate_family, n_pilot):
    rng = np.random.default_rng(n_pilot)
    features = rng.random((400, 3)) < 0.5
    labels = (features[:, 0] & ~features[:, 1] | ~features[:, 2]) ^ (rng.random(400) < 0.1)
    columns = {f"x{index}": features[:, index].astype(int).tolist() for index in range(3)}
    case = brute_force.Case(columns, labels.astype(int).tolist(), n_pilot, Penalty(0.3), None)
    result = mdlcode.select(features, case.labels, grammar, time_limit=math.inf, **case.options)
    rules = enumerate_conjunctions(
        brute_force.list_shortest_conditions(case, result.code, "LITERAL"), None
    )
    assert result.objective == pytest.approx(
        case.find_best_objective(enumerate_family(case, result.code, rules))
    )


@pytest.mark.parametrize(
    ("grammar", "enumerate_family"), [("rule_list", enumerate_lists), ("rule_set", enumerate_sets)]
)
@settings(max_examples=10)
@given(CASES)
def test_parallel_jobs_match_brute_force_on_any_thread_count(grammar, enumerate_family, case):
    options = {"time_limit": math.inf, **case.options}
    with (
        patch.object(engine, "_PERTURBATION_COUNTS", ()),
        patch.multiple(exact_search, _MAX_SERIAL_WORK=1, _MAX_JOBS=3),
    ):
        one, many = (
            mdlcode.select(case.data, case.labels, grammar, n_jobs=n, **options) for n in (1, 3)
        )
    literals = brute_force.list_shortest_conditions(case, one.code, "LITERAL")
    programs = enumerate_family(case, one.code, enumerate_conjunctions(literals, None))
    assert one.objective == pytest.approx(case.find_best_objective(programs), abs=1e-9)
    assert one.optimal
    assert one.codeword == many.codeword


def test_rule_list_supports_intervals_and_subsets():
    grammar = Grammar.from_text("""
list: LABEL | if(test, LABEL, list)
test: INTERVAL | SUBSET
""")
    rows = [[size, colour] for size, colour in product(range(6), "abcd")] * 40
    labels = ["A" if colour in "ac" else "B" if 1 < size <= 3 else "C" for size, colour in rows]
    result = mdlcode.select(rows, labels, grammar, pilot=range(240))
    assert result.n_errors == 0
    assert {Interval, Subset} <= set(map(type, result.program.tokens))


def list_final_boards():
    """Return the 958 final boards of tic-tac-toe, and whether x has won."""
    lines = [*np.arange(9).reshape(3, 3), *np.arange(9).reshape(3, 3).T, (0, 4, 8), (2, 4, 6)]

    def has_won(board, player):
        return any(all(board[position] == player for position in line) for line in lines)

    boards, final = {"b" * 9}, {}
    for player in "xoxoxoxox":
        boards = {
            b[:position] + player + b[position + 1 :]
            for b in boards
            for position in range(9)
            if b[position] == "b"
        }
        final |= {b: has_won(b, "x") for b in sorted(boards) if has_won(b, player) or "b" not in b}
        boards -= final.keys()
    return [list(board) for board in final], list(final.values())


@pytest.mark.parametrize("grammar", ["rule_list", "rule_set"])
@pytest.mark.parametrize("penalty", [Penalty(per_bit=0.1), Penalty(per_branch=1)], ids=repr)
def test_tic_tac_toe_is_learnt_with_no_error(grammar, penalty):
    boards, labels = list_final_boards()
    with override_tuning(default_work=100_000_000):
        result = mdlcode.select(boards, labels, grammar, rule=penalty)
    assert (len(boards), result.n_errors) == (958, 0)
    check_no_redundant_operand(result.program, boards)


def test_rule_set_annotation_counts_a_row_for_its_first_matching_rule():
    features = np.array(list(product([False, True], repeat=3)) * 50)
    labels = features[:, 0] | (features[:, 1] & features[:, 2])
    labels[7] = False  # both rules hold on this row
    result = mdlcode.select(features, labels, "rule_set")
    first, second, then, default = annotated_program(result).splitlines()
    assert first.endswith("# 100 rows, 1 error" if " and " in first else "# 200 rows, 1 error")
    assert second.endswith("# 150 rows, 0 errors" if " and " in first else "# 50 rows, 0 errors")
    assert "#" not in then
    assert default.endswith("# 150 rows, 0 errors")


@pytest.mark.parametrize(
    ("grammar", "enumerate_family"), [("rule_list", enumerate_lists), ("rule_set", enumerate_sets)]
)
@pytest.mark.parametrize("perturbation_counts", [(), (0, 8)], ids=["exact", "exact and local"])
@settings(max_examples=20)
@given(draw_rectangular_cases(max_columns=3, max_patterns=6), LIMITS)
def test_rectangular_losses_match_brute_force(
    grammar, enumerate_family, perturbation_counts, case, max_literals
):
    def enumerate_programs(code):
        conditions = brute_force.list_shortest_conditions(case, code, "LITERAL")
        return enumerate_family(case, code, enumerate_conjunctions(conditions, max_literals))

    with patch.object(engine, "_PERTURBATION_COUNTS", perturbation_counts):
        check_rectangular_case(case, grammar, enumerate_programs, max_conditions=max_literals)
