"""Where a codeword's bits go."""

from bitarray import bitarray

from mdlcode.grammar import ProgramCode


def count_bits_by_token(code: ProgramCode, codeword: bitarray) -> list[int]:
    """Return the bits that encode each token of the program. The rest choose alternatives."""
    token_bits, position = [], 0
    pending: list[object] = [code.start]
    while pending:
        item, start = pending.pop(), position
        if isinstance(item, str) and item in code.rules:
            alternative, position = code.rules[item].code.read(codeword, position)
            pending += reversed(code.rules[item].templates[alternative])
            continue
        if isinstance(item, str):
            _, position = code.vocabulary[item].read(codeword, position)
        token_bits.append(position - start)
    return token_bits
