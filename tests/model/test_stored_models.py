"""Model files of every format version open in full, and predict as they did when they were written.

`python tests/model/test_stored_models.py` writes those of the current version. Once a version
is released, its files stay as they are.
"""

import json
from datetime import date, timedelta
from pathlib import Path

import pytest

import mdlcode
from mdlcode.model.file import FORMAT_VERSION, as_record

DIRECTORY = Path(__file__).parent / "models"
TABLE = DIRECTORY / "orders.csv"
SCHEMA = {"weight": (0, 40), "carrier": ["air", "rail", "road"], "placed": "date"}
SAMPLES = {
    "tree": {"grammar": "tree", "rule": mdlcode.Penalty(0.1, 1), "max_depth": 3},
    "rule_list": {"grammar": "rule_list", "rule": "compress", "loss": "balanced"},
    "rule_set": {"grammar": "rule_set", "rule": "tight"},
    "scorecard": {"grammar": "scorecard", "loss": {"late": {"prompt": 2}}, "schema": SCHEMA},
    "brier": {"grammar": "rule_ensemble", "rule": "compress", "loss": "brier"},
}
STORED = sorted(DIRECTORY.glob("format-*.json"))


def test_the_current_version_has_its_samples():
    assert {f"format-{FORMAT_VERSION}-{name}" for name in SAMPLES} <= {path.stem for path in STORED}


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_stored_model_opens_in_full_and_predicts_as_it_did(path):
    model, stored = mdlcode.load(path), json.loads(path.read_text(encoding="utf-8"))
    if stored.pop("version") == FORMAT_VERSION:
        record = json.loads(json.dumps(as_record(model) | {"format": "mdlcode-model"}))
        assert stored == {name: record[name] for name in stored}
    assert (model.bound, model.n_errors, len(model.frontier)) == (
        stored["bound"],
        stored["n_errors"],
        len(stored["frontier"]),
    )
    assert model.predict(TABLE).tolist() == path.with_suffix(".txt").read_text().split()
    assert model.codeword.to01()[:64] in model.report()
    verification = model.verify(TABLE)
    assert verification, str(verification)


def write_samples():
    lines = ["weight;carrier;placed;status"]
    for row in range(240):
        weight, carrier = row * 37 % 160 / 4, SCHEMA["carrier"][row % 3]
        day = date(2024, 1, 1) + timedelta(row * 11 % 120)
        late = row % 13 == 0 or (weight > 20 and carrier != "air") or day.month == 4
        weight_text = "NA" if row % 13 == 0 else str(weight).replace(".", ",")
        lines.append(f"{weight_text};{carrier};{day:%d.%m.%Y};{'late' if late else 'prompt'}")
    if not TABLE.exists():
        TABLE.write_text("\n".join([*lines, ""]))
    for name, options in SAMPLES.items():
        path = DIRECTORY / f"format-{FORMAT_VERSION}-{name}.json"
        model = mdlcode.select(TABLE, "status", **options)
        model.save(path)
        path.with_suffix(".txt").write_text(" ".join(model.predict(TABLE)) + "\n")


if __name__ == "__main__":
    write_samples()
