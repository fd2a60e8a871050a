"""Enumeration and local search over the derivations of any numeric grammar."""

from collections.abc import Iterator
from itertools import combinations, count, islice, product
from math import inf
from random import Random

import numpy as np

from mdlcode.grammar.tokens import AnyToken, find_subtree_ends
from mdlcode.kernels.work_counter import WorkCounter
from mdlcode.search.conditions.candidates import ConditionUse
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.expression.archive import Archive, Draft
from mdlcode.search.engines.expression.least_squares import Role
from mdlcode.search.engines.expression.pool import Pool
from mdlcode.search.engines.expression.sample import MISSING_LOSS, Sample
from mdlcode.search.engines.expression.token_tape import TokenTape
from mdlcode.search.engines.general.productions import (
    ROOT,
    Derivation,
    Expansion,
    NormalisedGrammar,
    derive_expansion,
    derive_terminal,
    get_tokens,
)
from mdlcode.search.patterns import ConditionForm
from mdlcode.vocabulary import ColumnValue, Constant, Cut, Equals, Interval, Subset
from mdlcode.vocabulary.reals import list_real_roundings

CONSTANT_TERMINALS = ("REAL", "INT", "LABEL")

_CONSTANT_BITS = 2  # in the order of enumeration, where a fitted constant ranks with a column
_MAX_DERIVATIONS = 400  # per symbol and length: coverage against reaching greater lengths
_MAX_ENUMERATED_BITS = 48  # beyond the shortest program
_MAX_INTERVAL_ENDS = 16  # per column: precision against the number of intervals
_MAX_TOKENS, _BITS_PER_LEVEL = 80, 8
# The local search starts after this many derivations, and then gets most of the work.
_N_INITIAL_DERIVATIONS, _MUTATIONS_PER_ENUMERATED = 200, 5
_LEAF_PROBABILITY = 0.6  # of a shortest expansion in a random subtree: small against large changes
_FIT_STEPS = 15
_WORK_PER_TOKEN, _WORK_PER_DERIVATION = 10_000, 3_000


