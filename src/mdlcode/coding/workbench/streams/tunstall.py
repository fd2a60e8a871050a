"""Tunstall's variable-to-fixed-length code (1967)."""

from collections.abc import Iterator
from fractions import Fraction
from heapq import heappop, heappush
from math import fsum, prod
from typing import Any

import numpy as np

from mdlcode.coding.kraft import ceil_log_ratio, format_bits
from mdlcode.coding.workbench.distribution import Distribution, DistributionLike
from mdlcode.coding.workbench.report import Block, Codeword, Facts, Report, Table
from mdlcode.coding.workbench.streams import dictionary_loops
from mdlcode.coding.workbench.streams.alphabet import Alphabet, Message
from mdlcode.coding.workbench.streams.base import DEFAULT_MAX_SYMBOLS, Frame
from mdlcode.coding.workbench.streams.dispatch import select_loop
from mdlcode.coding.workbench.streams.header import Header
from mdlcode.coding.workbench.streams.token_code import TokenCode, TokenLayout
from mdlcode.errors import MDLCodeError
from mdlcode.utils.arrays import Int32Array
from mdlcode.utils.validation import check_count

MAX_CODEWORD_BITS = 20
MAX_LISTED_PHRASES = 1024
_MAX_EXACT_DENOMINATOR = 10**9  # a larger one is displayed as a decimal


class _ParseTree:
    """The tree whose leaves are the phrases. Node 0 is the root, and siblings are consecutive."""

    def __init__(self, source: Distribution[Any], length: int) -> None:
        self.source = source
        self._weights = list(source.positive_weights.values())
        alphabet_size = len(self._weights)
        if alphabet_size > 1 << length:
            raise MDLCodeError(
                f"A Tunstall code for {alphabet_size} symbols needs a codeword length of at least "
                f"{ceil_log_ratio(alphabet_size, 1)} bits, not {length}."
            )
        n_expansions = ((1 << length) - 1) // (alphabet_size - 1) if alphabet_size > 1 else 1
        self.expanded_nodes: list[int] = []
        self.mean_phrase_length = fsum(self._expand_nodes(n_expansions))
        self.parents = np.append(0, np.repeat(self.expanded_nodes, alphabet_size)).astype(np.int32)
        self.first_children = np.zeros_like(self.parents)
        self.first_children[self.expanded_nodes] = 1 + alphabet_size * np.arange(n_expansions)
        self.depths = np.zeros_like(self.parents)
        self.leaves = np.fromiter(self._visit_leaves(), np.int32)
        self.leaf_ranks = np.zeros_like(self.parents)
        self.leaf_ranks[self.leaves] = np.arange(len(self.leaves))

    def get_phrase(self, node: int) -> list[int]:
        """Return the symbol indices on the path to `node`."""
        indices = []
        while node:
            parent = int(self.parents[node])
            indices.append(node - int(self.first_children[parent]))
            node = parent
        return indices[::-1]

    def format_probability(self, phrase: list[int]) -> str:
        denominator = self.source.total ** len(phrase)
        if denominator > _MAX_EXACT_DENOMINATOR:
            return f"{prod(self._weights[index] / self.source.total for index in phrase):.6g}"
        probability = Fraction(prod(self._weights[index] for index in phrase), denominator)
        return self.source.format_weight(probability * self.source.total)

    def _expand_nodes(self, n_expansions: int) -> Iterator[float]:
        """Expand the most probable leaf repeatedly, and yield its probability.

        Stored streams depend on the order, so it uses only IEEE multiplication and node numbers.
        """
        probabilities = [weight / self.source.total for weight in self._weights]
        heap = [(-1.0, 0)]
        for expansion in range(n_expansions):
            negated_probability, node = heappop(heap)
            self.expanded_nodes.append(node)
            for child, probability in enumerate(probabilities, 1 + expansion * len(probabilities)):
                heappush(heap, (negated_probability * probability, child))
            yield -negated_probability

    def _visit_leaves(self) -> Iterator[int]:
        """Yield the leaves in lexicographic order, and record the depth of every node."""
        first_children, depths = self.first_children.tolist(), [0] * len(self.parents)
        stack = [0]
        while stack:
            node = stack.pop()
            if not (first := first_children[node]):
                yield node
                continue
            for child in reversed(range(first, first + len(self._weights))):
                depths[child] = depths[node] + 1
                stack.append(child)
        self.depths[:] = depths


