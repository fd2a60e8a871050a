"""Hash functions and probing for the engines' hash tables. Each table has its own eviction rule."""

import numpy as np

from mdlcode.kernels.jit import kernel
from mdlcode.utils.arrays import UInt32Array, UInt64Array

GOLDEN_RATIO_64 = np.uint64(0x9E3779B97F4A7C15)  # 2**64 / φ, an odd multiplier


@kernel
def mix_hash(key: np.uint64) -> np.uint64:
    """Apply the SplitMix64 finaliser: a bijection in which every bit affects every other."""
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@kernel
def mix_hash_fast(key: np.uint64) -> np.uint64:
    """Apply a bijection with one multiplication: faster than `mix_hash`, and less thorough."""
    key = (key ^ (key >> np.uint64(31))) * GOLDEN_RATIO_64
    return key ^ (key >> np.uint64(29))


@kernel
def hash_bitset(salts: UInt64Array, bitset: UInt32Array) -> tuple[np.uint64, np.uint64]:
    """Return two multilinear hashes, given random `salts` of shape (2, len(bitset)).

    Two different bitsets share both with probability below 2**-64.
    """
    low = high = np.uint64(0)
    for word in range(len(bitset)):
        low += salts[0, word] * np.uint64(bitset[word])
        high += salts[1, word] * np.uint64(bitset[word])
    return low, high


@kernel
def get_first_slot(hash_value: int, n_slots: int) -> int:
    """Return where linear probing starts. `n_slots` must be a power of two."""
    return hash_value & (n_slots - 1)


@kernel
def get_next_slot(slot: int, n_slots: int) -> int:
    return (slot + 1) & (n_slots - 1)
