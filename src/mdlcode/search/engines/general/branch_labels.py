"""Choosing the two labels of ``if(condition, LABEL, LABEL)`` without enumerating them."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from math import inf

import numpy as np

from mdlcode.search.engines.general.filters import NOT_DERIVABLE
from mdlcode.search.engines.general.frontier import Frontier
from mdlcode.search.engines.general.productions import (
    Derivation,
    DerivationGetter,
    Expansion,
    NormalisedGrammar,
    derive_expansion,
    derive_terminal,
)
from mdlcode.search.engines.general.rows import RowLayout
from mdlcode.tables import format_scalar
from mdlcode.utils.arrays import Float64Array, Int64Array
from mdlcode.vocabulary import Label


class Branch:
    """The labels that a symbol derives. Label j has ``min_bits + extra_bits[j]`` bits."""

    def __init__(self, symbol: str, grammar: NormalisedGrammar, rows: RowLayout) -> None:
        self.derivations: dict[int, Derivation] = {}
        lengths, problem = np.full(len(rows.index_by_label), inf), rows.problem
        for (_, (terminal,)), expansion_bits in grammar.expansions[symbol].items():
            options = [(grammar.fixed_tokens.get(terminal), 0)]
            if terminal == "LABEL":
                options = [*zip(problem.output_tokens, problem.output_bits.tolist(), strict=True)]
            for token, bits in options:
                assert isinstance(token, Label)
                index = rows.index_by_label[format_scalar(token.value)]
                if expansion_bits + bits < lengths[index]:
                    lengths[index] = expansion_bits + bits
                    self.derivations[index] = derive_terminal(terminal, token, bits)
        self.min_bits = int(lengths.min())
        extra_bits = np.where(lengths < inf, lengths - self.min_bits, NOT_DERIVABLE)
        self.extra_bits = extra_bits.astype(np.int64)

    def find_best_labels(self, losses: Float64Array) -> Iterator[tuple[int, Int64Array]]:
        """For each value of `extra_bits`, yield it and the best label for each row of `losses`."""
        for bits in set(self.extra_bits.tolist()) - {NOT_DERIVABLE}:
            labels = np.flatnonzero(self.extra_bits == bits)
            yield bits, labels[losses[:, labels].argmin(axis=1)]


class BranchLabels:
    """The two branches of an `if` expansion whose branch symbols derive only labels."""

    def __init__(self, expansion: Expansion, grammar: NormalisedGrammar, rows: RowLayout) -> None:
        self._expansion, self._total_losses = expansion, rows.total_losses
        self.if_true, self.if_false = (
            Branch(name, grammar, rows) for name in expansion.symbols[1:]
        )
        self.min_bits = self.if_true.min_bits + self.if_false.min_bits

    def add_programs(
        self,
        true_losses: Float64Array,
        bits: Int64Array,
        get_condition: DerivationGetter,
        frontier: Frontier,
    ) -> None:
        """Complete each condition with its best labels, and add the programs to `frontier`.

        ``true_losses[i, j]`` is the loss of label j where condition i is true. ``bits[i]`` is the
        program's length with the shortest labels.
        """
        false_losses = self._total_losses - true_losses
        conditions, min_bits = np.arange(len(bits)), int(bits.min())
        for (true_bits, true_labels), (false_bits, false_labels) in product(
            self.if_true.find_best_labels(true_losses), self.if_false.find_best_labels(false_losses)
        ):
            losses = true_losses[conditions, true_labels] + false_losses[conditions, false_labels]
            lengths = bits + true_bits + false_bits
            limits = frontier.get_loss_limits(min_bits).take(lengths - min_bits, mode="clip")
            promising = np.flatnonzero(losses < limits)
            promising = promising[np.argsort(losses[promising], kind="stable")]
            for index in promising[np.unique(lengths[promising], return_index=True)[1]].tolist():
                arguments = [
                    get_condition(index),
                    self.if_true.derivations[true_labels[index]],
                    self.if_false.derivations[false_labels[index]],
                ]
                get_derivation = partial(derive_expansion, self._expansion, arguments)
                frontier.add_program(losses.item(index), lengths.item(index), get_derivation)
