"""Sets of categories: their codewords, and the search over them."""

import math
from contextlib import suppress
from itertools import combinations, pairwise

import numpy as np
import polars as pl
import pytest
from bitarray import bitarray

import mdlcode
from mdlcode import Grammar, MDLCodeError, Penalty
from mdlcode.vocabulary import Cut, Equals, Missing, Subset
from tests.search import brute_force
from tests.search.suite import override_tuning
from tests.search.test_rules import enumerate_conjunctions, enumerate_lists

AGENTS = [f"a{index}" for index in range(20)]


def make_table(n_agents, is_positive, n_rows=2000):
    rng = np.random.default_rng(0)
    agent_ids, sizes = rng.integers(n_agents, size=n_rows), rng.integers(4, size=n_rows)
    agents = np.array(AGENTS)[agent_ids]
    return pl.DataFrame({"agent": agents, "size": sizes, "y": is_positive(agent_ids, sizes)})


@pytest.fixture(scope="module")
def vocabulary():
    table = make_table(6, lambda agent_ids, _: agent_ids < 3, 200)
    return Grammar.from_text("t: LABEL | if(CONDITION, t, t)").bind(table, "y").vocabulary


def list_other_conditions():
    equalities = [Equals("agent", text) for text in [*AGENTS, ""]]
    cuts = [Cut(name, op, 1) for name in ("agent", "size") for op in (">", "<=")]
    return [*equalities, *cuts, Missing("agent"), Equals("size", "a0")]


@pytest.mark.parametrize("terminal", ["CONDITION", "LITERAL"])
def test_codewords_are_prefix_free_and_the_others_are_those_of_recipe_1(vocabulary, terminal):
    code, old_code = vocabulary[terminal], vocabulary.with_recipe(1)[terminal]
    sets = [Subset("agent", texts) for n in range(2, 7) for texts in combinations(AGENTS[:6], n)]
    if terminal == "LITERAL":
        sets += [condition.get_opposite() for condition in sets]
    others = list_other_conditions()
    assert list(map(code.encode, others)) == list(map(old_code.encode, others))
    codewords = list(map(code.encode, sets + others))
    assert [code.read(bits) for bits in codewords] == list(
        zip(sets + others, map(len, codewords), strict=True)
    )
    texts = sorted(bits.to01() for bits in codewords)
    assert not any(second.startswith(first) for first, second in pairwise(texts))
    with pytest.raises(MDLCodeError, match="distinct categories"):
        old_code.encode(sets[0])


def test_every_decodable_set_has_no_shorter_codeword(vocabulary):
    code, sets = vocabulary.conditions, set()
    for number in range(2**12):
        with suppress(MDLCodeError):
            token, end = code.read(bitarray(f"{number:012b}"))
            if isinstance(token, Subset):
                assert code.length_bits(token) == end
                sets.add(token)
    assert sets


@pytest.mark.parametrize("texts", [("a0",), ("a0", "a0"), ("a0", "a19")])
def test_sets_need_distinct_listed_categories(vocabulary, texts):
    with pytest.raises(MDLCodeError, match="distinct categories"):
        vocabulary.conditions.encode(Subset("agent", texts))


@pytest.mark.parametrize("grammar", ["rule_list", "rule_set", "tree", "scorecard"])
def test_one_set_replaces_eight_equalities(grammar, tmp_path):
    table = make_table(20, lambda agent_ids, _: agent_ids < 8)
    with override_tuning(default_work=10_000_000):
        result = mdlcode.select(table, "y", grammar, pilot=range(400))
    (condition,) = (token for token in result.program.tokens if isinstance(token, Subset))
    assert set(condition.texts) in (set(AGENTS[:8]), set(AGENTS[8:]))
    assert (result.size, result.n_errors) == (1, 0)
    assert not result.optimal  # 2**20 sets were not searched
    result.save(tmp_path / "model.json")
    model = mdlcode.load(tmp_path / "model.json")
    assert model.program == result.program
    assert model.verify(table).verified


def test_negated_set_is_printed_parsed_and_exported():
    table = make_table(20, lambda agent_ids, sizes: (agent_ids > 3) & (sizes > 1))
    with override_tuning(default_work=10_000_000):
        result = mdlcode.select(table, "y", "conjunction", pilot=range(400))
    assert 'agent not in {"a0", "a1", "a2", "a3"}' in str(result.program)
    assert result.code.parse(str(result.program)) == result.program
    module = {}
    exec(result.export("python"), module)
    assert [module["predict"](row) for row in table.to_dicts()] == table["y"].to_list()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("grammar", ["rule_list", "tree"])
def test_optimum_over_all_sets_matches_brute_force(grammar, seed):
    rng = np.random.default_rng(seed)
    agent_ids = rng.integers(6, size=400)
    labels = (rng.permutation(6) < 2 + seed % 2)[agent_ids] ^ (rng.random(400) < 0.05)
    columns = {"x0": [AGENTS[index] for index in agent_ids]}
    case = brute_force.Case(columns, labels.tolist(), 80, Penalty(0.5), None)
    result = mdlcode.select(case.data, case.labels, grammar, time_limit=math.inf, **case.options)
    if grammar == "tree":
        programs = brute_force.enumerate_trees(case, result.code, max_depth=2)
    else:
        literals = brute_force.list_shortest_conditions(case, result.code, "LITERAL")
        programs = enumerate_lists(case, result.code, enumerate_conjunctions(literals, 1))
    assert result.optimal
    assert result.objective == pytest.approx(case.find_best_objective(programs))
