import hashlib
import json
import re
from fractions import Fraction
from itertools import combinations_with_replacement, permutations, product

import pytest

from mdlcode import MDLCodeError
from mdlcode.cli.code.exercises import Kinds
from mdlcode.coding import Codebook, Distribution, Sheet, construct, from_lengths, kraft_sum
from mdlcode.coding.workbench.exercises import answer_checkers
from mdlcode.coding.workbench.exercises.problem_set import KINDS


def perturb_answer(question, answer):
    """Return answers that differ a little from a right one, and must be wrong."""
    if answer == "none":
        return ["0", "0 1"]
    if "=" in answer:
        return [
            answer + "0",
            answer.rpartition(" ")[0],
            re.sub("=\\d+", "=0", answer, count=2),
            "none",
        ]
    if question.startswith("Which order"):
        return [str(1 - int(answer)), "2"]
    if question.startswith("Give a codeword"):
        return [answer[:-1], answer + "000", "none"]
    if question.startswith("Which"):
        return [name for name in ("h1", "h2", "h3", "h4") if name != answer]
    if question.startswith(("What", "How", "By how")):
        return [str(float(Fraction(answer)) + step) for step in (0.002, -0.002, 1)]
    if question.startswith("Give two"):
        return [answer + "00000", answer.split()[0], "none"]
    if question.startswith("Give a string"):
        return [answer[:-1], "none"]  # it is a shortest one
    return [answer.rstrip(")")[:-1], answer + " 00000", "none"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_solution_passes_and_changed_ones_fail(kind):
    sheet = Sheet(seed=1, kinds=[kind], count=60)
    variants = {str((problem.statement, problem.parts[0].question)) for problem in sheet.problems}
    assert len(variants) > (20 if kind == "integers" else 40)
    for part in sheet.parts.values():
        assert part.check_answer(part.answer) is None
        for wrong in [*perturb_answer(part.question, part.answer), "", "?", "="]:
            assert part.check_answer(wrong), (part.question, part.answer, wrong)


@pytest.mark.parametrize("kind", ["kraft", "shannon", "fano", "huffman", "limited"])
def test_relabelling_the_branches_keeps_a_code_correct(kind):
    parts = Sheet(seed=2, kinds=[kind], count=20).parts.values()
    codes = [part for part in parts if "=" in part.answer]
    assert codes
    for part in codes:
        assert part.check_answer(part.answer.translate(str.maketrans("01", "10"))) is None


def test_exactly_the_optimal_codes_are_accepted():
    source = Distribution("4 2 2 1 1")
    checker = answer_checkers.make_code_checker(
        "abcde", 2, answer_checkers.require_optimal_length(source, Fraction(11, 5))
    )
    accepted = set()
    for shape in combinations_with_replacement(range(1, 5), 5):
        for lengths in set(permutations(shape)) if kraft_sum(shape) <= 1 else ():
            code = from_lengths(lengths)
            is_correct = checker(code.to_text()) is None
            assert is_correct == (code.expected_length(source) == Fraction(11, 5))
            accepted |= {shape} if is_correct else set()
    assert accepted == {(2, 2, 2, 3, 3), (1, 2, 3, 4, 4), (1, 3, 3, 3, 3)}


def test_either_even_cut_is_fano_and_huffman_is_not():
    checker = answer_checkers.make_code_checker(
        "abc", 2, answer_checkers.require_fano_splits(Distribution("1 1 1"))
    )
    assert checker("0 10 11") is checker("00 1 01") is None
    source = Distribution("15 7 6 6 5")
    assert "more even" in answer_checkers.require_fano_splits(source)(construct(source))
    assert "in order" in answer_checkers.require_fano_splits(source)(Codebook("00 10 110 111 01"))


def test_any_ambiguous_string_and_any_completion_are_accepted():
    for part in Sheet(seed=3, kinds=["decodable", "complete"], count=20).parts.values():
        if part.question.startswith("Give a string") and part.answer != "none":
            assert part.check_answer(part.answer * 2) is None
        if part.question.startswith("Give words"):
            assert part.check_answer(" ".join(f"{w}0, {w}1" for w in part.answer.split())) is None


@pytest.mark.parametrize(
    ("answer", "expected_feedback"),
    [
        ("5/3", None),
        ("L = 10/6 ≈ 1.667 bits", None),
        ("1,667", None),
        ("1.67", "rounded too far"),
        ("1667/1000", "too large"),
        ("1", "too small"),
        ("2.5", "A slip."),
        ("many", "not a number"),
    ],
)
def test_numeric_answer_feedback(answer, expected_feedback):
    feedback = answer_checkers.make_number_part("", Fraction(5, 3), {"A slip.": 2.5}).check_answer(
        answer
    )
    assert feedback is None if expected_feedback is None else expected_feedback in feedback


@pytest.mark.parametrize(
    ("answer", "expected_feedback"),
    [
        ("a=0 b=01 c=11", "0 is a prefix of 01"),
        ("a=10 b=0 c=11", "a is likelier than b"),
        ("a=0 b=10 c=110", "can lose its last digit"),
        ("a=0 b=10", "c has no codeword"),
        ("a=0 b=1 c=2", "holds '2'"),
    ],
)
def test_incorrect_code_gets_specific_feedback(answer, expected_feedback):
    checker = answer_checkers.make_code_checker(
        "abc", 2, answer_checkers.require_optimal_length(Distribution("2 1 1"), Fraction(3, 2))
    )
    assert expected_feedback in answer_checkers.Part("", "", checker).check_answer(answer)


@pytest.mark.parametrize(
    "line", ["{}: {}", "({}) {}", "{}. {}", "Answer {}:\n  {}", "{} {} # sure"]
)
def test_a_form_is_read_however_its_lines_are_typed(line):
    sheet = Sheet(seed=4, kinds="all")
    lines = [line.format(label.upper(), answer) for label, answer in sheet.answers.items()]
    form = "\r\n".join(["Name: me", *sheet.form().splitlines()[:2], *lines])
    assert Sheet.from_form(form).mark(form).score == len(sheet.parts)


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("1a: 1\n1a: 2", "Line 2"),
        ("1a: 1\n2: none", "names no part"),
        ("1z: 1", "no part '1z'"),
        ("", "no answers"),
    ],
)
def test_ambiguous_form_is_rejected(form, message):
    with pytest.raises(MDLCodeError, match=message):
        Sheet().mark(form)


