import numpy as np
import pytest

import mdlcode
from mdlcode import Grammar, MDLCodeError
from mdlcode.grammar import as_grammar, is_built_in_grammar
from mdlcode.search.engines.registry import list_families

EXPONENTIAL_RULES = "\n".join(f"v{k}: add(v{k + 1}, v{k + 1})" for k in range(40))


@pytest.mark.parametrize(
    ("text", "line", "column", "message"),
    [
        ("# nothing", 1, 1, "no rule"),
        ("a LABEL", 1, 3, "colon"),
        ("a: LABEL |", 1, 11, "is incomplete"),
        ("a: if(CONDITION LABEL, LABEL)", 1, 17, "comma"),
        ("a: 'yes'", 1, 4, "double quotes"),
        ("a: “yes”", 1, 4, "double quotes"),
        ("a: if(CONDITON, a, a) | LABEL", 1, 7, "Did you mean 'CONDITION'"),
        ("a: LABEL\nb: LABEL", 2, 1, "'b' is unreachable"),
        ("a: LABEL\na: LABEL", 2, 1, "defined twice"),
        ("a: iff(CONDITION, a, a)", 1, 4, "Did you mean 'if'"),
        ("a: if(and(a, a, a), a, a)", 1, 7, "takes 2 arguments, not 3"),
        ("a: CONDITION", 1, 4, "Boolean, and a label is needed"),
        ("a: if(t, LABEL, LABEL)\nt: CONDITION\n | COLUMN", 3, 4, "Compare it"),
        ("a: if(a, LABEL, LABEL) | LABEL", 1, 7, "'a' is used as a label"),
        ('a: if(eq(COLUMN, "red"), LABEL, LABEL)', 1, 18, "one named column"),
        ("a: if(CONDITION, a, a) | if(LITERAL, a, LABEL)", 1, 1, "never terminates"),
        ("a: LABEL | b\nb: c\nc: b", 2, 1, "b → c → b costs no bits"),
        ("a: LABEL @1 | LABEL @1 | LABEL @2", 1, 1, "Kraft sum is 5/4"),
        ("a: LABEL @1 | LABEL ~1", 1, 1, "every alternative"),
        ("a: LABEL @1.5", 1, 10, "an integer"),
        ("a: LABEL ~0", 1, 10, "above 0"),
        ("a: add(COLUMN, CONDITION)", 1, 16, "Boolean, and a number is needed"),
        ('a: COLUMN | "yes"', 1, 13, "text, and a number is needed"),
        ("a: if(gt(LABEL, 1), LABEL, LABEL)", 1, 10, "label, and a number is needed"),
        ("a: 1e999", 1, 4, "too large"),
        ('a: use("nowhere.grammar")', 1, 4, "no grammar file"),
        (f"a: if(gt(v0, 0), LABEL, LABEL)\n{EXPONENTIAL_RULES}\nv40: INT", 1, 1, "10,000 tokens"),
    ],
)
def test_error_shows_line_and_caret(text, line, column, message):
    with pytest.raises(MDLCodeError, match=message) as caught:
        Grammar.from_text(text)
    header, excerpt, caret = str(caught.value).split("\n")
    assert header.startswith(f"<text>, line {line}: ")
    assert (excerpt, caret) == (text.split("\n")[line - 1], " " * (column - 1) + "^")


def test_bom_crlf_and_comments_give_the_same_rules(tmp_path):
    path = tmp_path / "mine.grammar"
    text = "\ufeff\r\n  tree :\tLABEL  # a leaf\r\n\r\n  # or\r\n  | if(CONDITION,\r\n tree, tree)"
    path.write_bytes(text.encode())
    expected = as_grammar("tree").rules["tree"].list_alternatives()
    for grammar in (Grammar.from_file(path), Grammar.from_text(text)):
        assert grammar.rules["tree"].list_alternatives() == expected


def test_cycle_of_use_calls_is_refused(tmp_path):
    (tmp_path / "a").write_text('a: LABEL | use("b")')
    (tmp_path / "b").write_text('b: LABEL | use("./a")')
    with pytest.raises(MDLCodeError, match="uses itself"):
        Grammar.from_file(tmp_path / "a")