class DerivationSearch:
    """Constants are fitted by least squares, so derivations differ only in their other tokens."""

    def __init__(
        self, sample: Sample, grammar: NormalisedGrammar, archive: Archive, work: WorkCounter
    ) -> None:
        self._sample, self._grammar, self._archive, self._work = sample, grammar, archive, work
        self._rows = sample.create_fit_rows(missing_loss=MISSING_LOSS).take_prefix(
            sample.n_search_rows
        )
        self._rng = Random(0)
        self._pool: Pool[Derivation] = Pool()
        self._leaves = {name: self._list_leaves(name) for name in grammar.terminals}
        self._min_bits = grammar.compute_min_bits(
            lambda name: min((leaf[0].bits for leaf in self._leaves[name]), default=inf)
        )
        self._derivations: dict[tuple[str, int], list[Derivation]] = {}

    def generate_steps(self) -> Iterator[None]:
        """Search indefinitely, yielding wherever the search can be suspended."""
        if self._min_bits[ROOT] == inf:
            return
        lengths = islice(count(int(self._min_bits[ROOT])), _MAX_ENUMERATED_BITS)
        enumerated = (item for bits in lengths for item in self._list_derivations(ROOT, bits))
        for initial in islice(enumerated, _N_INITIAL_DERIVATIONS):
            self._add_derivation(initial)
            yield
        while (derivation := next(enumerated, None)) or self._pool:
            if derivation:
                self._add_derivation(derivation)
            yield
            if self._pool:
                parent = self._pool.visit_member().item
                for _ in range(_MUTATIONS_PER_ENUMERATED):
                    self._add_derivation(self._mutate_derivation(parent))
                    yield

    def _list_leaves(self, terminal: str) -> list[Derivation]:
        if terminal in self._grammar.fixed_tokens:
            return [derive_terminal(terminal, self._grammar.fixed_tokens[terminal], 0)]
        if terminal in CONSTANT_TERMINALS:
            return [derive_terminal(terminal, Constant(1), _CONSTANT_BITS)]
        code = self._sample.problem.code.vocabulary[terminal]
        tokens = self._list_tokens(terminal)
        return [derive_terminal(terminal, token, code.length_bits(token)) for token in tokens]

    def _list_tokens(self, terminal: str) -> list[AnyToken]:
        if terminal == "COLUMN":
            return list(map(ColumnValue, self._sample.columns))
        form = ConditionForm("LITERAL" if terminal == "LITERAL" else "CONDITION")
        candidates = self._sample.problem.conditions.build_candidates(
            [form], ConditionUse.ANY, EngineConfig(0)
        )
        conditions: list[AnyToken] = [tokens[0] for tokens in candidates.tokens]
        self._rng.shuffle(conditions)
        if terminal == "SUBSET":
            return [Subset(t.column, (t.text,)) for t in conditions if isinstance(t, Equals)]
        if terminal != "INTERVAL":
            return conditions
        thresholds: dict[str, set[float]] = {}
        for cut in conditions:
            if isinstance(cut, Cut) and isinstance(cut.threshold, int | float):
                thresholds.setdefault(cut.column, set())
                if len(thresholds[cut.column]) < _MAX_INTERVAL_ENDS:
                    thresholds[cut.column].add(cut.threshold)
        return [
            Interval(column, low, high)
            for column, ends in thresholds.items()
            for low, high in combinations(sorted(ends), 2)
        ]

    def _list_derivations(self, symbol: str, bits: int) -> list[Derivation]:
        if (symbol, bits) not in self._derivations:
            derivations = list(islice(self._generate_derivations(symbol, bits), _MAX_DERIVATIONS))
            self._derivations[symbol, bits] = derivations
            self._work.used += _WORK_PER_DERIVATION * (len(derivations) + 1)
        return self._derivations[symbol, bits]

    def _generate_derivations(self, symbol: str, bits: int) -> Iterator[Derivation]:
        if symbol in self._leaves:
            yield from (leaf for leaf in self._leaves[symbol] if leaf[0].bits == bits)
            return
        for expansion, own_bits in self._grammar.expansions[symbol].items():
            for operands in self._generate_operands(expansion.symbols, bits - own_bits):
                if not self._is_redundant(symbol, expansion, operands):
                    yield derive_expansion(expansion, operands)

    def _is_redundant(
        self, symbol: str, expansion: Expansion, operands: tuple[Derivation, ...]
    ) -> bool:
        """Return whether a constant, or the swapped operands, give the same values."""
        has_real = Expansion(None, ("REAL",)) in self._grammar.expansions[symbol]
        if (
            expansion.call
            and has_real
            and all(isinstance(item[0].token, Constant) for item in operands)
        ):
            return True
        if not expansion.is_symmetric:
            return False
        first, second = ([str(step.token) for step in operand] for operand in operands)
        return first > second

    def _generate_operands(
        self, symbols: tuple[str, ...], bits: int
    ) -> Iterator[tuple[Derivation, ...]]:
        first, *others = symbols
        if (slack := bits - sum(self._min_bits[symbol] for symbol in symbols)) < 0:
            return
        if not others:
            yield from zip(self._list_derivations(first, bits))
            return
        for first_bits in islice(count(int(self._min_bits[first])), int(slack) + 1):
            if heads := self._list_derivations(first, first_bits):
                tails = self._generate_operands(tuple(others), bits - first_bits)
                for head, tail in product(heads, islice(tails, _MAX_DERIVATIONS)):
                    yield (head, *tail)

    def _mutate_derivation(self, derivation: Derivation) -> Derivation:
        """Replace a random subtree: by a new one, by one that contains it, or by a part of it."""
        rng, grammar = self._rng, self._grammar
        start, ends = rng.randrange(len(derivation)), find_subtree_ends(get_tokens(derivation))
        symbol, subtree = grammar.list_symbols(derivation)[start], derivation[start : ends[start]]
        inner = rng.randrange(start, ends[start])
        part, choice = derivation[inner : ends[inner]], rng.randrange(4)
        if choice == 0 and inner > start and grammar.can_derive(symbol, part):
            replacement = part
        else:
            replacement = self._draw_derivation(symbol, [subtree] if choice > 1 else [], True)
        return derivation[:start] + replacement + derivation[ends[start] :]

    def _draw_derivation(
        self, symbol: str, reused: list[Derivation], is_root: bool = False, depth: int = 0
    ) -> Derivation:
        """Draw a small subtree. The one in `reused`, if any, is consumed where it fits."""
        rng = self._rng
        if reused and not is_root and self._grammar.can_derive(symbol, reused[0]):
            return reused.pop()
        if symbol in self._leaves:
            leaf = rng.choice(self._leaves[symbol])
            if symbol in CONSTANT_TERMINALS:
                return (leaf[0]._replace(token=Constant(self._draw_constant(symbol))),)
            return leaf
        lengths = {
            expansion: length
            for expansion, bits in self._grammar.expansions[symbol].items()
            if (length := bits + sum(self._min_bits[name] for name in expansion.symbols)) < inf
        }
        expansion = rng.choice(list(lengths))
        if depth > 3:
            expansion = min(lengths, key=lengths.__getitem__)
        elif not (is_root and reused) and rng.random() < _LEAF_PROBABILITY:
            expansion = rng.choice([item for item in lengths if not item.call] or [expansion])
        operands: dict[int, Derivation] = {}
        for index in rng.sample(range(len(expansion.symbols)), len(expansion.symbols)):
            operands[index] = self._draw_derivation(
                expansion.symbols[index], reused, False, depth + 1
            )
        return derive_expansion(expansion, (operands[index] for index in sorted(operands)))

    def _draw_constant(self, terminal: str) -> float:
        """Draw a small number, or a column's value, which suits a threshold."""
        rng, columns = self._rng, list(self._sample.columns.values())
        value = rng.choice((1.0, 1.0, -1.0, 0.5, 2.0, 3.0, 0.1, -0.1, 5.0))
        if columns and rng.randrange(3) == 0:
            drawn = float(
                np.nan_to_num(rng.choice(columns)[rng.randrange(len(self._rows.targets))])
            )
            value = list_real_roundings(drawn, rng.randint(1, 3))[-1].value
        return round(value) if terminal == "INT" else value

    def _add_derivation(self, derivation: Derivation) -> None:
        self._work.used += _WORK_PER_TOKEN * (len(derivation) + 5)
        if len(derivation) > _MAX_TOKENS:
            return
        constants = {
            index: step.expansion.symbols[0]
            for index, step in enumerate(derivation)
            if not step.expansion.call and step.expansion.symbols[0] in CONSTANT_TERMINALS
        }
        tape = TokenTape(get_tokens(derivation), constants, self._sample, len(self._rows.targets))
        rows = self._rows._replace(inputs=tape.inputs)
        loss = tape.fit_parameters(rows, _FIT_STEPS, self._work)
        if integers := [p for i, p in tape.parameter_by_index.items() if constants[i] == "INT"]:
            for parameter in integers:
                tape.parameters[parameter] = float(np.rint(tape.parameters[parameter]))
                tape.roles[parameter] = Role.FROZEN
            loss = tape.fit_parameters(rows, _FIT_STEPS, self._work)
        bits = self._grammar.count_bits(derivation)
        draft = Draft(tape.get_tokens(), constants, bits, max(loss, rows.min_loss))
        is_accepted = self._pool.accepts_loss(bits // _BITS_PER_LEVEL, draft.loss)
        if (is_accepted or loss <= rows.min_loss) and self._archive.is_feasible(draft):
            steps = zip(derivation, draft.tokens, strict=True)
            fitted = tuple(step._replace(token=token) for step, token in steps)
            self._pool.add_item(fitted, bits // _BITS_PER_LEVEL, draft.loss)
            self._archive.add_draft(draft._replace(bits=self._archive.estimate_bits(draft.tokens)))
