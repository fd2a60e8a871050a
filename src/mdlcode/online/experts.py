"""Experts: sets of predictors that map an example to a bitset, with one bit of advice each.

Expert i is bit i % 64 of word i // 64. The bits after the last expert are always zero.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mdlcode.errors import MDLCodeError
from mdlcode.online.learner import check_label, check_labels
from mdlcode.online.trace import format_printable
from mdlcode.utils.arrays import Float64Array, Mask, UInt64Array, pack_bits
from mdlcode.utils.validation import check_count, check_total_weight

WORD_BITS = 64
# Weighted Majority stores 12 bytes for each expert.
MAX_EXPERTS = 10**8

Predictor = Callable[[Any], object]


def pack(predictions: ArrayLike) -> UInt64Array:
    """Pack the last axis of an array of labels into 64-bit words, one bit for each expert.

    >>> pack([[1, 0, 1], [0, 1, 0]]).tolist()
    [[5], [2]]
    """
    return pack_bits(np.atleast_1d(check_labels(predictions, "predictions")))


def unpack_bits(words: UInt64Array, size: int) -> Mask:
    """Invert `pack` for `size` experts.

    >>> unpack_bits(pack([1, 0, 1]), 3).tolist()
    [True, False, True]
    """
    return np.unpackbits(words.view(np.uint8), axis=-1, count=size, bitorder="little").view(bool)


def count_bits(words: UInt64Array) -> int:
    return int(np.bitwise_count(words).sum())


class Experts:
    """`size` experts for which an example is their predictions, plain or packed.

    With `length_bits`, Weighted Majority starts expert i at weight 2^−length_bits[i].

    >>> Experts(3).get_advice([True, False, True]).tolist()
    [5]
    """

    def __init__(
        self,
        size: int,
        names: Sequence[object] | None = None,
        length_bits: ArrayLike | None = None,
    ) -> None:
        self._size = check_count("The number of experts", size, 1, MAX_EXPERTS)
        if names is not None and len(names) != self._size:
            raise MDLCodeError(f"There are {self._size} experts but {len(names)} names.")
        self._names = names
        self.length_bits = None if length_bits is None else _check_lengths(length_bits, self._size)
        self.n_words = -(-self._size // WORD_BITS)

    def __len__(self) -> int:
        return self._size

    def get_name(self, index: int) -> str:
        """Return the name of an expert, on one line."""
        if self._names is None:
            return f"expert {index}"
        return format_printable(" ".join(str(self._names[index]).split()))

    def get_advice(self, example: Any) -> UInt64Array:
        """Return every expert's prediction for `example`, packed."""
        is_packed = isinstance(example, np.ndarray) and example.dtype == np.uint64
        advice = example if is_packed else check_labels(example, "The experts' predictions")
        if advice.shape != (self.n_words if is_packed else self._size,):
            raise MDLCodeError(
                f"{self._size} experts need {self._size} predictions, or {self.n_words} packed "
                f"uint64 words, not an array of shape {advice.shape}."
            )
        if not is_packed:
            return pack_bits(advice)
        words = np.array(advice)
        words[-1] &= np.uint64(2 ** (self._size % WORD_BITS or WORD_BITS) - 1)
        return words


def _check_lengths(length_bits: ArrayLike, size: int) -> Float64Array:
    lengths = np.asarray(length_bits)
    if lengths.shape != (size,) or lengths.dtype.kind not in "iuf":
        raise MDLCodeError(f"length_bits must hold one number for each of the {size} experts.")
    lengths = lengths.astype(np.float64)
    if not ((lengths >= 0) & (lengths < inf)).all():
        raise MDLCodeError("length_bits must be finite and at least 0.")
    check_total_weight("The initial weights 2^-length_bits", np.exp2(-lengths).tolist())
    return lengths


class CallableExperts(Experts):
    """Experts that are functions from an example to a label, in a list or by name.

    >>> CallableExperts([lambda x: x % 2 == 0, lambda x: x > 9]).get_advice(12).tolist()
    [3]
    """

    def __init__(
        self,
        functions: Iterable[Predictor] | Mapping[str, Predictor],
        length_bits: ArrayLike | None = None,
    ) -> None:
        names = list(functions) if isinstance(functions, Mapping) else None
        self._functions = list(functions.values() if isinstance(functions, Mapping) else functions)
        for function in self._functions:
            if not callable(function):
                raise MDLCodeError(f"An expert must be callable, not {function!r}.")
        super().__init__(len(self._functions), names, length_bits)

    def get_advice(self, example: Any) -> UInt64Array:
        return pack(
            [check_label(predict(example), "An expert's prediction") for predict in self._functions]
        )


ExpertsLike = Experts | int | Iterable[Predictor] | Mapping[str, Predictor]


def as_experts(experts: ExpertsLike) -> Experts:
    if isinstance(experts, Experts):
        return experts
    return CallableExperts(experts) if isinstance(experts, Iterable) else Experts(experts)
