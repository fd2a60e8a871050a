"""Archives, typed file formats, directories of parts, and the limits on them."""

import bz2
import gzip
import io
import json
import lzma
import zipfile

import pandas as pd
import polars as pl
import pytest

from mdlcode import MDLCodeError
from mdlcode.tables import ReadOptions, load_labelled, open_batches, open_source
from mdlcode.tables.io import streams, typed_files

COLUMNS = {
    "size": [1.5, None, 3.0, 4.0],
    "colour": ["red", "blue", "red", "red"],
    "y": [0, 1, 1, 0],
}
FRAME = pl.DataFrame(COLUMNS)
CSV = FRAME.write_csv().encode()
ARFF = (
    b"% comment\n@relation r\n@attribute size numeric\n@attribute colour {red,blue}\n"
    b"@attribute y numeric\n@data\n1.5,red,0\n?,blue,1\n3,red,1\n4,red,0\n"
)


def write_to_bytes(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def make_zip(content_by_name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in content_by_name.items():
            archive.writestr(name, content)
    return buffer.getvalue()


PARQUET = write_to_bytes(FRAME.write_parquet)
CONTENT_BY_NAME = {
    "table.csv.GZ": gzip.compress(CSV),
    "table.bz2": bz2.compress(CSV),
    "table.xz": lzma.compress(CSV),
    "gzip.csv": gzip.compress(CSV),
    "table.zip": make_zip({"data/table.csv": CSV, "__MACOSX/._table.csv": b"x"}),
    "parquet.zip": make_zip({"table.parquet": PARQUET}),
    "text.xls": CSV,
    "table.pq": PARQUET,
    "table.feather": write_to_bytes(FRAME.write_ipc),
    "table.arrows": write_to_bytes(FRAME.write_ipc_stream),
    "table.jsonl.gz": gzip.compress(FRAME.write_ndjson().encode()),
    "records.json": FRAME.write_json().encode(),
    "wrapped.json": json.dumps({"count": 4, "rows": FRAME.to_dicts()}).encode(),
    "columns.json": json.dumps(COLUMNS).encode(),
    "pandas.json": pd.DataFrame(COLUMNS).to_json().encode(),
    "split.json": pd.DataFrame(COLUMNS).to_json(orient="split").encode(),
    "table.arff": ARFF,
    "table.dta": write_to_bytes(
        lambda file: pd.DataFrame(COLUMNS).to_stata(file, write_index=False)
    ),
}


@pytest.mark.parametrize("name", CONTENT_BY_NAME)
def test_each_format_gives_the_same_table(tmp_path, name):
    (tmp_path / name).write_bytes(CONTENT_BY_NAME[name])
    loaded = load_labelled(tmp_path / name, "y")
    assert loaded.digest == load_labelled(FRAME, "y").digest
    assert list(map(str, loaded.labels.values)) == ["0", "1"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("table.gz", gzip.compress(CSV)[:-9], "Cannot read"),
        ("table.parquet", PARQUET[:-9], "Cannot read"),
        ("table.xlsx", make_zip({"[Content_Types].xml": ""}), "Cannot read"),
        ("table.zip", make_zip({"a.csv": CSV, "b.csv": CSV}), "2 files"),
        ("table.json", b"[1, 2]", "JSON.*CSV"),
        ("nested.json", b"[" * 100_000, "JSON.*CSV"),
        ("table.arff", b"@relation r\n@attribute a string\n@data\nx\n", "ARFF.*CSV"),
        ("table.dta", b"<stata_dta>", "Stata.*CSV"),
        ("table.sav", b"$FL2@(#) IBM", "SPSS.*CSV"),
        ("table.xls", b"<html><table>", "HTML.*CSV"),
        ("table.bin", bytes(range(7, 256)) + bytes(20), "binary.*CSV"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_file_is_refused_with_its_format(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(MDLCodeError, match=message):
        open_source(tmp_path / name, ReadOptions())


@pytest.mark.parametrize(
    "compress", [gzip.compress, lzma.compress, lambda content: make_zip({"table.csv": content})]
)
def test_decompression_bomb_is_refused(tmp_path, monkeypatch, compress):
    monkeypatch.setattr(streams, "MAX_UNCHECKED_BYTES", 1 << 20)
    (tmp_path / "bomb").write_bytes(compress(b"x,y\n" + b"1,a\n" * (1 << 20)))
    with pytest.raises(MDLCodeError, match="more than 200 times its size"):
        open_source(tmp_path / "bomb", ReadOptions())


def test_parquet_bomb_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(typed_files, "MAX_UNCHECKED_PARQUET_VALUES", 1 << 20)
    pl.select(x=pl.repeat("a", 1 << 21)).write_parquet(
        tmp_path / "t.parquet", row_group_size=1 << 21
    )
    with pytest.raises(MDLCodeError, match="values per byte"):
        open_source(tmp_path / "t.parquet", ReadOptions())


def test_nested_columns_are_left_out_by_name(tmp_path, caplog):
    nested = FRAME.with_columns(tags=pl.concat_list("y"), address=pl.struct("colour"))
    nested.write_parquet(tmp_path / "table.parquet")
    nested.write_ndjson(tmp_path / "table.jsonl")
    for data in (*tmp_path.iterdir(), nested.to_pandas()):
        caplog.clear()
        assert list(load_labelled(data, "y").table) == ["size", "colour"]
        assert "'tags'" in caplog.text
        assert "'address'" in caplog.text


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_directory_or_glob_of_parts_is_one_table(tmp_path, suffix):
    parts = [FRAME[:1], FRAME[1:2].select(reversed(FRAME.columns)), FRAME[2:].cast({"size": int})]
    for index, part in enumerate(parts):
        getattr(part, f"write_{suffix}")(tmp_path / f"part-{index}.{suffix}")
    (tmp_path / "_SUCCESS").touch()
    for path in (tmp_path, tmp_path / "part-*"):
        assert load_labelled(path, "y").digest == load_labelled(FRAME, "y").digest
        assert [batch.n_rows for batch in open_batches(path, ReadOptions())] == [1, 1, 2]


def test_hive_partitions_are_columns(tmp_path):
    for (colour,), part in FRAME.partition_by("colour", as_dict=True).items():
        (tmp_path / f"colour={colour}").mkdir()
        part.drop("colour").write_parquet(tmp_path / f"colour={colour}" / "0.parquet")
    assert load_labelled(tmp_path, "y").table["colour"].count_texts() == {"blue": 1, "red": 3}


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (FRAME.rename({"size": "mass"}), r"b\.parquet.*lacks 'size', also has 'mass'"),
        (FRAME.cast({"size": str}), r"'size' has the type String in the part .*b\.parquet"),
    ],
)
def test_part_that_disagrees_is_named(tmp_path, part, message):
    FRAME.write_parquet(tmp_path / "a.parquet")
    part.write_parquet(tmp_path / "b.parquet")
    with pytest.raises(MDLCodeError, match=message):
        open_source(tmp_path, ReadOptions())


def test_parquet_is_read_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(typed_files, "PARQUET_BATCH_VALUES", 9)
    (tmp_path / "table.parquet").write_bytes(PARQUET)
    assert [batch.n_rows for batch in open_batches(tmp_path, ReadOptions())] == [3, 1]