class TunstallCode(TokenCode):
    """Parses a message into phrases of similar probability, with codewords of `length` bits.

    If `probabilities` is None, each stream stores and uses the symbol counts of its message.

    >>> TunstallCode({"a": 0.7, "b": 0.3}, 2).dictionary
    {'00': 'aaa', '01': 'aab', '10': 'ab', '11': 'b'}
    """

    _uses_probabilities = True

    def __init__(self, probabilities: DistributionLike | None, length: int) -> None:
        super().__init__(probabilities=probabilities)
        self.length = check_count("length", length, 1, MAX_CODEWORD_BITS)
        self._last_tree = None if self.source is None else _ParseTree(self.source, self.length)

    @property
    def dictionary(self) -> dict[str, Message]:
        """The phrase of each codeword."""
        alphabet, tree = self._get_fixed_model()
        n_symbols = int(tree.depths[tree.leaves].sum(dtype=np.int64))
        check_count("The total length of the phrases", n_symbols, 0, DEFAULT_MAX_SYMBOLS)
        return {
            format_bits(rank, self.length): alphabet.to_message(np.array(tree.get_phrase(leaf)))
            for rank, leaf in enumerate(tree.leaves.tolist())
        }

    @property
    def rate(self) -> float:
        """The codeword length divided by the expected phrase length, in bits per symbol."""
        return self.length / self._get_fixed_model()[1].mean_phrase_length

    @property
    def steps(self) -> Report:
        """The expansions that built the dictionary."""
        return Report(self._describe_expansions(*self._get_fixed_model()))

    def report(self) -> Report:
        """Return the dictionary, with the rate and the entropy."""
        return Report(self._describe_dictionary(*self._get_fixed_model()))

    def _get_fixed_model(self) -> tuple[Alphabet, _ParseTree]:
        if self.alphabet is None:
            raise MDLCodeError("Without `probabilities`, the dictionary depends on the message.")
        return self.alphabet, self._get_tree(Header(0, self.alphabet, self.source))

    def _get_tree(self, header: Header) -> _ParseTree:
        assert header.source is not None
        tree = self._last_tree
        if tree is None or tree.source is not header.source:
            tree = self._last_tree = _ParseTree(header.source, self.length)
        return tree

    def _get_layout(self, header: Header) -> TokenLayout:
        return TokenLayout((len(self._get_tree(header).leaves),), min_width=self.length)

    def _parse_indices(self, header: Header, indices: Int32Array, tokens: Int32Array) -> int:
        tree = self._get_tree(header)
        parse = select_loop(dictionary_loops.parse_tunstall, header.length)
        return parse(indices, tree.first_children, tree.leaf_ranks, tokens)

    def _expand_tokens(
        self, header: Header, tokens: Int32Array, indices: Int32Array, starts: Int32Array
    ) -> int:
        tree = self._get_tree(header)
        last_stops = np.zeros_like(tree.parents)
        expand = select_loop(dictionary_loops.expand_tunstall, header.length)
        return expand(
            tokens,
            tree.leaves,
            tree.parents,
            tree.first_children,
            tree.depths,
            last_stops,
            indices,
            starts,
        )

    def _explain_payload(self, frame: Frame) -> Iterator[Block]:
        alphabet, tree = frame.header.alphabet, self._get_tree(frame.header)
        yield from self._describe_expansions(alphabet, tree)
        yield from self._describe_dictionary(alphabet, tree)
        yield (
            "Split the message into phrases of the dictionary. An incomplete last phrase is "
            f"padded with {alphabet.format_phrase([0])}, which the decoder removes."
        )
        rows = [
            [alphabet.format_phrase(phrase.indices), Codeword(phrase.bits)]
            for phrase in self._list_phrases(frame)
        ]
        yield Table(["phrase", "bits"], rows, "steps")

    def _describe_expansions(self, alphabet: Alphabet, tree: _ParseTree) -> Iterator[Block]:
        if len(tree.leaves) > MAX_LISTED_PHRASES:
            return
        yield (
            "Start with one phrase per symbol. Replace the most probable phrase by its extensions "
            f"with each symbol, as long as at most {1 << self.length} phrases result."
        )
        rows = []
        for step, node in enumerate(tree.expanded_nodes[1:], 1):
            phrase = tree.get_phrase(node)
            text, n_phrases = alphabet.format_phrase(phrase), 1 + (step + 1) * (len(alphabet) - 1)
            rows.append([step, text, tree.format_probability(phrase), n_phrases])
        yield Table(["step", "replaced", "probability", "phrases"], rows, "expansions")

    def _describe_dictionary(self, alphabet: Alphabet, tree: _ParseTree) -> Iterator[Block]:
        if len(tree.leaves) > MAX_LISTED_PHRASES:
            yield f"A dictionary of more than {MAX_LISTED_PHRASES:,} phrases is not listed."
        else:
            rows = []
            for rank, phrase in enumerate(map(tree.get_phrase, tree.leaves.tolist())):
                text, codeword = alphabet.format_phrase(phrase), format_bits(rank, self.length)
                rows.append([text, tree.format_probability(phrase), codeword])
            yield Table(["phrase", "probability", "codeword"], rows, "dictionary")
        yield Facts(
            {
                "Phrases": len(tree.leaves),
                "Expected phrase length": tree.mean_phrase_length,
                "Rate": self.length / tree.mean_phrase_length,
                "Entropy": tree.source.entropy(),
            }
        )
