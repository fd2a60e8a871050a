"""Every formula against values computed independently, to 25 digits."""

import json
from pathlib import Path

import pytest

from mdlcode import bounds, coding, online

CASES = json.loads(Path(__file__).with_name("reference_values.json").read_text())
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["formula"])


def get_expected_value(case):
    value = case["value"]
    return pytest.approx(value, rel=1e-12, abs=0) if isinstance(value, float) else value


@each_case
def test_formula_agrees_with_its_reference_value(case):
    package = next(
        module for module in (bounds, coding, online) if hasattr(module, case["formula"])
    )
    assert getattr(package, case["formula"])(**case["args"]) == get_expected_value(case)


@each_case
def test_command_agrees_with_the_reference_value(case, cli):
    options = [
        f"--{name}={','.join(map(str, value)) if isinstance(value, list) else value}"
        for name, value in case["args"].items()
    ]
    outcome = cli("bound", case["formula"], *options, "--json")
    assert json.loads(outcome.out)["value"] == get_expected_value(case)
