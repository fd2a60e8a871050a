"""Checks of the prefix property, completeness and unique decodability, with witnesses.

A dangling suffix is the part of one parse that extends beyond another. The Sardinas-Patterson
algorithm (1953) lists them in rounds; a shortest path over them gives a shortest ambiguous string.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from heapq import heapify, heappop, heappush
from typing import Any, NamedTuple

from mdlcode.coding.workbench.codebook import Codebook, CodeLike, as_codebook
from mdlcode.coding.workbench.notation import format_codeword, format_number
from mdlcode.coding.workbench.report import Block, Facts, Report, Reportable, Table
from mdlcode.errors import MDLCodeError

MAX_CHECKED_DIGITS = 20_000
_MAX_LISTED_CODEWORDS = 24

Parses = tuple[list[str], list[str]]


@dataclass(frozen=True, repr=False)
class Verdict(Reportable):
    """The result of `check`. `parses` holds two parses of `ambiguous_string`."""

    code: Codebook[Any]
    kraft_sum: Fraction
    prefix_free: bool
    prefix_pair: tuple[str, str] | None
    complete: bool
    free_words: list[str]
    uniquely_decodable: bool
    suffix_sets: list[list[str]]
    ambiguous_string: str | None
    parses: Parses | None

    def to_dict(self) -> dict[str, Any]:
        """Return the findings, ready for JSON. The Kraft sum becomes text."""
        code_fields = {"words": list(self.code.words.values()), "radix": self.code.radix}
        findings = {name: value for name, value in vars(self).items() if name != "code"}
        return code_fields | findings | {"kraft_sum": str(self.kraft_sum)}

    def report(self) -> Report:
        """Return each property with its witness."""
        facts = {
            "Alphabet": ", ".join(self.code.alphabet),
            "Kraft sum": self.kraft_sum,
            "Prefix-free": f"no: {describe_pair(self.prefix_pair)}" if self.prefix_pair else "yes",
            "Complete": self._describe_completeness(),
            "Uniquely decodable": self._describe_decodability(),
        }
        blocks: list[Block] = [Facts(facts)]
        if self.suffix_sets:
            rows = [
                [f"S{number}", _format_codewords(suffixes)]
                for number, suffixes in enumerate(self.suffix_sets, 1)
            ]
            blocks.append(Table(["set", "dangling suffixes"], rows))
        return Report(blocks)

    @property
    def steps(self) -> Report:
        """The terms of the Kraft sum, and the derivation of each dangling suffix."""
        radix = self.code.radix
        terms = " + ".join(f"1/{radix**length}" for length in self.code.lengths.values())
        blocks: list[Block] = [f"The Kraft sum is {terms} = {format_number(self.kraft_sum)}."]
        if "" in self.code.words.values():
            return Report([*blocks, "The empty word can be put anywhere in a message, unseen."])
        if not self.suffix_sets:
            return Report([*blocks, "No word begins another, so there are no dangling suffixes."])
        index = _CodewordIndex(self.code)
        rows = [
            _make_derivation_row(1, codeword, second)
            for codeword, second in index.find_prefix_pairs()
        ]
        for number, suffixes in enumerate(self.suffix_sets[:-1], 2):
            rows += [
                _make_derivation_row(number, s, codeword)
                for s in suffixes
                for codeword in index.find_matches(s)
            ]
        blocks += [
            "S1 holds what is left when one word begins another. Each later set holds what is left "
            "when a word begins a member of the set before, or such a member begins a word.",
            Table(["set", "string", "begins", "leaving"], rows),
            self._describe_conclusion(),
        ]
        return Report(blocks)

    def _describe_completeness(self) -> str:
        if self.complete:
            return "yes"
        if self.free_words:
            return f"no: there is room for {_format_codewords(self.free_words)}"
        if self.kraft_sum == 1:
            return "no: the Kraft sum is 1, but the code is not uniquely decodable"
        return f"no: the Kraft sum is {'above' if self.kraft_sum > 1 else 'below'} 1"

    def _describe_decodability(self) -> str:
        if self.parses is None:
            return "yes, like every prefix code" if self.prefix_free else "yes: no set holds a word"
        if not self.ambiguous_string:
            return "no: ε could be one empty word or any number of them"
        if self.parses[0] == self.parses[1]:
            return f"no: {self.ambiguous_string} is the word of two symbols"
        first, second = ("·".join(parse) for parse in self.parses)
        return f"no: {self.ambiguous_string} is both {first} and {second}"

    def _describe_conclusion(self) -> str:
        last, name = self.suffix_sets[-1], f"S{len(self.suffix_sets)}"
        if self.uniquely_decodable:
            end = "holds nothing new" if last else "is empty"
            return f"{name} {end} and no set holds a word, so the code is uniquely decodable."
        codeword = next(
            suffix for suffix in last if not suffix or suffix in self.code.words.values()
        )
        description = f"the word {codeword}" if codeword else "ε, because a word is repeated"
        return f"{name} holds {description}, so the code is not uniquely decodable."


def check(words: CodeLike, radix: int | None = None) -> Verdict:
    """Analyse the codewords `words`, which may include duplicates and the empty codeword.

    A code is complete if it is prefix-free or uniquely decodable, and its Kraft sum is 1. The
    `free_words` of a prefix code are the shortest codewords whose addition makes it complete.

    >>> verdict = check(["0", "01", "10"])
    >>> verdict.uniquely_decodable, verdict.ambiguous_string
    (False, '010')
    >>> check("0 110").free_words
    ['10', '111']
    """
    code = as_codebook(words, radix)
    prefix_free = code.prefix_pair is None
    if not prefix_free and sum(code.lengths.values()) > MAX_CHECKED_DIGITS:
        raise MDLCodeError(
            f"The code is not prefix-free ({describe_pair(code.prefix_pair or ('', ''))}), and "
            f"the test for unique decoding takes at most {MAX_CHECKED_DIGITS:,} digits in all."
        )
    index = _CodewordIndex(code)
    parses = ([""], ["", ""]) if "" in index.counts else _find_shortest_ambiguity(index)
    return Verdict(
        code=code,
        kraft_sum=code.kraft_sum,
        prefix_free=prefix_free,
        prefix_pair=code.prefix_pair,
        complete=(prefix_free or parses is None) and code.kraft_sum == 1,
        free_words=_find_free_codewords(code) if prefix_free else [],
        uniquely_decodable=parses is None,
        suffix_sets=_compute_suffix_sets(index),
        ambiguous_string=None if parses is None else "".join(parses[0]),
        parses=parses,
    )


def describe_pair(pair: tuple[str, str]) -> str:
    """Describe how `pair` violates the prefix property."""
    codeword, second = map(format_codeword, pair)
    return (
        f"{codeword} is repeated" if codeword == second else f"{codeword} is a prefix of {second}"
    )


class _SearchState(NamedTuple):
    """Two partial parses. `ahead` covers `length` digits, which is `suffix` more than `behind`."""

    length: int
    suffix: str
    behind: tuple[str, ...]
    ahead: tuple[str, ...]


class _CodewordIndex:
    """An index of the codewords that are prefixes or extensions of a string."""

    def __init__(self, code: Codebook[Any]) -> None:
        self.counts = Counter(code.words.values())
        self._sorted = sorted(self.counts)
        self._lengths = sorted(set(code.lengths.values()))

    def find_prefix_pairs(self) -> Iterator[tuple[str, str]]:
        for codeword, count in self.counts.items():
            if count > 1:
                yield codeword, codeword
            yield from ((codeword, longer) for longer in self._find_extensions(codeword))

    def find_matches(self, suffix: str) -> Iterator[str]:
        for length in self._lengths[: bisect_right(self._lengths, len(suffix))]:
            if suffix[:length] in self.counts:
                yield suffix[:length]
        yield from self._find_extensions(suffix)

    def _find_extensions(self, prefix: str) -> Iterator[str]:
        index = bisect_right(self._sorted, prefix)
        while index < len(self._sorted) and self._sorted[index].startswith(prefix):
            yield self._sorted[index]
            index += 1


def _get_dangling_suffix(first: str, second: str) -> str:
    return first[len(second) :] or second[len(first) :]


def _compute_suffix_sets(index: _CodewordIndex) -> list[list[str]]:
    """Return the dangling suffix sets, until one contains a codeword or adds no new suffix."""
    current = {_get_dangling_suffix(*pair) for pair in index.find_prefix_pairs()}
    if not current:
        return []
    sets = []
    seen: set[str] = set()
    while True:
        sets.append(sorted(current, key=_get_shortlex_key))
        if current <= seen or "" in current or not current.isdisjoint(index.counts):
            return sets
        seen |= current
        current = {
            _get_dangling_suffix(suffix, codeword)
            for suffix in current
            for codeword in index.find_matches(suffix)
        }


def _find_shortest_ambiguity(index: _CodewordIndex) -> Parses | None:
    """Run Dijkstra's search over dangling suffixes, by the length of the parse that is ahead."""
    queue = [
        _SearchState(len(longer), _get_dangling_suffix(codeword, longer), (codeword,), (longer,))
        for codeword, longer in index.find_prefix_pairs()
    ]
    heapify(queue)
    visited = set()
    while queue:
        length, suffix, behind, ahead = heappop(queue)
        if not suffix:
            return list(min(behind, ahead)), list(max(behind, ahead))
        if suffix in visited:
            continue
        visited.add(suffix)
        for codeword in index.find_matches(suffix):
            if (rest := _get_dangling_suffix(suffix, codeword)) in visited:
                continue
            if len(codeword) <= len(suffix):
                heappush(queue, _SearchState(length, rest, (*behind, codeword), ahead))
            else:
                heappush(queue, _SearchState(length + len(rest), rest, ahead, (*behind, codeword)))
    return None


def _find_free_codewords(code: Codebook[Any]) -> list[str]:
    words = set(code.words.values())
    internal_nodes = {codeword[:length] for codeword in words for length in range(len(codeword))}
    branches = {node + digit for node in internal_nodes for digit in code.alphabet}
    return sorted(branches - internal_nodes - words, key=_get_shortlex_key)


def _get_shortlex_key(codeword: str) -> tuple[int, str]:
    return len(codeword), codeword


def _make_derivation_row(number: int, first: str, second: str) -> list[str]:
    shorter, longer = sorted((first, second), key=len)
    return [
        f"S{number}",
        *map(format_codeword, (shorter, longer, _get_dangling_suffix(first, second))),
    ]


def _format_codewords(words: list[str]) -> str:
    more = (
        f" and {len(words) - _MAX_LISTED_CODEWORDS:,} more"
        if len(words) > _MAX_LISTED_CODEWORDS
        else ""
    )
    return ", ".join(map(format_codeword, words[:_MAX_LISTED_CODEWORDS])) + more or "(empty)"
