"""Memoisation of subproblems: an open-addressing hash table that is cleared when it is full."""

from typing import NamedTuple

import numpy as np

from mdlcode.kernels.arena import int64
from mdlcode.kernels.hashing import get_first_slot, get_next_slot
from mdlcode.kernels.jit import entry_kernel, kernel
from mdlcode.utils.arrays import Array, Int32Array, Int64Array

# `entries` begins with a header. The entries vary in length, so their fields are offsets.
_USED_WORDS, _ENTRY_COUNT, _HEADER_SIZE = range(3)
_KEY_LOW, _KEY_HIGH, _COST, _TREE_LENGTH, _TREE = range(5)
_WORDS_PER_SLOT = 3  # memory against clearing the table before its slots are half full

SubproblemKey = tuple[int, int]


class SubproblemCache(NamedTuple):
    """An entry holds an optimal tree and its cost, or no tree and a lower bound."""

    slots: Int32Array  # the offset of an entry, or 0
    entries: Int64Array


def create_cache(n_entries: int) -> SubproblemCache:
    n_slots = 1 << (2 * n_entries - 1).bit_length()
    entries = np.empty(_HEADER_SIZE + _WORDS_PER_SLOT * n_slots, np.int64)
    entries[_USED_WORDS], entries[_ENTRY_COUNT] = _HEADER_SIZE, 0
    return SubproblemCache(np.zeros(n_slots, np.int32), entries)


def merge_caches(
    target: SubproblemCache, sources: list[SubproblemCache], max_entries: int
) -> SubproblemCache:
    """Add the entries of `sources` to `target`, or to a larger copy of it, and return that."""
    n_entries = sum(int(cache.entries[_ENTRY_COUNT]) for cache in (target, *sources))
    if len(target.slots) < 2 * min(n_entries, max_entries):
        target, sources = create_cache(min(2 * n_entries, max_entries)), [target, *sources]
    for source in sources:
        _copy_entries(source.entries, target)
    return target


@kernel
def load_result(cache: SubproblemCache, key: SubproblemKey, tree: Int32Array) -> tuple[float, int]:
    """Copy the stored tree to `tree`, and return its cost and length. A miss has length -1."""
    start = int64(cache.slots[_find_slot(cache, key)])
    if not start:
        return 0.0, -1
    length = cache.entries[start + _TREE_LENGTH]
    for index in range(length):
        tree[index] = cache.entries[start + _TREE + index]
    return _read_cost(cache.entries, start), length


@kernel
def store_result(cache: SubproblemCache, key: SubproblemKey, cost: float, tree: Array) -> None:
    """Store an optimal `tree`, or a lower bound if `tree` is empty."""
    slots, entries = cache
    size = _TREE + len(tree)
    if _HEADER_SIZE + size > len(entries):
        return
    if 2 * entries[_ENTRY_COUNT] >= len(slots) or entries[_USED_WORDS] + size > len(entries):
        for slot in range(len(slots)):
            slots[slot] = 0
        entries[_USED_WORDS], entries[_ENTRY_COUNT] = _HEADER_SIZE, 0
    slot = _find_slot(cache, key)
    start = int64(slots[slot])
    if start and entries[start + _TREE_LENGTH]:
        return
    if start and not len(tree):
        _write_cost(entries, start, max(_read_cost(entries, start), cost))
        return
    entries[_ENTRY_COUNT] += start == 0
    slots[slot] = start = entries[_USED_WORDS]
    entries[_USED_WORDS] += size
    entries[start + _KEY_LOW], entries[start + _KEY_HIGH] = key
    _write_cost(entries, start, cost)
    entries[start + _TREE_LENGTH] = len(tree)
    for index in range(len(tree)):
        entries[start + _TREE + index] = tree[index]


@kernel
def _read_cost(entries: Int64Array, start: int) -> float:
    return float(np.int64(entries[start + _COST]).view(np.float64))


@kernel
def _write_cost(entries: Int64Array, start: int, cost: float) -> None:
    entries[start + _COST] = np.float64(cost).view(np.int64)


@kernel
def _read_key(entries: Int64Array, start: int) -> SubproblemKey:
    return entries[start + _KEY_LOW], entries[start + _KEY_HIGH]


@kernel
def _find_slot(cache: SubproblemCache, key: SubproblemKey) -> int:
    slots, entries = cache
    slot = get_first_slot(key[0], len(slots))
    while slots[slot] and _read_key(entries, int64(slots[slot])) != key:
        slot = get_next_slot(slot, len(slots))
    return slot


@entry_kernel
def _copy_entries(entries: Int64Array, target: SubproblemCache) -> None:
    start = int64(_HEADER_SIZE)
    while start < entries[_USED_WORDS]:
        stop = start + _TREE + entries[start + _TREE_LENGTH]
        tree = entries[start + _TREE : stop]
        store_result(target, _read_key(entries, start), _read_cost(entries, start), tree)
        start = stop
