import json
import sys
from pathlib import Path

import pytest

from mdlcode import srm

PENGUINS = Path(__file__).parents[2] / "examples" / "data" / "penguins.csv"
GENTOO = ("srm", PENGUINS, "--target", "species", "--positive", "Gentoo")


@pytest.mark.parametrize(
    ("line", "tower", "options"),
    [
        ("--order data --max-features 3", srm.feature_tower, {"order": "data", "max_features": 3}),
        (
            "--tower polynomial --column body_mass_g --weights 1/2,1/4,1/4 --pilot 0.1",
            srm.polynomial_tower,
            {"column": "body_mass_g", "weights": [0.5, 0.25, 0.25], "pilot": 0.1},
        ),
        ("--tower margin --margins 0.5,0.3", srm.margin_tower, {"margins": [0.5, 0.3]}),
    ],
)
def test_json_is_the_librarys_result(cli, line, tower, options):
    expected = tower(PENGUINS, "species", positive="Gentoo", **options).to_dict()
    assert json.loads(cli(*GENTOO, *line.split(), "--json").out) == json.loads(json.dumps(expected))


def test_it_predicts_and_plots(cli, tmp_path):
    outcome = cli(*GENTOO, "--predict", PENGUINS, "--plot", tmp_path / "tower.svg")
    expected = srm.feature_tower(PENGUINS, "species", positive="Gentoo").predict(PENGUINS)
    assert outcome.out.splitlines() == ["prediction", *expected]
    assert "Chosen" in outcome.err
    assert "penalty" in (tmp_path / "tower.svg").read_text()


def test_plot_replaces_neither_an_input_nor_a_file_when_it_fails(cli, tmp_path):
    schema_path, plot_path = tmp_path / "schema.json", tmp_path / "plot.unknown"
    schema_path.write_text("{}")
    plot_path.write_text("previous")
    assert (
        "input" in cli(*GENTOO, "--pilot", 50, "--schema", schema_path, "--plot", schema_path).err
    )
    assert cli(*GENTOO, "--plot", plot_path).status == 2
    assert (schema_path.read_text(), plot_path.read_text()) == ("{}", "previous")


@pytest.mark.parametrize("command", ["srm", "srm --predict", "online --trace --programs 20"])
def test_control_characters_do_not_reach_a_terminal(cli, tmp_path, monkeypatch, command):
    path = tmp_path / "table.csv"
    rows = "".join(f"{x},{x > 99}\x1b[2J\x9b\n" for x in range(200))
    path.write_text(f"a\x1b[31m,y\n{rows}", encoding="utf-8")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    name, *options = command.split()
    options += [path] if "--predict" in options else []
    outcome = cli(name, path, "--target", "y", *options)
    assert outcome.status == 0
    assert "[2J" in outcome.out
    assert not {"\x1b", "\x9b"} & set(outcome.out + outcome.err)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--tower poly", "no tower named"),
        ("--max-degree 3", "does not apply to --tower features"),
        ("--tower polynomial --column year --column sex", "one --column"),
        ("--weights 0.9,0.9", "sum to 1.8"),
        ("--tower polynomial --max-degree 1000000000", "from 0 to 100,000"),
        ("--weights 1/0", "takes numbers"),
        ("--pilot some", "pilot"),
        ("--decimal ;", "decimal"),
        ("--plot no/such/directory/tower.png", "there is no directory"),
        ("--plot tower.unknown", "Cannot write the plot"),
    ],
)
def test_bad_input_exits_2_with_the_cause(cli, line, message):
    outcome = cli(*GENTOO, *line.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