def test_the_texts_rebuild_the_grammar_with_no_file(tmp_path):
    (tmp_path / "tree").write_text(
        'a: if(gt(COLUMN, INT), use("more/tree"), use("tree"))\nINT: 1|2'
    )
    (tmp_path / "more").mkdir()
    (tmp_path / "more/tree").write_text("b: if(gt(COLUMN, INT), LABEL, LABEL)")
    grammar = Grammar.from_file(tmp_path / "tree")
    (tmp_path / "more/tree").unlink()
    rebuilt = Grammar(grammar.name, grammar.texts)
    assert rebuilt == grammar
    templates = {name: rule.templates for name, rule in rebuilt.rules.items()}
    assert templates == {name: rule.templates for name, rule in grammar.rules.items()}
    assert "INT" in templates["more\\tree/b"][0]
    assert "INT" not in templates["a"][0]


def test_literals_become_labels_of_the_tables_own_type():
    grammar = Grammar.from_text('a: if(eq(column("x0"), "red"), one, one)\none: "1" | 0')
    colours = np.array([["red"], ["blue"]] * 50)
    result = mdlcode.select(colours, [1, 0] * 50, grammar)
    assert str(result.program) == 'if x0 = "red" then 1\nelse 0'
    assert result.predict(colours[:2]).tolist() == [1, 0]
    with pytest.raises(MDLCodeError, match="no label '1'"):
        grammar.bind(colours, ["a", "b"] * 50)
    with pytest.raises(MDLCodeError, match="Did you mean 'x0'"):
        Grammar.from_text('a: if(gt(column("X0"), 1), 1, 0)').bind(colours, [1, 0] * 50)


def test_used_pattern_keeps_its_engine_beside_other_alternatives():
    grammar = Grammar.from_text('m: use("tree") | if(xor(CONDITION, CONDITION), LABEL, LABEL)')
    patterns = [type(family.pattern) for family in list_families(grammar)]
    built_ins = [list_families(as_grammar(name))[0] for name in ("tree", "parity")]
    assert patterns == [type(family.pattern) for family in built_ins]


def test_long_chains_and_deep_nesting_need_no_recursion():
    chain = "\n".join(f"t{k}: t{k + 1} | t{k + 1}" for k in range(990))
    deep = "not(" * 1200 + "CONDITION" + ")" * 1200
    flags = np.array([[False], [True]] * 4)
    for text in (
        f"a: LABEL | if(t0, a, a)\n{chain}\nt990: CONDITION",
        f"a: if({deep}, LABEL, LABEL)",
    ):
        grammar = Grammar.from_text(text)
        assert list_families(grammar)
        code = grammar.bind(flags, flags[:, 0])
        program = next(code.programs())
        assert code.parse(str(program)) == code.decode(code.encode(program)) == program


def test_grammar_exceeding_limits_is_refused():
    with pytest.raises(MDLCodeError, match="200,000 characters"):
        Grammar.from_text("a: LABEL" + " | LABEL" * 30_000)
    with pytest.raises(MDLCodeError, match="1,000 rules"):
        Grammar.from_text("\n".join(f"r{k}: r{k + 1}" for k in range(1_001)))


def test_source_paths_include_used_files(tmp_path):
    (tmp_path / "parts").mkdir()
    paths = [tmp_path / "main", tmp_path / "parts/inner", tmp_path / "parts/leaf"]
    texts = ['a: use("parts/inner")', 'b: use("leaf")', "c: LABEL"]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    grammar = Grammar.from_file(paths[0])
    assert grammar.source_paths == tuple(path.resolve() for path in paths)
    assert Grammar(grammar.name, grammar.texts).source_paths == ()


def test_built_in_check_compares_rules_and_ignores_comments(tmp_path):
    texts = as_grammar("auto").texts
    tree = "tree:  LABEL  # another comment\n | if(CONDITION, tree, tree)"
    assert is_built_in_grammar("auto", texts)
    assert is_built_in_grammar("auto", texts | {"tree/": tree})
    for edited in (
        "tree: LABEL @2 | if(CONDITION, tree, tree) @1",
        "tree: if(CONDITION, tree, tree) | LABEL",
        "tree: LABEL | if(LITERAL, tree, tree)",
        "tree: (",
    ):
        assert not is_built_in_grammar("auto", texts | {"tree/": edited})
    assert not is_built_in_grammar("mine", {"": tree})
    (tmp_path / "tree").write_text("a: LABEL")
    assert Grammar.from_file(tmp_path / "tree").name == "./tree"
