"""Random well-typed grammars, and their codewords by exhaustive decoding."""

import numpy as np
from bitarray import bitarray
from hypothesis import assume
from hypothesis import strategies as st

from mdlcode import Grammar, MDLCodeError

CALLS = {
    "l": ["if(t, l, l)", "if(t, LABEL, LABEL)", "if(t, LABEL, LABEL)", "if(t, LABEL, l)"],
    "t": ["and(t, t)", "or(t, t)", "xor(t, t)", "not(t)", "if(t, t, t)"],
    "n": [f"{name}(n, n)" for name in ("add", "sub", "mul", "div", "mod", "min", "max")]
    + ["neg(n)", "abs(n)", "if(t, n, n)"],
}
COMPARISONS = [
    f"{name}({sides})"
    for name in ("lt", "le", "gt", "ge", "eq")
    for sides in ("n, n", "n, INT", "INT, n")
]


def generate_grammar_text(rng, tests, numbers):
    """Return a grammar's text. `tests` and `numbers` are its Boolean and numeric leaves."""
    leaves = {"l": ["LABEL"], "t": tests, "n": numbers}
    calls = CALLS | {"t": CALLS["t"] + COMPARISONS * bool(numbers)}
    names, lines = ["l0"], []

    def expand_template(template):
        items = template.replace("(", "( ").replace(",", " ,").replace(")", " )").split()
        for index, value_type in enumerate(items):
            if value_type in leaves and rng.random() < 0.25:
                items[index] = rng.choice(leaves[value_type])
            elif value_type in leaves:
                items[index] = value_type + rng.choice(["0", "0", "1"])
                names.extend({items[index]} - set(names))
        return " ".join(items)

    for name in names:
        value_type = name[0]
        base_case = "if(t, LABEL, LABEL)" if name == "l0" else rng.choice(leaves[value_type])
        templates = [
            base_case,
            *rng.choice([*calls[value_type], *leaves[value_type], value_type], rng.integers(0, 3)),
        ]
        annotation = rng.choice(["", " ~{}", " @{}"])
        lines.append(
            f"{name}: "
            + " | ".join(
                expand_template(template) + annotation.format(rng.integers(2, 4))
                for template in templates
            )
        )
    return "\n".join(lines)


@st.composite
def grammars(draw, tests=("CONDITION", "LITERAL"), numbers=("COLUMN", "INT", "2", "0.5")):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    try:
        return Grammar.from_text(generate_grammar_text(rng, list(tests), list(numbers)))
    except MDLCodeError:
        assume(False)


def decode_all_codewords(code, max_bits):
    """Return the length of each program's shortest codeword, by decoding every bit string."""
    lengths, prefixes = {}, [bitarray()]
    for prefix in prefixes:
        try:
            lengths.setdefault(code.decode(prefix), len(prefix))
        except MDLCodeError as error:
            if len(prefix) < max_bits and getattr(error, "position", -1) >= len(prefix):
                prefixes += [prefix + "0", prefix + "1"]
    return lengths
