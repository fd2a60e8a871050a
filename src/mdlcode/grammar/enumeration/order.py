"""One fixed order over all of a grammar's programs, shortest first."""

from collections.abc import Iterator
from itertools import count
from math import inf
from random import Random

from mdlcode.errors import MDLCodeError
from mdlcode.grammar.enumeration.automaton import Automaton
from mdlcode.grammar.enumeration.binary_grammar import BinaryGrammar
from mdlcode.grammar.enumeration.enumerator import ProgramEnumerator
from mdlcode.grammar.limits import MAX_COUNTED_BITS
from mdlcode.grammar.tokens import Tokens


class ProgramOrder:
    """The automaton for a length depends only on that length, so earlier calls change no rank."""

    def __init__(self, grammar: BinaryGrammar) -> None:
        self._grammar = grammar
        self._enumerators: dict[int, ProgramEnumerator] = {}
        self._complete_max_bits: float = inf

    def count_by_length(self, max_bits: float) -> Iterator[tuple[int, int]]:
        """Yield (bits, number of programs) for each length up to `max_bits` that has any."""
        for bits in count(int(self._grammar.min_bits)) if self._grammar.min_bits < inf else ():
            if bits > max_bits or bits > self._get_enumerator(bits).max_bits:
                return
            if n_programs := self._get_enumerator(bits).count_programs(bits):
                yield bits, n_programs

    def generate_programs(self, bits: int) -> Iterator[Tokens]:
        return self._get_enumerator(bits).generate_programs(bits)

    def rank_program(self, tokens: Tokens, bits: int) -> int:
        if bits > MAX_COUNTED_BITS:
            raise MDLCodeError(
                f"Only programs of up to {MAX_COUNTED_BITS:,} bits are ranked; got {bits:,} bits."
            )
        n_shorter = sum(n_programs for _, n_programs in self.count_by_length(bits - 1))
        if (index := self._get_enumerator(bits).rank_program(tokens, bits)) is None:
            raise MDLCodeError("The program's codeword has an escape. Rank it with escapes=True.")
        return n_shorter + index

    def unrank_program(self, rank: int) -> Tokens:
        n_shorter = 0
        for bits, n_programs in self.count_by_length(MAX_COUNTED_BITS):
            if rank < n_shorter + n_programs:
                return self._get_enumerator(bits).unrank_program(bits, rank - n_shorter)
            n_shorter += n_programs
        raise MDLCodeError(
            f"rank is out of range: there are {n_shorter:,} programs of up to "
            f"{MAX_COUNTED_BITS:,} bits, ranked from 0."
        )

    def draw_programs(self, rng: Random, max_bits: int) -> Iterator[Tokens]:
        """Yield random programs of up to `max_bits`, with probability ∝ 2^−bits."""
        counts = list(self.count_by_length(max_bits))
        total_weight = sum(n_programs << max_bits - bits for bits, n_programs in counts)
        if not total_weight:
            raise MDLCodeError(f"No program has at most {max_bits} bits. Raise max_bits.")
        while True:
            offset = rng.randrange(total_weight)
            for bits, n_programs in counts:
                if (index := offset >> max_bits - bits) < n_programs:
                    yield self._get_enumerator(bits).unrank_program(bits, index)
                    break
                offset -= n_programs << max_bits - bits

    def _get_enumerator(self, bits: int) -> ProgramEnumerator:
        # Rounding the limit up geometrically lets many lengths share one automaton. Escapes double
        # in number with each bit, so with them the limit is exact.
        excess_bits = int(max(bits - self._grammar.min_bits, 0))
        step = 1 if self._grammar.escapes else 1 << max(excess_bits.bit_length() - 2, 2)
        max_bits = int(min(bits + -excess_bits % step, self._complete_max_bits))
        if max_bits not in self._enumerators:
            for enumerator in self._enumerators.values():
                enumerator.clear_cache()
            self._enumerators[max_bits] = ProgramEnumerator(Automaton(self._grammar, max_bits))
            if self._enumerators[max_bits].is_complete:
                self._complete_max_bits = max_bits
        return self._enumerators[max_bits]
