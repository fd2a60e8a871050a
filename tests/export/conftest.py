import os
import sqlite3
from contextlib import closing
from datetime import timedelta

import duckdb
import numpy as np
import polars as pl
import pytest

import mdlcode


class Database:
    """Loads frames into one engine, with typed columns, and runs queries."""

    placeholder = "?"

    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def load_frame(self, table, frame):
        definitions = ", ".join(
            '"' + name.replace('"', '""') + f'" {self.get_column_type(dtype)}'
            for name, dtype in frame.schema.items()
        )
        cursor = self.connection.cursor()
        cursor.execute(f"DROP TABLE IF EXISTS {table}")
        cursor.execute(f"CREATE TEMPORARY TABLE {table} ({definitions})")
        placeholders = ", ".join([self.placeholder] * frame.width)
        rows = [tuple(map(self.convert_value, row)) for row in frame.rows()]
        cursor.executemany(f"INSERT INTO {table} VALUES ({placeholders})", rows)

    def fetch_rows(self, query):
        return self.connection.execute(query).fetchall()

    def predict(self, model, table="data", **options):
        query = model.export("sql", table=table, **{"dialect": self.dialect} | options)
        return [row[0] for row in self.fetch_rows(query)]


class SQLite(Database):
    error_type = sqlite3.Error

    def get_column_type(self, dtype):
        return "TEXT" if dtype == pl.String else ""

    def convert_value(self, value):
        if isinstance(value, timedelta):
            return value.total_seconds()
        return str(value) if hasattr(value, "isoformat") else value


class DuckDB(Database):
    error_type = duckdb.Error

    def load_frame(self, table, frame):
        self.connection.register(table, frame.to_arrow())


class Postgres(Database):
    placeholder = "%s"

    def get_column_type(self, dtype):
        if isinstance(dtype, pl.Datetime):
            return "TIMESTAMPTZ" if dtype.time_zone else "TIMESTAMP"
        return {
            pl.String: "TEXT",
            pl.Float64: "FLOAT8",
            pl.Float32: "REAL",
            pl.Int64: "BIGINT",
            pl.Boolean: "BOOLEAN",
            pl.Date: "DATE",
            pl.Time: "TIME",
            pl.Duration: "INTERVAL",
        }[dtype.base_type()]

    def convert_value(self, value):
        return value


@pytest.fixture(scope="session")
def sqlite_database():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield SQLite("sqlite", connection)


@pytest.fixture(scope="session")
def duckdb_database():
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("SET TimeZone = 'America/St_Johns'")
        yield DuckDB("duckdb", connection)


@pytest.fixture(scope="session")
def postgres_database():
    url = os.environ.get("MDLCODE_TEST_POSTGRES")
    if not url:
        pytest.skip("MDLCODE_TEST_POSTGRES is not set. `.ci/postgres start` prints a value for it.")
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        query = "SELECT 'a' < 'B', EXTRACT(TIMEZONE FROM NOW()) <> 0"
        assert connection.execute(query).fetchone() == (True, True), "needs en-US, and not UTC"
        connection.execute("SET jit = off")  # compiling a large query for a few rows is slow
        database = Postgres("postgres", connection)
        database.error_type = psycopg.Error
        yield database


@pytest.fixture(scope="session", params=["sqlite", "duckdb", "postgres"])
def database(request):
    return request.getfixturevalue(f"{request.param}_database")


@pytest.fixture(scope="session")
def loans():
    """600 rows whose verdict follows from two columns, except for one row in 25."""
    rng = np.random.default_rng(0)
    income, region = rng.integers(10, 90, 600), rng.choice(["north", "south", "east"], 600)
    is_granted = ((income > 40) & (region != "east")) ^ (np.arange(600) % 25 == 0)
    verdict = np.where(is_granted, "grant", "refuse")
    return pl.DataFrame({"income": income, "region": region, "verdict": verdict})


@pytest.fixture(scope="session")
def loan_model(loans):
    return mdlcode.select(loans, "verdict", "tree")
