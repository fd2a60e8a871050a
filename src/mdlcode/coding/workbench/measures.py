"""Reports on expected code length: by code, by method, under mismatch and on blocks."""

from collections.abc import Iterable
from math import inf, log2
from operator import mul
from typing import Any

from mdlcode.coding.huffman import compute_huffman_merges, compute_leaf_depths
from mdlcode.coding.integers import IntegerCode
from mdlcode.coding.kraft import ceil_log_ratio, check_radix, kraft_sum
from mdlcode.coding.workbench.codebook import CodeLike, as_codebook, format_rate_unit
from mdlcode.coding.workbench.distribution import (
    Distribution,
    DistributionLike,
    as_distribution,
    log2_ratio,
)
from mdlcode.coding.workbench.methods import construct
from mdlcode.coding.workbench.report import Block, Codeword, Facts, Report, Symbol, Table
from mdlcode.errors import MDLCodeError
from mdlcode.utils.validation import check_count

MAX_BLOCKS = 300_000
_MAX_BLOCK_SIZE = 64
# The defaults trade rows of the table for an immediate response.
_DEFAULT_MAX_BLOCKS = 20_000
_DEFAULT_MAX_BLOCK_SIZE = 8


def entropy(probs: DistributionLike, radix: int = 2) -> float:
    """The mean of log(1/p), below which no prefix code's expected length can go.

    Takes probabilities that add up to 1, or counts.

    >>> entropy([0.5, 0.25, 0.25])
    1.5
    """
    return as_distribution(probs).entropy(radix)


def shannon_lengths(probs: DistributionLike, radix: int = 2) -> list[int | None]:
    """Each symbol's log(1/p), rounded up: lengths that obey Kraft and stay below H + 1.

    Takes probabilities that add up to 1, or counts. A symbol that cannot occur has no length.

    >>> shannon_lengths([0.5, 0.3, 0.2, 0])
    [1, 2, 3, None]
    """
    source, radix = as_distribution(probs), check_radix(radix)
    return [
        ceil_log_ratio(source.total, weight, radix) if weight else None
        for weight in source.weights.values()
    ]


def measure(
    source: DistributionLike, code: CodeLike | None = None, *, radix: int | None = None
) -> Report:
    """Report the entropy of `source` and, if `code` is given, its length statistics.

    The redundancy of a code is the relative entropy to its implied distribution, plus
    log(1 / Kraft sum) for unused codewords.

    >>> measure([2, 1, 1], ["0", "10", "110"]).to_dict()["expected_length"]
    '7/4'
    """
    distribution = as_distribution(source)
    if code is None:
        return _make_entropy_report(distribution, check_radix(2 if radix is None else radix))
    codebook = as_codebook(code, radix)
    implied = codebook.implied_distribution()
    kraft_numerator, kraft_denominator = codebook.kraft_sum.as_integer_ratio()
    facts = codebook.compute_measures(distribution) | {
        "Lost to mismatch": distribution.relative_entropy(implied, codebook.radix),
        "Lost to unused words": (log2(kraft_denominator) - log2(kraft_numerator))
        / log2(codebook.radix),
        "Prefix-free": codebook.prefix_pair is None,
    }
    rows = [
        [
            Symbol(symbol),
            distribution.format_weight(distribution.weights.get(symbol, 0)),
            Codeword(codeword),
            len(codeword),
            probability,
        ]
        for (symbol, codeword), probability in zip(
            codebook.words.items(), implied.probabilities.values(), strict=True
        )
    ]
    columns = ["symbol", "probability", "word", "length", "implied probability"]
    return Report([Table(columns, rows, "symbols"), Facts(facts)])


def mismatch(source: DistributionLike, assumed: DistributionLike, *, radix: int = 2) -> Report:
    """Report the cost of coding for `assumed` when symbols come from `source`.

    >>> mismatch([2, 1, 1], [1, 1, 2]).to_dict()["relative_entropy"]
    0.25
    """
    true_source, assumed_source = as_distribution(source), as_distribution(assumed)
    if absent := [symbol for symbol in true_source.weights if symbol not in assumed_source.weights]:
        raise MDLCodeError(f"The assumed distribution gives no probability for {absent[0]!r}.")
    has_support = true_source.positive_weights.keys() <= assumed_source.positive_weights.keys()
    facts: dict[str, object] = {
        "Unit": format_rate_unit(check_radix(radix)),
        "Entropy": true_source.entropy(radix),
        "Cross entropy": true_source.cross_entropy(assumed_source, radix),
        "Relative entropy": true_source.relative_entropy(assumed_source, radix),
    }
    for method in ("huffman", "shannon"):
        mismatched_code = construct(assumed_source, method, radix=radix)
        facts[f"{method.title()} for true"] = construct(
            true_source, method, radix=radix
        ).expected_length()
        facts[f"{method.title()} for assumed"] = (
            mismatched_code.expected_length(true_source) if has_support else inf
        )
    rows = [
        [
            Symbol(symbol),
            true_source.format_weight(true_source.weights.get(symbol, 0)),
            assumed_source.format_weight(weight),
        ]
        for symbol, weight in assumed_source.weights.items()
    ]
    return Report([Table(["symbol", "true", "assumed"], rows, "symbols"), Facts(facts)])


