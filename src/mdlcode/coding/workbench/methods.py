"""Constructions of symbol codes: Huffman, Shannon, Fano and their variants."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

from mdlcode.coding.huffman import compute_huffman_merges, compute_leaf_depths
from mdlcode.coding.kraft import (
    DIGITS,
    assign_canonical_codewords,
    ceil_log_ratio,
    check_radix,
    format_bits,
    kraft_sum,
)
from mdlcode.coding.workbench.codebook import MAX_LENGTH, Codebook
from mdlcode.coding.workbench.distribution import (
    Distribution,
    DistributionLike,
    as_distribution,
    as_symbol_dict,
)
from mdlcode.coding.workbench.notation import format_symbol, parse_integer, parse_numbers
from mdlcode.coding.workbench.package_merge import run_package_merge
from mdlcode.coding.workbench.report import Block, Codeword, Symbol, Table
from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.utils.validation import check_count

_MAX_NAMES_PER_GROUP = 8
_MAX_DISPLAYED_QUEUE_LENGTH = 12


class _Construction(NamedTuple):
    """Codewords, and a function that generates the steps of their construction on demand."""

    codewords: list[str]
    make_steps: Callable[[], Iterable[Block]]


@dataclass(frozen=True)
class _ConstructionInput:
    """The symbols of positive probability, their weights, and the options of `construct`."""

    source: Distribution[Any]
    symbols: list[Any]
    weights: list[int]
    radix: int
    max_length: int
    least_variance: bool

    def sort_by_probability(self) -> list[int]:
        return sorted(range(len(self.weights)), key=self.weights.__getitem__, reverse=True)

    def format_group(self, indices: Sequence[int]) -> str:
        """Format the symbols at `indices` with their total probability."""
        names = [format_symbol(self.symbols[index]) for index in indices[:_MAX_NAMES_PER_GROUP]]
        if len(indices) > _MAX_NAMES_PER_GROUP:
            names[-1] = f"{len(indices) - _MAX_NAMES_PER_GROUP + 1} more"
        total_weight = sum(self.weights[index] for index in indices)
        return f"{'+'.join(names)} ({self.source.format_weight(total_weight)})"


def construct(
    source: DistributionLike,
    method: str = "huffman",
    *,
    radix: int = 2,
    max_length: int | None = None,
    least_variance: bool = True,
) -> Codebook[Any]:
    """Build a code for `source` by one of `METHODS`. A symbol of probability 0 gets no codeword.

    With `max_length`, "huffman" and "canonical" become "length-limited". `least_variance` selects
    the Huffman tie rule: merge leaves first if true, internal nodes first if false.

    >>> construct("0.4 0.3 0.2 0.1", "shannon").words
    {'a': '00', 'b': '01', 'c': '101', 'd': '1110'}
    >>> construct([8, 4, 2, 1, 1], max_length=3).expected_length()
    Fraction(2, 1)
    """
    name = method.lower().replace("_", "-").replace(" ", "-")
    if name not in METHODS:
        raise MDLCodeError(f"There is no method {method!r}. {suggest_name(name, METHODS)}")
    if max_length is not None and name in ("huffman", "canonical"):
        name = "length-limited"
    if name == "length-limited" and max_length is None:
        raise MDLCodeError("A length-limited code needs a limit: --max-length, or max_length=.")
    if name != "length-limited" and max_length is not None:
        raise MDLCodeError(f"The method {name!r} takes no length limit. Use 'length-limited'.")
    distribution = as_distribution(source)
    inputs = _ConstructionInput(
        distribution,
        list(distribution.positive_weights),
        list(distribution.positive_weights.values()),
        check_radix(radix),
        check_count("max_length", max_length or 0, 0, MAX_LENGTH),
        least_variance,
    )
    codewords, make_steps = METHODS[name](inputs)
    codeword_by_symbol = dict(zip(inputs.symbols, codewords, strict=True))
    return Codebook(codeword_by_symbol, radix, source=distribution, make_steps=make_steps)


def from_lengths(lengths: Mapping[Any, int] | Iterable[int] | str, radix: int = 2) -> Codebook[Any]:
    """Build the canonical code with the given lengths, by the converse of Kraft's inequality.

    Raises `KraftError` if there is none.

    >>> from_lengths([2, 1, 3]).words
    {'a': '10', 'b': '0', 'c': '110'}
    """
    if isinstance(lengths, str):
        lengths = {symbol: parse_integer(text) for symbol, text in parse_numbers(lengths).items()}
    if not (length_by_symbol := as_symbol_dict(lengths)):
        raise MDLCodeError("There are no lengths. Give them like 1 2 3 3, or a=1 b=2.")
    checked = [
        check_count(f"The length of {symbol!r}", length, 0, MAX_LENGTH)
        for symbol, length in length_by_symbol.items()
    ]
    codewords, make_steps = _build_from_lengths(list(length_by_symbol), checked, check_radix(radix))
    return Codebook(
        dict(zip(length_by_symbol, codewords, strict=True)), radix, make_steps=make_steps
    )


def _build_from_lengths(
    symbols: list[Any],
    lengths: list[int],
    radix: int,
    make_initial_steps: Callable[[], Iterable[Block]] = tuple,
) -> _Construction:
    codewords = assign_canonical_codewords(lengths, radix)

    def make_steps() -> Iterator[Block]:
        yield from make_initial_steps()
        yield (
            f"The Kraft sum of the lengths is {kraft_sum(lengths, radix)} ≤ 1, so a prefix code "
            "exists. Take them shortest first. Each word is the sum of the earlier shares, "
            f"written in base {radix} to as many places as its length."
        )
        rows = []
        partial_sum = Fraction(0)
        for index in sorted(range(len(codewords)), key=lengths.__getitem__):
            kraft_term = Fraction(1, radix ** lengths[index])
            rows.append(
                [
                    Symbol(symbols[index]),
                    lengths[index],
                    kraft_term,
                    partial_sum,
                    Codeword(codewords[index]),
                ]
            )
            partial_sum += kraft_term
        yield Table(["symbol", "length", "share", "earlier shares", "word"], rows)

    return _Construction(codewords, make_steps)


def _build_cumulative(inputs: _ConstructionInput, *, midpoint: bool) -> _Construction:
    """Build the Shannon code or, if `midpoint` is true, the Shannon-Fano-Elias code."""
    source, radix = inputs.source, inputs.radix
    codewords = [""] * len(inputs.weights)
    doubled_cumulative = {}  # twice the cumulative weight, so that a midpoint is an integer
    cumulative_weight = 0
    for index in range(len(codewords)) if midpoint else inputs.sort_by_probability():
        weight = inputs.weights[index]
        length = ceil_log_ratio(source.total, weight, radix) + midpoint
        doubled_cumulative[index] = 2 * cumulative_weight + weight * midpoint
        value = doubled_cumulative[index] * radix**length // (2 * source.total)
        codewords[index] = format_bits(value, length, radix)
        cumulative_weight += weight

    def make_steps() -> Iterator[Block]:
        yield (
            "Keep the symbols in their order. F is the sum of the earlier probabilities and half "
            f"of a symbol's own. Its length is log{radix}(1/p) rounded up, plus 1."
            if midpoint
            else "Take the symbols likeliest first. F is the sum of the earlier probabilities. "
            f"A symbol's length is log{radix}(1/p) rounded up."
        ) + f" Its word is F, written in base {radix} to that many places."
        rows = [
            [
                Symbol(inputs.symbols[index]),
                source.format_weight(inputs.weights[index]),
                source.format_weight(Fraction(doubled, 2)),
                len(codewords[index]),
                Codeword(codewords[index]),
            ]
            for index, doubled in doubled_cumulative.items()
        ]
        yield Table(["symbol", "p", "F", "length", "word"], rows)

    return _Construction(codewords, make_steps)


def _build_fano(inputs: _ConstructionInput) -> _Construction:
    if inputs.radix != 2:
        raise MDLCodeError("Fano's method splits in two, so it builds only binary codes.")
    order = inputs.sort_by_probability()
    sums = [0, *accumulate(inputs.weights[index] for index in order)]
    codewords = [""] * len(order)
    splits = []
    pending = [(0, len(order), "")]
    while pending:
        low, high, prefix = pending.pop()
        if high - low == 1:
            codewords[order[low]] = prefix
            continue
        endpoint_sum = sums[low] + sums[high]
        split = bisect_left(sums, (endpoint_sum + 1) // 2, low + 1, high - 1)
        if split > low + 1 and endpoint_sum - 2 * sums[split - 1] <= abs(
            2 * sums[split] - endpoint_sum
        ):
            split -= 1
        splits.append((prefix, low, split, high))
        pending += [(split, high, prefix + "1"), (low, split, prefix + "0")]

    def make_steps() -> Iterator[Block]:
        yield (
            "List the symbols likeliest first, and cut the list where its two parts are nearest "
            "in probability; of two such cuts, take the earlier. Then cut each part in turn."
        )
        rows = [
            [
                Codeword(prefix),
                inputs.format_group(order[low:split]),
                inputs.format_group(order[split:high]),
            ]
            for prefix, low, split, high in splits
        ]
        yield Table(["prefix", "gets 0", "gets 1"], rows)

    return _Construction(codewords, make_steps)


def _build_huffman(inputs: _ConstructionInput) -> _Construction:
    merges = compute_huffman_merges(
        inputs.weights, inputs.radix, groups_first=not inputs.least_variance
    )
    n_symbols = len(inputs.weights)
    codewords = [""] * (n_symbols + len(merges))
    for number in reversed(range(len(merges))):
        for digit, node in zip(DIGITS, reversed(merges[number]), strict=False):
            codewords[node] = codewords[n_symbols + number] + digit
    return _Construction(codewords[:n_symbols], partial(_make_merge_steps, inputs, merges))


def _make_merge_steps(inputs: _ConstructionInput, merges: list[list[int]]) -> Iterator[Block]:
    if not merges:
        yield "Only one symbol can occur, so there is nothing to merge and its word is empty."
        return
    ties = (
        "symbols before groups, which gives the least variance"
        if inputs.least_variance
        else "groups before symbols"
    )
    yield (
        f"Merge the {inputs.radix} least likely entries until one is left. Of equal entries take "
        f"{ties}; later symbols before earlier ones; and older groups before newer ones."
    )
    if len(merges[0]) < inputs.radix:
        yield f"The first merge takes only {len(merges[0])}, so that every later one is full."
    members = {index: [index] for index in range(len(inputs.weights))}
    with_queue = len(members) <= _MAX_DISPLAYED_QUEUE_LENGTH
    rows = []
    for number, nodes in enumerate(merges):
        parts = [members.pop(node) for node in reversed(nodes)]
        joined = members[len(inputs.weights) + number] = [index for part in parts for index in part]
        row = [number + 1, *map(inputs.format_group, parts), *[""] * (inputs.radix - len(parts))]
        row.append(inputs.source.format_weight(sum(inputs.weights[index] for index in joined)))
        if with_queue:
            remaining = (sum(inputs.weights[index] for index in part) for part in members.values())
            row.append(", ".join(map(inputs.source.format_weight, sorted(remaining, reverse=True))))
        rows.append(row)
    branches = [f"branch {digit}" for digit in DIGITS[: inputs.radix]]
    yield Table(["merge", *branches, "sum", *["entries left"] * with_queue], rows)


def _build_canonical(inputs: _ConstructionInput) -> _Construction:
    merges = compute_huffman_merges(
        inputs.weights, inputs.radix, groups_first=not inputs.least_variance
    )
    lengths = compute_leaf_depths(merges, len(inputs.weights))
    return _build_from_lengths(
        inputs.symbols, lengths, inputs.radix, partial(_make_merge_steps, inputs, merges)
    )


def _build_length_limited(inputs: _ConstructionInput) -> _Construction:
    unlimited = compute_leaf_depths(
        compute_huffman_merges(inputs.weights, inputs.radix), len(inputs.weights)
    )
    limit = min(inputs.max_length, max(unlimited))  # a looser limit changes nothing
    lengths, levels = run_package_merge(inputs.weights, limit, inputs.radix)

    def make_steps() -> Iterator[Block]:
        yield (
            f"Package-merge. List the probabilities at depth {limit}, least first. Pack them "
            f"{inputs.radix} at a time, and merge the packages, shown in brackets, into the list "
            "one depth up. Take the least items at depth 1, and below that the contents of each "
            "package taken. A symbol's length is the number of depths at which it is taken."
        )
        rows = []
        for depth, level in reversed(list(enumerate(levels, 1))):
            formatted_items = [
                f"[{inputs.source.format_weight(weight)}]"
                if is_package
                else inputs.source.format_weight(weight)
                for weight, is_package in level.items
            ]
            rows.append(
                [
                    depth,
                    " ".join(formatted_items[: level.n_taken]),
                    " ".join(formatted_items[level.n_taken :]),
                ]
            )
        yield Table(["depth", "taken", "not taken"], rows)

    return _build_from_lengths(inputs.symbols, lengths, inputs.radix, make_steps)


def _build_fixed_length(inputs: _ConstructionInput) -> _Construction:
    length = ceil_log_ratio(len(inputs.symbols), 1, inputs.radix)
    return _build_from_lengths(inputs.symbols, [length] * len(inputs.symbols), inputs.radix)


METHODS: dict[str, Callable[[_ConstructionInput], _Construction]] = {
    "huffman": _build_huffman,
    "canonical": _build_canonical,
    "length-limited": _build_length_limited,
    "fano": _build_fano,
    "shannon": partial(_build_cumulative, midpoint=False),
    "shannon-fano-elias": partial(_build_cumulative, midpoint=True),
    "fixed-length": _build_fixed_length,
}
