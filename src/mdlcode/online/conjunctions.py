"""FIND-S and candidate elimination, for conjunctions of "attribute = value" (Mitchell 1997).

Each literal is one bit of an integer. An example is the set of literals that it makes true, and
a conjunction covers it when the conjunction's literals are a subset of those.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sized
from typing import Any

from mdlcode.bounds import find_s_bound
from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.online.learner import Learner
from mdlcode.online.trace import format_printable
from mdlcode.utils.validation import check_count

Attributes = int | Mapping[str, Iterable[Hashable]]
Conjunction = dict[str, Hashable]

MAX_ATTRIBUTES = 10_000
# The G boundary can grow exponentially, and one update is quadratic in its size.
MAX_BOUNDARY_SIZE = 2_000
_MAX_DISPLAYED_CONJUNCTIONS = 6


class FindS(Learner):
    """Keep the most specific conjunction that covers the positive examples.

    `attributes` is a number of Boolean variables, or each attribute's values by name. An example
    is a sequence of values in that order, or a mapping from the names.

    >>> learner = FindS(3)
    >>> learner.run([((1, 0, 1), True), ((0, 0, 0), False), ((1, 1, 1), True)]).mistakes
    2
    >>> learner.specific
    {'x1': 1, 'x3': 1}
    """

    name = "FIND-S"

    def __init__(self, attributes: Attributes) -> None:
        super().__init__()
        if not isinstance(attributes, Mapping):
            count = check_count("The number of attributes", attributes, 1, MAX_ATTRIBUTES)
            attributes = {f"x{index + 1}": (0, 1) for index in range(count)}
        self._literals: list[tuple[str, Hashable]] = []
        self._literal_indices: dict[str, dict[Hashable, int]] = {}
        for name, values in attributes.items():
            if isinstance(values, str) or not isinstance(values, Iterable):
                raise MDLCodeError(f"The attribute {name!r} needs a list of its values.")
            distinct_values = list(dict.fromkeys(values))
            self._literal_indices[name] = {
                value: index for index, value in enumerate(distinct_values, len(self._literals))
            }
            self._literals += [(name, value) for value in distinct_values]
        # None is the contradiction, which covers nothing. The first positive example replaces it.
        self._specific: int | None = None
        self._negatives: dict[int, None] = {}

    @property
    def specific(self) -> Conjunction | None:
        """The one conjunction of the S boundary, or None while it covers nothing."""
        return None if self._specific is None else self._decode_literals(self._specific)

    def predict(self, example: Any) -> bool:
        return self._is_covered(self._encode_example(example))

    def _is_covered(self, literals: int) -> bool:
        return self._specific is not None and _is_subset(self._specific, literals)

    def _generalise_specific(self, literals: int) -> int | None:
        """Return S generalised to cover `literals`, or None if that would cover a negative."""
        conjunction = literals if self._specific is None else self._specific & literals
        is_inconsistent = conjunction != self._specific and any(
            _is_subset(conjunction, negative) for negative in self._negatives
        )
        return None if is_inconsistent else conjunction

    def _learn_example(self, example: Any, label: bool) -> bool:
        literals = self._encode_example(example)
        prediction = self._is_covered(literals)
        if label:
            if (conjunction := self._generalise_specific(literals)) is None:
                raise self._make_inconsistency_error(example, label)
            self._specific = conjunction
        elif prediction:
            raise self._make_inconsistency_error(example, label)
        else:
            self._negatives[literals] = None
        return prediction

    def _encode_example(self, example: Any) -> int:
        indices = self._literal_indices
        if isinstance(example, Mapping):
            if missing := [name for name in indices if name not in example]:
                raise MDLCodeError(f"The example has no value for {missing[0]!r}.")
            example = [example[name] for name in indices]
        if not isinstance(example, Sized) or len(example) != len(indices):
            raise MDLCodeError(f"An example needs {len(indices)} values, not {example!r}.")
        literals = 0
        for (name, index_by_value), value in zip(indices.items(), example, strict=True):  # type: ignore[call-overload]
            if not isinstance(value, Hashable) or value not in index_by_value:
                hint = suggest_name(str(value), map(str, index_by_value))
                raise MDLCodeError(f"{value!r} is not a value of {name!r}. {hint}")
            literals |= 1 << index_by_value[value]
        return literals

    def _decode_literals(self, literals: int) -> Conjunction:
        return dict(self._literals[bit.bit_length() - 1] for bit in _iterate_bits(literals))

    def _format_conjunction(self, literals: int | None) -> str:
        if literals is None:
            return "nothing"
        conditions = [
            f"{format_printable(name)} = {format_printable(value)}"
            for name, value in self._decode_literals(literals).items()
        ]
        return " and ".join(conditions) or "everything"

    @property
    def bound(self) -> int:
        return find_s_bound(len(self._literal_indices))

    @property
    def guarantee(self) -> str:
        count = len(self._literal_indices)
        return f"The bound is {count} attributes + 1, on any stream that a conjunction labels."

    @property
    def state(self) -> str:
        return f"S: {self._format_conjunction(self._specific)}"


class CandidateElimination(FindS):
    """Represent the version space of conjunctions by its boundaries, and predict with S.

    >>> learner = CandidateElimination(3)
    >>> _ = learner.run([((1, 0, 1), True), ((0, 0, 0), False)])
    >>> learner.general
    [{'x1': 1}, {'x3': 1}]
    >>> [learner.consensus(x) for x in [(1, 0, 1), (0, 1, 0), (1, 1, 1)]]
    [True, False, None]
    """

    name = "Candidate elimination"

    def __init__(self, attributes: Attributes) -> None:
        super().__init__(attributes)
        # None while G exceeds `MAX_BOUNDARY_SIZE`. Nothing else depends on G.
        self._general: list[int] | None = [0]
        self._attribute_masks = [
            sum(1 << index for index in index_by_value.values())
            for index_by_value in self._literal_indices.values()
        ]

    @property
    def general(self) -> list[Conjunction]:
        """The G boundary. It is empty only if S covers nothing and is the last concept left."""
        if self._general is None:
            raise MDLCodeError(
                f"The G boundary grew past {MAX_BOUNDARY_SIZE:,} conjunctions. Positive examples "
                "shrink it; `specific` and `consensus` do not need it."
            )
        return [self._decode_literals(literals) for literals in self._general]

    def consensus(self, example: Any) -> bool | None:
        """Return the label on which all of the version space agrees, or None if it is split."""
        literals = self._encode_example(example)
        if self._is_covered(literals):
            return True
        return False if self._generalise_specific(literals) is None else None

    def _learn_example(self, example: Any, label: bool) -> bool:
        prediction = super()._learn_example(example, label)
        literals = self._encode_example(example)
        if not label:
            self._specialise_general(literals)
        elif self._general is not None:
            self._general = [member for member in self._general if _is_subset(member, literals)]
        elif not prediction:
            self._general = [0]
            for negative in self._negatives:
                self._specialise_general(negative)
        return prediction

    def _specialise_general(self, negative: int) -> None:
        """Add one literal to each member of G that covers `negative`, keeping the most general."""
        if self._general is None:
            return
        consistent = [member for member in self._general if not _is_subset(member, negative)]
        allowed = (1 << len(self._literals)) - 1 if self._specific is None else self._specific
        specialised: list[int] = []
        for parent in (member for member in self._general if _is_subset(member, negative)):
            constrained = sum(mask for mask in self._attribute_masks if mask & parent)
            # A literal is redundant if it would complete a conjunction that G already has.
            differences = {member & ~parent for member in consistent}
            redundant = sum(difference for difference in differences if difference.bit_count() == 1)
            for literal in _iterate_bits(allowed & ~negative & ~constrained & ~redundant):
                specialised.append(parent | literal)
                if len(consistent) + len(specialised) > MAX_BOUNDARY_SIZE:
                    self._general = None
                    return
        self._general = consistent + specialised

    @property
    def state(self) -> str:
        if self._general is None:
            boundary = f"over {MAX_BOUNDARY_SIZE} conjunctions"
        elif len(self._general) > _MAX_DISPLAYED_CONJUNCTIONS:
            boundary = f"{len(self._general)} conjunctions"
        else:
            boundary = " | ".join(map(self._format_conjunction, self._general)) or "nothing"
        return f"{super().state}; G: {boundary}"


def _is_subset(subset: int, superset: int) -> bool:
    return subset & superset == subset


def _iterate_bits(bitset: int) -> Iterator[int]:
    while bitset:
        yield (lowest_bit := bitset & -bitset)
        bitset ^= lowest_bit
