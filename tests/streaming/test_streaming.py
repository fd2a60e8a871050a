"""Streamed results against the same computation with all rows in memory."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import mdlcode
from mdlcode import MDLCodeError, batch
from mdlcode.dataset import load_dataset
from mdlcode.options import DatasetOptions
from mdlcode.selection.checks import is_equivalent
from mdlcode.selection.loss_evaluator import LossEvaluator
from mdlcode.selection.record_builder import _collect_evidence
from mdlcode.streaming import certification, sampling
from mdlcode.streaming.counting import CountingPass

LIMIT = "4 MB"  # a sample of about 1,400 rows of six columns
FAST = {"grammar": "tree", "max_depth": 2, "memory_limit": LIMIT}
COSTS = {"yes": {"no": 3}, "no": {"yes": 1}}
CASES = {
    "default": {},
    "tight": {"rule": "tight"},
    "balanced weights": {"loss": "balanced", "sample_weight": "weight", "rule": "compress"},
    "costs": {"loss": COSTS},
    "brier": {"loss": "brier", "rule": "compress"},
    "regression": {"target": "amount", "rule": "compress"},
    "weighted regression": {"target": "amount", "sample_weight": "weight", "loss": "squared"},
}


def select(data, target="label", **options):
    return mdlcode.select(data, target, **FAST | options)


@pytest.mark.parametrize("case", CASES)
def test_streamed_evidence_equals_that_of_all_rows(case, make_frame, write_parts, monkeypatch):
    calls, count_all_rows = [], certification._count_all_rows
    monkeypatch.setattr(
        certification, "_count_all_rows", lambda *args: calls.append(args) or count_all_rows(*args)
    )
    # Sorted, so that some parts lack a class.
    frame = make_frame().sort("label")
    directory = write_parts(frame, suffix="csv" if case in ("default", "regression") else "parquet")
    model = select(directory, **CASES[case])

    table, _, task, _, result = calls[0]
    sample = result.evaluator.sample
    positions = table.positions[sample.pilot_indices]
    pilot = (positions >> 40) * 4_000 + positions % 2**40
    options = DatasetOptions(sample_weight=CASES[case].get("sample_weight"))
    dataset = load_dataset(directory, model.settings.target, options)
    whole = replace(dataset, output_type=task.dataset.output_type).split_at_pilot(pilot)
    evaluator = LossEvaluator(whole, result.evaluator.code, result.evaluator.loss)
    expected = _collect_evidence(task, evaluator, model.program, model.try_bits, True)
    assert model.n_rows == frame.height - model.n_pilot_rows
    assert is_equivalent(model.tally, expected.tally)
    assert is_equivalent(model.outcomes, expected.outcomes)
    assert is_equivalent(model.time_range, expected.time_range)
    assert is_equivalent(
        *([rate for rate in item.rates if rate.metric != "auc"] for item in (model, expected))
    )
    assert model.bound == pytest.approx(
        evaluator.loss.compute_bound(expected.tally, model.charged_bits, model.delta)
    )
    if model.settings.task == "regression":
        assert expected.interval_radius <= model.interval_radius < 1.05 * expected.interval_radius
    assert not model.optimal

    model.save(directory.parent / "model.json")
    verification = mdlcode.load(directory.parent / "model.json").verify(directory)
    assert verification, str(verification)
    assert is_equivalent(model.evaluate(directory, memory_limit=LIMIT), model.evaluate(directory))


def test_a_table_that_fits_is_read_in_memory(make_frame, write_parts):
    directory = write_parts(make_frame(600))
    assert select(directory).codeword == select(directory, memory_limit=None).codeword
    assert select(directory).settings.streamed_sample_size is None


def test_verify_rejects_other_files_and_edited_counts(make_frame, write_parts, tmp_path):
    directory, path = write_parts(make_frame()), tmp_path / "model.json"
    model = select(f"{directory}/*.parquet")
    assert model.verify(directory)
    assert not model.verify(write_parts(make_frame(seed=1)))
    model.save(path)
    document = json.loads(path.read_text())
    document["n_unlabelled"] += 1
    path.write_text(json.dumps(document))
    assert not mdlcode.load(path).verify(directory)


def test_unlabelled_rows_and_unsampled_classes_are_counted(make_frame, write_parts):
    frame = make_frame()
    labels = frame["label"].scatter(range(4_000, 8_000), None).scatter([11_999], "other")
    directory = write_parts(frame.with_columns(labels), suffix="csv")
    model = select(directory)
    assert (model.n_unlabelled, model.n_rows + model.n_pilot_rows) == (4_000, 8_000)
    assert model.classes == ["no", "other", "yes"]
    assert model.verify(directory)


def test_evaluate_merges_a_label_that_only_a_later_part_has(make_frame, write_parts):
    model, frame = select(write_parts(make_frame()), loss="balanced"), make_frame(seed=1)
    directory = write_parts(frame.with_columns(frame["label"].scatter([11_000], "other")))
    assert is_equivalent(model.evaluate(directory, memory_limit=LIMIT), model.evaluate(directory))


@pytest.mark.parametrize("loss", ["balanced", {"yes": {"no": 1_000}, "no": {"yes": 1}}])
def test_the_search_keeps_a_rare_class_in_a_rare_category(loss, make_frame, write_parts):
    frame = make_frame(100_000).with_columns(is_rare=pl.int_range(pl.len()) % 2_000 == 0)
    frame = frame.select(
        "x",
        colour=pl.when("is_rare").then(pl.lit("violet")).otherwise("colour"),
        label=pl.when("is_rare").then(pl.lit("yes")).otherwise(pl.lit("no")),
    )
    directory = write_parts(frame)
    model = select(directory, loss=loss, rule=mdlcode.Penalty(1, 0), memory_limit="1 MB")
    assert model.n_errors == 0
    assert model.verify(directory)


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_a_row_counter_is_left_out(is_shuffled, make_frame, write_parts):
    frame = make_frame().sort("label").with_row_index("case")
    model = select(write_parts(frame.sample(fraction=1, shuffle=is_shuffled, seed=0)))
    assert "case" in model.left_out


@pytest.mark.parametrize("unit_size", [2, 10])
def test_whole_units_are_sampled_across_parts(unit_size, make_frame, write_parts):
    frame = make_frame().with_columns(patient=pl.int_range(pl.len()) % (12_000 // unit_size))
    directory = write_parts(frame)
    model = select(directory)
    assert model.group_column == "patient"
    assert model.n_rows == unit_size * model.n_groups
    assert "counts only those" in model.notes[-1]
    assert model.verify(directory)
    evaluation = model.evaluate(directory, memory_limit=LIMIT)
    assert evaluation.n_rows == unit_size * evaluation.n_groups < 12_000


def test_a_rate_constraint_is_certified_on_the_sample(make_frame, write_parts):
    directory = write_parts(make_frame())
    model = select(directory, min_recall=0.5)
    assert model.n_rows < 2_000
    assert model.verify(directory)


def test_copies_are_refused_although_the_sample_has_few(make_frame, write_parts):
    frame = make_frame(60_000)
    with pytest.raises(MDLCodeError, match="exact copies"):
        select(write_parts(pl.concat([frame, frame.head(10_000)])))


def test_unusable_inputs_are_refused_with_the_cause(make_frame, write_parts):
    frame = make_frame()
    directory = write_parts(frame)
    with pytest.raises(MDLCodeError, match="must be the path"):
        select(frame)
    with pytest.raises(MDLCodeError, match="not an array"):
        select(directory, frame["label"])
    with pytest.raises(MDLCodeError, match="count or a fraction"):
        select(directory, pilot=[1, 2])
    frame.drop("x").write_parquet(directory / "part-99.parquet")
    with pytest.raises(MDLCodeError, match=r"part-99.*lacks 'x'"):
        select(directory)


def test_a_part_that_compresses_well_is_sampled_at_the_same_rate(make_frame, write_parts):
    directory = write_parts(make_frame(3_000), n_parts=1)
    frame = make_frame(1).select(pl.all().repeat_by(9_000).explode())
    frame.write_parquet(directory / "part-01.parquet")
    executor = sampling.PartExecutor()
    scan = sampling.TableScan(directory, mdlcode.tables.ReadOptions(), [], executor)
    sample = sampling.draw_sample(scan, sampling.SampleRequest(1_000, 0, "label"), executor)
    assert sample.rows.n_rows == 1_000
    assert np.mean(sample.rows.positions >> 40) == pytest.approx(0.75, abs=0.05)


def test_a_batch_job_reads_a_directory_and_a_glob(make_frame, write_parts, tmp_path):
    directory = write_parts(make_frame(600))
    job = {"name": "parts", "data": directory, "target": "label", "grammar": "stump"}
    batch.run([job | {"test": f"{directory}/*.parquet"}], tmp_path / "results", workers=1)
    assert mdlcode.load(tmp_path / "results/parts/model.json").verify(directory)


def count_false_certificates(write_parts, n_trials):
    """The label is independent of x, so every program's true error rate is 1/2."""
    n_false = 0
    for seed in range(n_trials):
        rng = np.random.default_rng(seed)
        frame = pl.DataFrame({"x": rng.random(500), "label": rng.integers(2, size=500)})
        directory = write_parts(frame.sort("label", descending=True), n_parts=2)
        model = select(directory, max_depth=1, rule="tight", memory_limit="200 KB", n_jobs=1)
        assert model.settings.streamed_sample_size is not None
        n_false += model.bound < 0.5
    return n_false


def test_the_bound_holds_on_a_sorted_table(write_parts):
    assert count_false_certificates(write_parts, 16) <= 2


def test_the_simulation_detects_counting_that_stops_early(write_parts, monkeypatch):
    count_part = CountingPass.count_part
    monkeypatch.setattr(
        CountingPass,
        "count_part",
        lambda self, index: self._create_counts() if index else count_part(self, index),
    )
    assert count_false_certificates(write_parts, 10) > 2
