"""The candidate literals of a regression problem, as binned features and as bitsets."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mdlcode.grammar.tokens import Tokens
from mdlcode.kernels.simd import LANES
from mdlcode.losses.row_loss import ResidualRowLoss
from mdlcode.search.conditions.bins import bin_candidates
from mdlcode.search.conditions.candidates import NO_CONDITION, ConditionUse
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.regression_rules.records import RegressionData
from mdlcode.search.engines.rules.monotonicity import find_directions, pair_complements
from mdlcode.search.patterns import ConditionForm
from mdlcode.search.problem import SearchProblem
from mdlcode.utils.arrays import Float64Array, Int64Array, UInt32Array, UInt64Array, pack_bits

_MAX_TARGET = 1e140  # sums of squares stay finite


class RegressionLiterals(NamedTuple):
    data: RegressionData
    candidate_indices: Int64Array  # by literal, into `tokens`; NO_CONDITION if not in the grammar
    tokens: list[Tokens]
    lengths: Float64Array  # by literal; infinite if it is not in the grammar


def build_literals(
    problem: SearchProblem, forms: tuple[ConditionForm, ...], config: EngineConfig
) -> RegressionLiterals:
    row_loss, n_rows = problem.loss_matrix.row_loss, problem.n_rows
    assert isinstance(row_loss, ResidualRowLoss)
    candidates = problem.conditions.build_candidates(forms, ConditionUse.CLAUSE, config)
    directions = find_directions(candidates.tokens, problem.constraints)
    pairs = pair_complements(candidates, directions, n_rows)
    pairs = pairs[np.argsort(pairs[:, 0])]
    indices = pairs[:, 0]
    binned = replace(
        candidates,
        tokens=[candidates.tokens[index] for index in indices],
        lengths=candidates.lengths[indices],
        bitsets=candidates.bitsets[indices],
        threshold_group_ids=candidates.threshold_group_ids[indices],
    )
    features = bin_candidates(binned, n_rows)
    pair_by_tokens = dict(zip(binned.tokens, pairs.tolist(), strict=True))
    pairs_by_bin = np.array([pair_by_tokens[tokens] for tokens in features.tokens], np.int64)
    pairs_by_bin = pairs_by_bin.reshape(-1, 2)
    pairs_by_bin[features.offsets[1:] - 1] = NO_CONDITION  # a feature's last bin has no condition
    candidate_indices = pairs_by_bin.ravel()
    order = np.argsort(row_loss.targets, kind="stable")
    weights = np.ones(n_rows) if row_loss.weights is None else row_loss.weights
    data = RegressionData(
        features.bins[order],
        features.offsets,
        bitsets=_reorder_rows(candidates.bitsets[pairs_by_bin[:, 0]], order),
        all_rows=_reorder_rows(pack_bits(np.ones((1, n_rows), np.bool_)), order)[0],
        literal_directions=np.append(directions, np.uint8(0))[candidate_indices],
        targets=np.clip(row_loss.targets[order], -_MAX_TARGET, _MAX_TARGET),
        weights=weights[order].astype(np.float64),
        power=row_loss.power,
        cap=float(row_loss.cap),
    )
    lengths = np.append(candidates.lengths, np.inf)[candidate_indices]
    return RegressionLiterals(data, candidate_indices, candidates.tokens, lengths)


def _reorder_rows(bitsets: UInt64Array, order: Int64Array) -> UInt32Array:
    """Return `bitsets` with their rows in `order`, padded to a multiple of LANES words."""
    reordered = np.zeros((len(bitsets), -(-len(order) // (32 * LANES)) * LANES), np.uint32)
    for source, target in zip(bitsets.view(np.uint8), reordered.view(np.uint8), strict=True):
        packed = np.packbits(np.unpackbits(source, bitorder="little")[order], bitorder="little")
        target[: len(packed)] = packed
    return reordered