@pytest.mark.parametrize("line", ["1a:.875", "1a .875", "1a) .875"])
def test_a_leading_point_belongs_to_the_number(line):
    sheet = next(s for seed in range(99) if (s := Sheet(seed, "kraft")).answers["1a"] == "7/8")
    assert sheet.mark(line).faults["1a"] is None


def test_the_blank_form_scores_nothing_and_the_questions_hold_no_answers():
    sheet = Sheet()
    assert sheet.mark(sheet.form()).score == 0
    assert "Answer " not in str(sheet.questions())
    assert '"answer"' not in json.dumps(sheet.to_dict())


def test_the_sheets_that_stored_forms_name_never_change():
    answers = json.dumps([Sheet(seed).answers for seed in range(10)])
    assert hashlib.sha256(answers.encode()).hexdigest()[:16] == "78e97771dff8e33b"


def test_the_help_lists_every_kind():
    assert [kind for kind in KINDS if kind not in Kinds.__metadata__[0].help] == []


def test_stream_code_sheets_never_change():
    answers = json.dumps([Sheet(seed, "all").answers for seed in range(5)])
    assert hashlib.sha256(answers.encode()).hexdigest()[:16] == "0c4c9f7b3772f61d"


def test_lz77_answer_may_use_any_offset_of_a_longest_match():
    n_alternatives = 0
    for problem in Sheet(5, "lz77", 10).problems:
        encoding, message = problem.parts[0], problem.parts[0].question.split()[-1].rstrip(".")
        tokens = re.findall(r"\((\d),(\d),(\w)\)", encoding.answer)
        for index, offset in product(range(len(tokens)), "12345678"):
            changed = [*tokens[:index], (offset, *tokens[index][1:]), *tokens[index + 1 :]]
            is_correct = tokens[index][1] != "0" and expand_lz77_tokens(changed) == message
            assert (encoding.check_answer(str(changed)) is None) == is_correct
            n_alternatives += is_correct and changed != tokens
    assert n_alternatives


def expand_lz77_tokens(tokens):
    text = ""
    for offset, length, symbol in tokens:
        if int(offset) > len(text):
            return None
        for _ in range(int(length)):
            text += text[-int(offset)]
        text += symbol
    return text
