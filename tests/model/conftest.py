import numpy as np
import polars as pl
import pytest

import mdlcode


@pytest.fixture(scope="session")
def loans():
    """600 rows whose verdict follows from two columns, but for one row in 25."""
    rng = np.random.default_rng(0)
    income, region = rng.integers(10, 90, 600), rng.choice(["north", "south", "east"], 600)
    granted = ((income > 40) & (region != "east")) ^ (np.arange(600) % 25 == 0)
    return pl.DataFrame(
        {
            "loan_id": [f"{number:04}" for number in range(600)],
            "income": income,
            "region": region,
            "age": rng.integers(18, 80, 600),
            "verdict": np.where(granted, "grant", "refuse"),
        }
    )


@pytest.fixture(scope="session")
def selection(loans):
    return mdlcode.select(loans, "verdict", "tree")


@pytest.fixture
def saved(selection, loans, tmp_path, monkeypatch):
    """Work in a directory that holds model.json and loans.csv."""
    monkeypatch.chdir(tmp_path)
    selection.save("model.json")
    loans.write_csv("loans.csv")
    return tmp_path
