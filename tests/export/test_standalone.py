"""The exported module's parser gives the library's value for each spelling."""

import polars as pl
import pytest

from mdlcode.vocabulary import ColumnValue
from tests.export.programs import predict_in_python, replace_program

NUMBER_SPELLINGS = [
    *("1e3", "-.5", "1 234", "1'234.5", "1,234.5", "−3 €", "£12", "12.5%", "(1.50)", "TRUE"),
    *("(923)", "$(9.5)", "12.5-", "$ -", "12,34,567", "\uff11\uff12", "007"),
]


@pytest.mark.parametrize("text", NUMBER_SPELLINGS)
def test_number_spellings(loan_model, text):
    model = replace_program(loan_model, [ColumnValue("x")])
    frame = pl.DataFrame({"x": [text]})
    assert predict_in_python(model, frame) == model.predict(frame).tolist()


def test_an_ambiguous_number_raises_an_error(loan_model):
    model = replace_program(loan_model, [ColumnValue("x")])
    with pytest.raises(ValueError, match="'1,234' is ambiguous"):
        predict_in_python(model, pl.DataFrame({"x": ["1,234"]}))
