import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def make_frame():
    """Return a function that draws rows whose label follows x and colour, with 10% noise."""

    def draw_rows(n_rows=12_000, seed=0):
        rng = np.random.default_rng(seed)
        x, colour = rng.random(n_rows), rng.choice(["red", "green", "blue"], n_rows)
        is_positive = ((x > 0.6) & (colour != "blue")) ^ (rng.random(n_rows) < 0.1)
        return pl.DataFrame(
            {
                "x": x,
                "colour": colour,
                "day": np.datetime64("2020-01-01") + rng.integers(0, 300, n_rows),
                "weight": rng.integers(1, 5, n_rows),
                "amount": 3 * (x > 0.3) + rng.normal(0, 0.3, n_rows),
                "label": np.where(is_positive, "yes", "no"),
            }
        )

    return draw_rows


@pytest.fixture
def write_parts(tmp_path):
    def write_directory(frame, n_parts=3, suffix="parquet"):
        directory = tmp_path / f"table-{len(list(tmp_path.iterdir()))}"
        directory.mkdir()
        for index, part in enumerate(frame.iter_slices(-(-frame.height // n_parts))):
            getattr(part, f"write_{suffix}")(directory / f"part-{index:02}.{suffix}")
        return directory

    return write_directory
