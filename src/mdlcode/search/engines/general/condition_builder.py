"""Beam search for a Boolean subexpression, given its effect on the loss of each row."""

from collections.abc import Hashable

import numpy as np

from mdlcode.search.engines.general.beam import BeamSearch
from mdlcode.search.engines.general.productions import Derivation, DerivationGetter
from mdlcode.search.engines.general.weighted_popcount import MaskSegment, WeightedPopcount
from mdlcode.search.engines.general.work import WorkAccount
from mdlcode.utils.arrays import Float64Array, Int64Array, UInt64Array, pack_bits

# The beam uses this fraction of the bit penalty, since an operand may only help in a later round.
BEAM_PENALTY_FRACTION = 0.3
_MAX_MEMO_BYTES = 2**26  # memory against repeated beam searches


class ConditionBuilder:
    def __init__(self, beam: BeamSearch, bit_penalty: float, account: WorkAccount) -> None:
        self._beam, self._bit_penalty, self._account = beam, bit_penalty, account
        self._memo: dict[Hashable, Derivation | None] = {}

    def find_condition(
        self, symbol: str, loss_changes: Float64Array, seed: Derivation | None = None
    ) -> Derivation | None:
        """Return a good value of `symbol`, if row i adds ``loss_changes[i]`` where it is true."""
        if loss_changes.min() >= 0:
            return None
        self._account.charge_work(50_000 + 15 * len(loss_changes))
        changes = np.unique(loss_changes[loss_changes != 0])
        masks = np.array([pack_bits(loss_changes == change) for change in changes])
        key = (symbol, seed, masks.tobytes(), changes.tobytes())
        if key not in self._memo:
            popcount = WeightedPopcount(
                list(map(_trim_mask, masks)), np.column_stack([changes, np.abs(changes)])
            )
            condition = self._run_beam_search(symbol, seed, loss_changes, popcount)
            if len(self._memo) * masks.nbytes > _MAX_MEMO_BYTES:
                self._memo.clear()
            self._memo[key] = condition
        return self._memo[key]

    def _run_beam_search(
        self,
        symbol: str,
        seed: Derivation | None,
        loss_changes: Float64Array,
        popcount: WeightedPopcount,
    ) -> Derivation | None:
        total_change, total_weight = loss_changes.sum(), np.abs(loss_changes).sum()
        best_cost, best_condition = np.inf, None

        def compute_costs(
            values: UInt64Array, lengths: Int64Array, get_derivation: DerivationGetter
        ) -> Float64Array:
            """Record the best value, and rank the beam by signed variance reduction."""
            nonlocal best_cost, best_condition
            self._account.charge_work(len(values) * (popcount.work_per_value + 15))
            changes, weights = popcount.compute_sums(values)
            costs = changes + self._bit_penalty * lengths
            if costs[index := int(costs.argmin())] < best_cost:
                best_cost, best_condition = costs[index], get_derivation(index)
            deviations = changes - total_change / total_weight * weights
            variances = np.maximum(weights * (1 - weights / total_weight), 1e-9 * total_weight)
            scores: Float64Array = deviations * np.abs(deviations) / (2 * variances)
            return scores + BEAM_PENALTY_FRACTION * self._bit_penalty * lengths

        self._beam.explore_symbol(symbol, compute_costs, seed)
        return best_condition


def _trim_mask(mask: UInt64Array) -> MaskSegment:
    first, last = np.flatnonzero(mask)[[0, -1]].tolist()
    return MaskSegment(first, mask[first : last + 1])
