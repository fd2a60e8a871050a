"""Every script in examples/ runs in a copy of the project, with the expected output."""

import runpy
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXPECTED_OUTPUT = {
    "margin": ["vc ", "margin ", "compression ", "rounded ", "Not a certificate"],
    "mcallester": ["3    28      0.0045"],
    "network_sample_size": ["27,270  m = 15,320,211", "18,902  m = 10,619,157"],
    "online_race": ["VC = 4 ≤ Opt = 5", "Perceptron", "Winnow"],
    "polynomial_tower": ["10000 rows: degree 3"],
}


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example_runs(script, tmp_path, monkeypatch, capsys):
    for directory in ("examples", "grammars"):
        shutil.copytree(ROOT / directory, tmp_path / directory)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [script.name])
    runpy.run_path(str(tmp_path / "examples" / script.name), run_name="__main__")
    output = capsys.readouterr().out
    assert output.strip()
    assert [text for text in EXPECTED_OUTPUT.get(script.stem, []) if text not in output] == []
