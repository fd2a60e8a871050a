"""Limits on input, which bound time and memory. Nothing within them needs recursion."""

MAX_GRAMMAR_CHARACTERS = 200_000  # including the grammars that it uses
MAX_RULES = 1_000
MAX_USED_GRAMMARS = 100
MAX_ALTERNATIVE_BITS = 1_000
MAX_SMALLEST_DERIVATION_TOKENS = 10_000

MAX_PROGRAM_CHARACTERS = 2_000_000
MAX_TOKENS = 200_000
MAX_DEPTH = 5_000
MAX_INTEGER_BITS = 1_023  # so that every integer has a nearest float

MAX_COUNTED_BITS = 2_000
MAX_SAMPLE_SIZE = 1_000_000
