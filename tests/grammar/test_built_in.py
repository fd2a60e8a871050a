import re
from unittest.mock import patch

import pytest

from mdlcode.grammar import as_grammar
from mdlcode.search.config import TUNING

NAMES = "stump conjunction dnf formula parity interval box arithmetic polynomial"


@pytest.mark.parametrize("name", NAMES.split())
def test_the_example_in_each_grammar_finds_a_rule(name, cli):
    (command,) = re.findall(r"# +mdlcode (.*)", as_grammar(name).texts[""])
    assert command.endswith(f"--grammar {name}")
    with patch.object(TUNING, "default_work", 30_000_000):
        outcome = cli(*command.split())
    assert outcome.status == 0
    assert outcome.out.startswith("if ")
