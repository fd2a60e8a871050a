import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from mdlcode.coding import Sheet


@pytest.fixture
def code(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: cli("code", *arguments)


def test_check_as_json(code):
    actual = json.loads(code("check", "0", "01", "10", "--json").out)
    keys = ["kraft_sum", "prefix_free", "uniquely_decodable", "ambiguous_string"]
    assert [actual[key] for key in keys] == ["1", False, False, "010"]
    assert json.loads(code("check", "", "0", "--json").out)["words"] == ["", "0"]


@pytest.mark.parametrize("previous_content", [None, b"previous"])
def test_failed_write_leaves_no_partial_file(code, monkeypatch, previous_content):
    def fail_sync(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    if previous_content:
        Path("stream").write_bytes(previous_content)
    monkeypatch.setattr(os, "fsync", fail_sync)
    assert "No space left" in code("encode", "abab", "--code", "0 1", "--out", "stream").err
    contents = [path.read_bytes() for path in Path().iterdir()]
    assert contents == ([previous_content] if previous_content else [])


@pytest.mark.parametrize(
    "line",
    [
        "encode --file message --code-file code --out message",
        "encode ab --code-file code --out ./code",
        "decode --file stream --code-file code --out stream",
        "check --code-file code --svg code",
        "tree --code-file code --svg code",
        "build --file message --save message",
    ],
)
def test_output_never_replaces_an_input(code, line):
    files = {"message": "ab", "code": "a=0 b=1", "stream": "01"}
    for name, content in files.items():
        Path(name).write_text(content)
    assert code(*line.split()).status == 2
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


def test_check_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "mdlcode", "code", "check", "0", "1"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert [name for name in ("numpy", "numba", "polars", "scipy") if name in imports] == []


@pytest.mark.parametrize(
    ("line", "key", "value"),
    [
        ("lengths 1 2 3 --steps --tree", "kraft_sum", "7/8"),
        ("build --text abracadabra --steps --tree", "expected_length", "23/11"),
        ("build 1 1 1 1 --radix 3 --method canonical --steps", "expected_length", "3/2"),
        ("build 0.3 0.1 --normalize", "expected_length", "1"),
        ("measure x=2 y=1 z=1 --code 0,10,11", "redundancy", 0),
        ("measure --text aab --bytes --code 97=0,98=10", "expected_length", "4/3"),
        ("measure 2 1 1 --assumed 1,1,2", "relative_entropy", 0.25),
        ("compare 1 1 --radix 4", "entropy", 0.5),
        ("blocks 1 1 --up-to 2", "entropy", 1),
        ("tunstall 1 1 --length 2 --steps", "rate", 1),
        ("markov 1/2,1/2 1/2,1/2 --states x,y --length 50 --steps", "entropy_rate", 1),
        ("universal abab --steps", "maximum_likelihood_bits", 4),
        ("order abababababab --method nml", "selected_order", 1),
        ("encode bac --code arithmetic --probabilities 2,1,1 --steps", "payload", "10011"),
        ("decode 001011 --code lz78 --alphabet ab --length 4 --steps", "symbols", 4),
        ("integers fibonacci 1 2", "share_of_these_words", "3/8"),
    ],
)
def test_every_report_comes_in_every_format(code, line, key, value):
    assert json.loads(code(*line.split(), "--json").out)[key] == value
    for style, mark in [("text", "──"), ("markdown", "| --- |"), ("latex", r"\begin{tabular}")]:
        assert mark in code(*line.split(), "--format", style).out


@pytest.mark.parametrize("packed", [[], ["--packed"]])
@pytest.mark.parametrize(
    ("contents", "options"),
    [("naïve 'text', = ε;\r\n\t\\ #\n".encode(), []), (bytes(range(256)), ["--bytes"])],
    ids=["text", "bytes"],
)
def test_file_round_trips(code, contents, options, packed):
    Path("in").write_bytes(contents)
    code("build", "--file", "in", "--save", "code", *options)
    shared = ["--code-file", "code", *options, *packed]
    code("encode", "--file", "in", "--out", "stream", *shared)
    code("decode", "--file", "stream", "--out", "back", *shared)
    assert Path("back").read_bytes() == contents


def test_a_stored_code_and_packed_stream_open(code):
    Path("code").write_bytes(b"a=0\n' '=10\n'\\n'=11\n")
    Path("stream").write_bytes(b"\x12\x4c")
    outcome = code("decode", "--file", "stream", "--packed", "--code-file", "code", "--json")
    assert json.loads(outcome.out)["message"] == ["a", " ", "a", "\n"]


def test_a_message_file_may_have_a_byte_order_mark_and_a_last_line_end(code):
    Path("in").write_bytes(b"\xef\xbb\xbfabba\r\n")
    assert code("encode", "--file", "in", "--code", "0 1").out == "0110\n"


@pytest.mark.parametrize(
    ("words", "message", "stream"),
    [("sun=0 rain=10", "rain sun", "100"), ("gamma", "1 5", "100101"), ("0 1 2", "cab", "201")],
)
def test_typed_messages(code, words, message, stream):
    assert code("encode", *message.split(), "--code", words).out == stream + "\n"
    assert code("decode", stream, "--code", words).out == message + "\n"


def test_encoding_warns_of_a_stream_that_cannot_be_decoded(code):
    assert "cannot be decoded" in code("encode", "ac", "--code", "0 01 10").err


def test_a_sheet_is_written_filled_in_and_marked(code):
    arguments = ["exercise", "--seed", 5, "--count", 3, "--out", "sheet", "--format", "latex"]
    assert code(*arguments).status == code(*arguments).status == 0
    assert Path("sheet/solutions.tex").read_text().endswith("\\end{document}\n")
    form = Path("sheet/answers.txt")
    form.write_text(form.read_text().replace("1a: ", f"1a: {Sheet(5).answers['1a']}"))
    assert "other work" in code(*arguments).err
    assert json.loads(code("mark", form, "--json").out)["score"] == 1
    assert json.loads(code("mark", form, "--seed", 5, "--json").out)["out_of"] == len(Sheet().parts)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("check", "Give the words"),
        ("lengths 1 1 1", "3/2 > 1"),
        ("lengths 1 -1", "from 0 to"),
        ("build 0.5 -0.5 1", "negative"),
        ("build 1 2 --stpes", "no option --stpes"),
        ("build 1 2 --text ab", "exactly one"),
        ("build --file absent", "Cannot read absent"),
        ("build --file latin", "add --bytes"),
        ("build --file latin --bytes --save latin", "also an input"),
        ("build 1 2 --svg .", "Cannot write"),
        ("integers gamma 0", "at least 1"),
        ("integers golomb", "needs its parameter"),
        ("encode 1 --code gama", "Did you mean 'gamma'"),
        ("encode abc --code 0,1", "no codeword for 'c'"),
        ("encode ab --code 0,1 --packed", "--out"),
        ("decode 001 --code gamma", "cut at bit 3"),
        (f"decode {'0' * 1000}{'1' * 1001} --code gamma", "300 digits"),
        ("decode --file latin --packed --code 0,1", "not written with --packed"),
        ("encode ab --code lz87", "Did you mean 'lz"),
        ("encode ab --code tunstall", "tunstall:12"),
        ("encode abc --code tunstall:1", "at least 2 bits"),
        ("encode ab --code lzw --window 4", "--window does not apply to lzw"),
        ("encode ab --code 0,1 --order 1", "--order does not apply"),
        ("encode ab --code lzw --svg picture", "only to the arithmetic"),
        ("encode abc --code lz77 --alphabet ab", "'c', at position 2"),
        (f"encode {'a' * 65} --code arithmetic --steps", "at most 64"),
        ("decode 00101001011 --code lz78 --alphabet ab --max-symbols 3", "limit of 3"),
        ("decode 0010100101 --code lz78 --alphabet ab", "cut at bit 10"),
        ("markov 1,0 0,1", "not unique"),
        ("markov 1,1 1,1,1", "row of state 'b'"),
        ("order ab --method ktt", "Did you mean 'kt'"),
        ("exercise --kind hufman", "Did you mean 'huffman'"),
        ("exercise --count 100000", "from 1 to 200"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_input_exits_2_with_its_cause(code, line, message):
    Path("latin").write_bytes(b"caf\xe9")
    outcome = code(*line.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert Path("latin").read_bytes() == b"caf\xe9"


@pytest.mark.parametrize("name", ["arithmetic", "adaptive", "lz77", "lz78", "lzw", "tunstall:9"])
@pytest.mark.parametrize(
    ("contents", "options"),
    [(b"", []), ("\ufeffnaïve\r\n".encode(), []), (bytes(range(256)) * 2, ["--bytes"])],
    ids=["empty", "text", "bytes"],
)
def test_file_round_trips_through_stream_code(code, name, contents, options):
    Path("in").write_bytes(contents)
    code("encode", "--file", "in", "--out", "stream", "--packed", "--code", name, *options)
    code("decode", "--file", "stream", "--out", "back", "--packed", "--code", name)
    assert Path("back").read_bytes() == contents


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("sun rain sun", ["--code", "lzw", "--alphabet", "sun rain"]),
        ("sun rain sun", ["--code", "arithmetic", "--probabilities", "sun=0.9 rain=0.1"]),
        ("abba", ["--code", "tunstall:2", "--probabilities", "97=3 98=1", "--bytes"]),
        ("abba", ["--code", "adaptive", "--order", "1", "--estimator", "laplace"]),
    ],
)
def test_typed_message_round_trips_through_stream_code(code, message, options):
    stream = code("encode", *message.split(), *options).out
    assert code("decode", stream, *options).out.strip() == message


def test_short_messages_do_not_import_numba():
    script = (
        "import sys; from mdlcode import coding; "
        "coding.MarkovSource('1 2; 3 1').compare_codes(); coding.Sheet(kinds='all'); "
        "sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
