"""The first word of SHA-256 (FIPS 180-4) as a recursive CTE, because SQLite has no hash function.

A model stores its training categories only as hashes, so a query must hash a value to recognise
it. The CTE runs in SQLite and DuckDB, and hashes each distinct value once. A 64-byte block takes
66 steps. Step 0 loads the working variables, steps 1 to 64 are the rounds, and step 65 adds the
result to the hash. Steps 0 to 63 also prepare the next round's word and constant.
"""

from collections.abc import Sequence
from math import cbrt, sqrt

from mdlcode.export.sql.query import LINE_BREAK, format_select

_WORD_MASK = 2**32 - 1
_STEPS_PER_BLOCK = 66
_PHASE = f"step % {_STEPS_PER_BLOCK}"
_PRIMES = [n for n in range(2, 312) if all(n % divisor for divisor in range(2, n))]
_INITIAL_HASH = [int(sqrt(prime) % 1 * 2**32) for prime in _PRIMES[:8]]
_ROUND_CONSTANTS = [int(cbrt(prime) % 1 * 2**32) for prime in _PRIMES]

HASH_CTE_NAME = "mdlcode_sha256"


def format_hash_cte(value_queries: Sequence[str]) -> str:
    """Return the CTE that hashes the text column `value` of each query."""
    values = f"{LINE_BREAK}UNION ".join(value_queries)
    n_hex_digits = "LENGTH(HEX(value))"
    zeros = f"SUBSTR(PRINTF('%0128d', 0), 1, (238 - {n_hex_digits} % 128) % 128)"
    message = f"HEX(value) || '80' || {zeros} || PRINTF('%016X', 4 * {n_hex_digits})"
    updates = _list_updates()
    initial = dict.fromkeys(updates, 0) | {f"h{i}": word for i, word in enumerate(_INITIAL_HASH)}
    initial_columns = [f"CAST({word} AS BIGINT) AS {name}" for name, word in initial.items()]
    anchor = format_select(
        ["value", f"{message} AS message", ", ".join(initial_columns)], f"({values}) AS categories"
    )
    remainder = f"CASE {_PHASE} WHEN 65 THEN SUBSTR(message, 129) ELSE message END"
    recursion = format_select(["value", remainder, *updates.values()], HASH_CTE_NAME)
    return f"{anchor}{LINE_BREAK}UNION ALL{LINE_BREAK}{recursion} WHERE message <> ''"


def format_hash_lookup(hashes: Sequence[str]) -> str:
    """Return a subquery of the values whose SHA-256 starts with one of these 8 hex digits."""
    words = ", ".join(str(int(digits, 16)) for digits in hashes)
    return f"(SELECT value FROM {HASH_CTE_NAME} WHERE message = '' AND h0 IN ({words}))"


def _list_updates() -> dict[str, str]:
    """Return each state variable's value after one step."""
    choice, majority = "((e & f) | ((~e) & g))", "((a & b) | (a & c) | (b & c))"
    first_sum = f"h + {_mix_rotations('e', 6, 11, _rotate_right('e', 25))} + {choice} + k + w15"
    second_sum = f"{_mix_rotations('a', 2, 13, _rotate_right('a', 22))} + {majority}"
    after_round = dict(zip("bcdfgh", "abcefg", strict=True))
    after_round["a"] = f"({first_sum} + {second_sum}) & {_WORD_MASK}"
    after_round["e"] = f"(d + {first_sum}) & {_WORD_MASK}"
    constants = " ".join(f"WHEN {i} THEN {word}" for i, word in enumerate(_ROUND_CONSTANTS))
    updates = {"step": "step + 1", "k": f"CASE {_PHASE} {constants} ELSE 0 END"}
    for index, name in enumerate("abcdefgh"):
        updates[name] = f"CASE {_PHASE} WHEN 0 THEN h{index} ELSE {after_round[name]} END"
        added = f"(h{index} + {name}) & {_WORD_MASK}"
        updates[f"h{index}"] = f"CASE {_PHASE} WHEN 65 THEN {added} ELSE h{index} END"
    updates |= {f"w{index}": f"w{index + 1}" for index in range(15)}
    return updates | {"w15": _compute_next_word()}


def _compute_next_word() -> str:
    digits = " + ".join(
        f"(INSTR('0123456789ABCDEF', SUBSTR(message, {_PHASE} * 8 + {index + 1}, 1)) - 1)"
        f" * {16 ** (7 - index)}"
        for index in range(8)
    )
    older = _mix_rotations("w1", 7, 18, "(w1 >> 3)")
    newer = _mix_rotations("w14", 17, 19, "(w14 >> 10)")
    mixed = f"w0 + {older} + w9 + {newer}"
    return f"CASE WHEN {_PHASE} < 16 THEN {digits} ELSE ({mixed}) & {_WORD_MASK} END"


def _rotate_right(word: str, n_bits: int) -> str:
    return f"(({word} >> {n_bits}) | (({word} & {2**n_bits - 1}) << {32 - n_bits}))"


def _mix_rotations(word: str, first_rotation: int, second_rotation: int, third_operand: str) -> str:
    return _format_xor(
        _format_xor(_rotate_right(word, first_rotation), _rotate_right(word, second_rotation)),
        third_operand,
    )


def _format_xor(left: str, right: str) -> str:
    return f"(({left} | {right}) - ({left} & {right}))"