def compare(source: DistributionLike, *, radix: int = 2, max_length: int | None = None) -> Report:
    """Tabulate the codewords and length statistics of each construction method.

    >>> [row["method"] for row in compare([5, 2, 1]).to_dict()["methods"]]
    ['huffman', 'fano', 'shannon', 'shannon-fano-elias', 'fixed-length']
    """
    distribution = as_distribution(source)
    methods = ["huffman", *["fano"] * (radix == 2), "shannon", "shannon-fano-elias", "fixed-length"]
    codes = {method: construct(distribution, method, radix=radix) for method in methods}
    if max_length is not None:
        codes["length-limited"] = construct(distribution, radix=radix, max_length=max_length)
    words = [
        [
            Symbol(symbol),
            distribution.format_weight(weight),
            *(Codeword(code.words[symbol]) for code in codes.values()),
        ]
        for symbol, weight in distribution.positive_weights.items()
    ]
    statistics = [
        [
            method,
            float(code.expected_length()),
            code.redundancy(),
            float(code.variance()),
            max(code.lengths.values()),
            code.kraft_sum,
        ]
        for method, code in codes.items()
    ]
    columns = ["method", "expected length", "redundancy", "variance", "longest", "Kraft sum"]
    return Report(
        [
            Table(["symbol", "probability", *codes], words, "symbols"),
            Table(columns, statistics, "methods"),
            _make_entropy_facts(distribution, radix),
        ]
    )


def block_coding(source: DistributionLike, largest: int | None = None, *, radix: int = 2) -> Report:
    """Show Shannon's theorem: on blocks of k independent symbols, H <= L/k < H + 1/k.

    >>> [row["huffman"] for row in block_coding("0.9 0.1", 2).to_dict()["blocks"]]
    [1.0, 0.645]
    """
    distribution = as_distribution(source)
    source_entropy = distribution.entropy(radix)
    weights = list(distribution.positive_weights.values())
    if largest is None:
        largest = max(
            1, _find_max_block_size(len(weights), _DEFAULT_MAX_BLOCKS, _DEFAULT_MAX_BLOCK_SIZE)
        )
    largest = check_count("The block size", largest, 1)
    if largest > (
        max_size := max(1, _find_max_block_size(len(weights), MAX_BLOCKS, _MAX_BLOCK_SIZE))
    ):
        raise MDLCodeError(
            f"With {len(weights)} symbols the block size can be at most {max_size}: "
            f"a code is built for up to {MAX_BLOCKS:,} blocks, of up to {_MAX_BLOCK_SIZE} symbols."
        )
    rows = []
    blocks = [1]
    for size in range(1, largest + 1):
        blocks = [block * weight for block in blocks for weight in weights]
        total = distribution.total**size
        shannon = {weight: ceil_log_ratio(total, weight, radix) for weight in set(blocks)}
        means = [
            sum(map(mul, blocks, lengths)) / (total * size)
            for lengths in (
                compute_leaf_depths(compute_huffman_merges(blocks, radix), len(blocks)),
                map(shannon.__getitem__, blocks),
            )
        ]
        rows.append([size, len(blocks), *means, source_entropy + 1 / size])
    table = Table(["block size", "words", "huffman", "shannon", "ceiling"], rows, "blocks")
    conclusion = "On blocks of k symbols, both codes stay from H up to the ceiling H + 1/k."
    return Report([table, _make_entropy_facts(distribution, radix), conclusion])


def tabulate(code: IntegerCode, numbers: Iterable[int]) -> Report:
    """Tabulate the codewords of `numbers` under an integer `code`, with their Kraft sum.

    >>> from mdlcode.coding import Unary
    >>> tabulate(Unary(), [1, 2, 3]).to_dict()["share_of_these_words"]
    '7/8'
    """
    words = {number: code.encode(number).to01() for number in numbers}
    rows = [[number, codeword, len(codeword)] for number, codeword in words.items()]
    partial_sum = kraft_sum(map(len, words.values()))
    facts = Facts({"Share of these words": partial_sum, "Kraft sum": code.kraft_sum})
    return Report(
        [Table(["number", "word", "length"], rows, "numbers"), facts, code.kraft_sum_proof]
    )


def _make_entropy_report(source: Distribution[Any], radix: int) -> Report:
    rows = []
    for symbol, weight in source.weights.items():
        ideal = log2_ratio(source.total, weight) / log2(radix) if weight else inf
        term = weight / source.total * ideal if weight else 0.0
        rows.append([Symbol(symbol), source.format_weight(weight), ideal, term])
    table = Table(["symbol", "probability", "ideal length", "contribution"], rows, "symbols")
    return Report([table, _make_entropy_facts(source, radix)])


def _make_entropy_facts(source: Distribution[Any], radix: int) -> Block:
    return Facts({"Unit": format_rate_unit(radix), "Entropy": source.entropy(radix)})


def _find_max_block_size(n_symbols: int, n_blocks: int, limit: int) -> int:
    return sum(n_symbols**size <= n_blocks for size in range(1, limit + 1))
