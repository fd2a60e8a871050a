"""A model that saves also loads, predicts and verifies, for every grammar and column type."""

from pathlib import Path
from unittest.mock import patch

import msgspec
import numpy as np
import polars as pl
import pytest

import mdlcode
from mdlcode.grammar import Program, as_grammar
from mdlcode.grammar.syntax.loader import list_built_in_names
from mdlcode.search.config import TUNING
from mdlcode.vocabulary import OutputType

STORED_DIRECTORY = Path(__file__).parent / "stored_v1"
N_ROWS = 90
CLASSIFIER_GRAMMARS = [
    name
    for name in list_built_in_names()
    if OutputType.LABEL in as_grammar(name).output_types and not name.endswith("_brier")
]
# Each maps a list of levels, 0 to 2, to a column.
COLUMN_BUILDERS = {
    "boolean": lambda levels: [level == 1 for level in levels],
    "nullable boolean": lambda levels: [(False, True, None)[level] for level in levels],
    "boolean text": lambda levels: [("FALSE", "TRUE", "NA")[level] for level in levels],
    "binary": lambda levels: [level % 2 for level in levels],
    "large integer": lambda levels: [2**62 + level for level in levels],
    "float": lambda levels: [(-1e-9, 0.1, None)[level] for level in levels],
    "date": lambda levels: np.datetime64("2021-03-01") + np.array(levels),
    "timestamp": lambda levels: np.datetime64("2021-03-01T10:00:00.000001") + np.array(levels),
    "text": lambda levels: [("red", 'é "x"\n', "")[level] for level in levels],
    "mixed": lambda levels: [("1.5", "unknown", "2020-01-01")[level] for level in levels],
}


def make_table(column_type):
    levels = np.random.default_rng(0).integers(3, size=N_ROWS).tolist()
    labels = ["yes" if level == 1 else "no" for level in levels]
    return pl.DataFrame({"x": COLUMN_BUILDERS[column_type](levels), "y": labels})


@pytest.mark.parametrize("column_type", COLUMN_BUILDERS)
@pytest.mark.parametrize("grammar", CLASSIFIER_GRAMMARS)
def test_saved_model_loads_predicts_and_verifies(grammar, column_type, tmp_path):
    table = make_table(column_type)
    with patch.object(TUNING, "default_work", 1_000_000):
        result = mdlcode.select(table, "y", grammar, n_jobs=1)
    result.save(tmp_path / "model.json")
    loaded = mdlcode.load(tmp_path / "model.json")
    assert str(loaded.program) == str(result.program)
    assert loaded.predict(table).tolist() == result.predict(table).tolist()
    assert loaded.verify(table, "y")


@pytest.mark.parametrize("column_type", COLUMN_BUILDERS)
def test_sampled_conditions_survive_json_and_text(column_type):
    grammar = mdlcode.Grammar.from_text("a: if(c, LABEL, LABEL)\nc: LITERAL | INTERVAL | SUBSET")
    code = grammar.bind(make_table(column_type), "y")
    for program in code.sample(60, escapes=True):
        loaded = msgspec.json.decode(msgspec.json.encode(program), type=Program)
        assert (loaded, str(loaded)) == (program, str(program))
        assert code.parse(str(program)) == program


@pytest.mark.parametrize("grammar", ["box", "interval"])
def test_format_1_model_with_boolean_endpoint_opens(grammar):
    path, data = STORED_DIRECTORY / f"{grammar}.json", STORED_DIRECTORY / "members.csv"
    assert '"low": false' in path.read_text() or '"high": false' in path.read_text()
    model = mdlcode.load(path)
    assert model.predict(data).tolist() == ["no", "yes"] * 40
    assert model.verify(data, "label")
