import sys
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from mdlcode.cli.app import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command line in this process."""

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["mdlcode", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run_command
