"""The code of LABEL under the Brier loss: a probability vector on a decimal grid.

A codeword is the grid's denominator, the number of labels with nonzero probability (the support),
and the rank of the vector among those with that denominator and support size. Zeros take no bits,
so a sparse vector over many classes is short. A vector that names a label outside the pilot is an
escape, followed by the denominator, the support size, each label's text and the rank.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from math import comb, floor, fsum, inf, isfinite
from operator import itemgetter

from bitarray import bitarray

from mdlcode.coding import EliasGamma, StreamError, TruncatedBinary, canonical_code
from mdlcode.errors import MDLCodeError
from mdlcode.tables import Scalar, format_scalar
from mdlcode.vocabulary.subset_ranks import rank_subset, unrank_subset
from mdlcode.vocabulary.terminal import FixedLengthCode, TerminalCode
from mdlcode.vocabulary.terms import OutputType, Probabilities, Token
from mdlcode.vocabulary.values import LabelCode

DENOMINATORS = (1, 10, 20, 100, 1000)  # each divides the next
_ESCAPE = 0
# Stored codewords depend on these lengths, which favour tenths at the expense of finer grids.
_DENOMINATOR_CODE = canonical_code({10: 1, 1: 2, 20: 3, 100: 4, 1000: 5, _ESCAPE: 5})
_ESCAPED_SIZE_CODE = EliasGamma()
_MAX_LISTED_VECTORS = 2048  # limits enumeration time, and changes no codeword
_MAX_GRID_SIZE = 2**18  # limits the time of `list_vectors` to a few seconds
_MAX_ROUNDED_SUPPORT = 32  # limits the time of `list_roundings`; rarer labels get probability 0


class ProbabilityCode(TerminalCode[Probabilities]):
    """Encodes probability vectors in multiples of 0.1, 0.05, 0.01 or 0.001.

    >>> code = ProbabilityCode(LabelCode({"no": 1, "yes": 1}, True, ["no", "yes"]))
    >>> for token, bits in code.list_roundings({"yes": 43, "no": 7}):
    ...     print(bits, token)
    3 {"yes": 1}
    5 {"yes": 0.9, "no": 0.1}
    8 {"yes": 0.85, "no": 0.15}
    11 {"yes": 0.86, "no": 0.14}
    """

    output_type = OutputType.PROBABILITIES

    def __init__(self, label_code: LabelCode) -> None:
        self._label_code = label_code
        self._texts = sorted(label_code.texts.weights)
        self._index_by_text = {text: index for index, text in enumerate(self._texts)}

    @property
    def labels(self) -> list[Scalar]:
        """The labels that need no escape, sorted by text."""
        return list(map(self._label_code.get_value, self._texts))

    def accepts_token(self, token: Token) -> bool:
        return isinstance(token, Probabilities)

    def list_unescaped_tokens(self) -> Iterable[tuple[Probabilities, int]]:
        vectors: list[tuple[Probabilities, int]] = []
        for denominator, size, bits in self._list_formats():
            n_vectors = len(vectors) + self._count_vectors(denominator, size)
            if vectors and n_vectors > _MAX_LISTED_VECTORS:
                break
            vectors += ((token, bits) for token in self._generate_vectors(denominator, size))
        return vectors

    def list_vectors(
        self, max_bits: float = inf, *, denominator: int = DENOMINATORS[-1]
    ) -> list[tuple[Probabilities, int]]:
        """Return the vectors over `labels` within both limits, with lengths, shortest first."""
        formats = [
            (grid, size, bits)
            for grid, size, bits in self._list_formats()
            if bits <= max_bits and grid <= denominator
        ]
        if sum(self._count_vectors(grid, size) for grid, size, _ in formats) > _MAX_GRID_SIZE:
            raise MDLCodeError(
                f"max_bits={max_bits} and denominator={denominator} give more than "
                f"{_MAX_GRID_SIZE:,} probability vectors. Lower either one."
            )
        return [
            (token, bits)
            for grid, size, bits in formats
            for token in self._generate_vectors(grid, size)
        ]

    def get_vector_bits(self, denominator: int, support_size: int) -> int:
        """Return the length of a vector over `labels` whose coarsest grid is 1/`denominator`."""
        rank_code = FixedLengthCode(self._count_vectors(denominator, support_size))
        return len(self._encode_format(denominator, support_size)) + rank_code.width

    def list_roundings(self, weights: Mapping[Scalar, float]) -> list[tuple[Probabilities, int]]:
        """Return the Pareto frontier of length and Brier loss, shortest first.

        `weights` are class counts or probabilities. On those rows, a vector's excess Brier loss is
        its squared distance to the normalised weights.
        """
        total = fsum(weights.values())
        if not 0 < total < inf or min(weights.values()) < 0:
            raise MDLCodeError(f"weights must be non-negative with a positive sum; got {weights}.")
        target = Probabilities.from_items((label, w / total) for label, w in weights.items())
        candidates = []
        for denominator in DENOMINATORS:
            for size in range(1, min(len(target.labels), denominator, _MAX_ROUNDED_SUPPORT) + 1):
                rounded = _round_to_grid(target.probabilities[:size], denominator)
                token = Probabilities.from_items(zip(target.labels, rounded, strict=False))
                padded = rounded + [0] * (len(target.labels) - size)
                errors = (p - q for p, q in zip(padded, target.probabilities, strict=True))
                candidates.append((self.length_bits(token), fsum(e * e for e in errors), token))
        frontier, min_distance = [], inf
        for bits, distance, token in sorted(candidates, key=itemgetter(0, 1)):
            if distance < min_distance:
                frontier.append((token, bits))
                min_distance = distance
        return frontier

    def encode(self, symbol: Probabilities, /) -> bitarray:
        denominator, numerator_by_text = find_grid_numerators(symbol)
        texts, size = sorted(numerator_by_text), len(numerator_by_text)
        rank = _rank_composition([numerator_by_text[text] for text in texts])
        n_compositions = comb(denominator - 1, size - 1)
        if all(text in self._index_by_text for text in texts):
            rank += n_compositions * rank_subset([self._index_by_text[text] for text in texts])
            rank_code = FixedLengthCode(self._count_vectors(denominator, size))
            return self._encode_format(denominator, size) + rank_code.encode(rank)
        codeword = _DENOMINATOR_CODE.encode(_ESCAPE) + _DENOMINATOR_CODE.encode(denominator)
        codeword += _ESCAPED_SIZE_CODE.encode(size)
        for text in texts:
            codeword += self._label_code.texts.encode(text)
        return codeword + FixedLengthCode(n_compositions).encode(rank)

    def read(self, bits: bitarray, start: int = 0) -> tuple[Probabilities, int]:
        denominator, position = _DENOMINATOR_CODE.read(bits, start)
        if denominator == _ESCAPE:
            return self._read_escaped(bits, start, position)
        if not (sizes := self._get_support_sizes(denominator)):
            raise _make_unassigned_error(start)
        size_index, position = TruncatedBinary(len(sizes)).read(bits, position)
        size = sizes[size_index]
        rank, end = FixedLengthCode(self._count_vectors(denominator, size)).read(bits, position)
        return self._unrank_vector(denominator, size, rank), end

    def _read_escaped(self, bits: bitarray, start: int, position: int) -> tuple[Probabilities, int]:
        denominator, position = _DENOMINATOR_CODE.read(bits, position)
        size, position = _ESCAPED_SIZE_CODE.read(bits, position)
        is_valid_size = 1 < size <= denominator or size == denominator == 1
        if not is_valid_size or self._label_code.texts.is_closed:
            raise _make_unassigned_error(start)
        texts = []
        for _ in range(size):
            text, position = self._label_code.texts.read(bits, position)
            texts.append(text)
        if texts != sorted(set(texts)) or all(text in self._index_by_text for text in texts):
            raise _make_unassigned_error(start)
        rank, end = FixedLengthCode(comb(denominator - 1, size - 1)).read(bits, position)
        return self._make_token(texts, denominator, rank), end

    def _get_support_sizes(self, denominator: int) -> range:
        return range(1 if denominator == 1 else 2, min(len(self._texts), denominator) + 1)

    def _count_vectors(self, denominator: int, size: int) -> int:
        return comb(len(self._texts), size) * comb(denominator - 1, size - 1)

    def _encode_format(self, denominator: int, size: int) -> bitarray:
        sizes = self._get_support_sizes(denominator)
        size_codeword = TruncatedBinary(len(sizes)).encode(sizes.index(size))
        return _DENOMINATOR_CODE.encode(denominator) + size_codeword

    def _list_formats(self) -> list[tuple[int, int, int]]:
        """Return each (denominator, support size, length in bits), shortest first."""
        formats = (
            (denominator, size, self.get_vector_bits(denominator, size))
            for denominator in DENOMINATORS
            for size in self._get_support_sizes(denominator)
        )
        return sorted(formats, key=itemgetter(2))

    def _generate_vectors(self, denominator: int, size: int) -> Iterator[Probabilities]:
        """Yield the vectors of one format, except those that lie on a coarser grid."""
        for rank in range(self._count_vectors(denominator, size)):
            token = self._unrank_vector(denominator, size, rank)
            if find_grid_numerators(token)[0] == denominator:
                yield token

    def _unrank_vector(self, denominator: int, size: int, rank: int) -> Probabilities:
        subset_rank, composition_rank = divmod(rank, comb(denominator - 1, size - 1))
        indices = unrank_subset(subset_rank, len(self._texts), size)
        return self._make_token([self._texts[i] for i in indices], denominator, composition_rank)

    def _make_token(self, texts: Sequence[str], denominator: int, rank: int) -> Probabilities:
        numerators = _unrank_composition(rank, denominator, len(texts))
        return Probabilities.from_items(
            (self._label_code.get_value(text), numerator / denominator)
            for text, numerator in zip(texts, numerators, strict=True)
        )


def find_grid_numerators(token: Probabilities) -> tuple[int, dict[str, int]]:
    """Return the smallest denominator of `token` and each label's numerator, or raise."""
    texts, probabilities = list(map(format_scalar, token.labels)), token.probabilities
    if not len(set(texts)) == len(texts) == len(probabilities):
        raise MDLCodeError(f"A probability vector needs one entry per label; got labels {texts}.")
    if all(isfinite(p) and 0 < p <= 1 for p in probabilities):
        for denominator in DENOMINATORS:
            numerators = [round(p * denominator) for p in probabilities]
            is_on_grid = tuple(n / denominator for n in numerators) == probabilities
            if is_on_grid and sum(numerators) == denominator:
                if token != Probabilities.from_items(token.list_items()):
                    raise MDLCodeError(f"The most probable label must come first; got {token}.")
                return denominator, dict(zip(texts, numerators, strict=True))
    raise MDLCodeError(f"Probabilities must be multiples of 0.001 that sum to 1; got {token}.")


def _round_to_grid(probabilities: Sequence[float], denominator: int) -> list[float]:
    """Return the nearest vector on the grid that sums to 1, by the largest remainder method."""
    deficit = (1 - fsum(probabilities)) / len(probabilities)
    scaled = [max(probability + deficit, 0) * denominator for probability in probabilities]
    numerators = list(map(floor, scaled))
    by_remainder = sorted(range(len(scaled)), key=lambda index: numerators[index] - scaled[index])
    for index in by_remainder[: denominator - sum(numerators)]:
        numerators[index] += 1
    return [numerator / denominator for numerator in numerators]


def _rank_composition(numerators: Sequence[int]) -> int:
    """Rank positive integers with a known sum, by the subset that their partial sums form."""
    return rank_subset(partial_sum - 1 for partial_sum in accumulate(numerators[:-1]))


def _unrank_composition(rank: int, total: int, size: int) -> list[int]:
    partial_sums = (index + 1 for index in unrank_subset(rank, total - 1, size - 1))
    return [high - low for low, high in pairwise([0, *partial_sums, total])]


def _make_unassigned_error(start: int) -> StreamError:
    return StreamError(f"The codeword at bit {start} encodes no probability vector.", start)
