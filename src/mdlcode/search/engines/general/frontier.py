"""The Pareto frontier of length and loss. It is independent of the penalty, so solves share it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mdlcode.search.engines.general.productions import Derivation
from mdlcode.utils.arrays import Float64Array

_N_LIMITS = 128  # lengths per call; longer programs reuse the last limit, which prunes less
_RELATIVE_TOLERANCE = 1e-13  # of the maximum total loss


class FrontierEntry(NamedTuple):
    loss: float
    derivation: Derivation


class Frontier:
    """``entries[bits]`` has a lower loss than every shorter entry."""

    def __init__(self, min_bit_penalty: float, max_total_loss: float) -> None:
        self.entries: dict[int, FrontierEntry] = {}
        self._min_bit_penalty = min_bit_penalty
        self._tolerance = _RELATIVE_TOLERANCE * max_total_loss
        self._cached_limits: dict[int, Float64Array] = {}

    def add_program(self, loss: float, bits: int, get_derivation: Callable[[], Derivation]) -> None:
        """Add a program unless an entry dominates it, and remove the entries that it dominates."""
        entries = self.entries.items()
        if all(length > bits or loss < entry.loss - self._tolerance for length, entry in entries):
            self.entries = {
                length: entry for length, entry in entries if length < bits or entry.loss < loss
            }
            self.entries[bits] = FrontierEntry(max(loss, 0), get_derivation())
            self._cached_limits = {}

    def get_loss_limits(self, bits: int) -> Float64Array:
        """Return the loss below which a program of `bits`, `bits` + 1, ... can be optimal.

        It must improve on each shorter entry by `min_bit_penalty` per additional bit.
        """
        if bits not in self._cached_limits:
            extra_bits = bits + np.arange(_N_LIMITS) - np.array(list(self.entries))[:, None]
            losses = np.array([entry.loss for entry in self.entries.values()])[:, None]
            limits = np.where(extra_bits >= 0, losses - self._min_bit_penalty * extra_bits, np.inf)
            self._cached_limits = {bits: limits.min(axis=0) - self._tolerance}
        return self._cached_limits[bits]

    def find_best_length(self, bit_penalty: float) -> int:
        """Return the key of the entry with the minimum penalised loss."""
        entries = self.entries
        return min(entries, key=lambda bits: (entries[bits].loss + bit_penalty * bits, bits))
