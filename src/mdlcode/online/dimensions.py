"""The exact dimensions of a finite class, each with its witness, and the adversary.

Each can take exponential time, and raises `ClassTooLargeError` after `max_work` steps.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from math import log2
from typing import Any, NamedTuple, Protocol

from mdlcode.online.concepts import ConceptClass, ConceptsLike, as_concept_class
from mdlcode.online.learner import check_label
from mdlcode.online.subset_search import MAX_WORK
from mdlcode.online.version_space import Halving
from mdlcode.utils.formatting import format_rounded_up

Stream = list[tuple[Hashable, bool]]


def shattered_set(concepts: ConceptsLike, max_work: int = MAX_WORK) -> list[Hashable]:
    """Return a largest set of points on which the class gives every labelling.

    >>> shattered_set(ConceptClass.intervals(5))
    [0, 1]
    """
    concept_class = as_concept_class(concepts)
    search = concept_class.create_search(max_work)
    return [concept_class.points[index] for index in search.find_shattered_set()]


def vc_dim(concepts: ConceptsLike, max_work: int = MAX_WORK) -> int:
    """Return the exact VC dimension of a finite class.

    >>> vc_dim(ConceptClass.thresholds(7))
    1
    """
    return len(shattered_set(concepts, max_work))


def littlestone_dim(concepts: ConceptsLike, max_work: int = MAX_WORK) -> int:
    """The Littlestone dimension: the fewest mistakes that a deterministic learner can guarantee.

    Assumes that one of the concepts gives every label.

    >>> littlestone_dim(["111", "011", "001", "000"])
    2
    """
    search = as_concept_class(concepts).create_search(max_work)
    return search.compute_littlestone_dimension(search.all_concepts)


@dataclass(frozen=True)
class MistakeTree:
    """A point and a subtree for each label; at a leaf, a concept that agrees with the path."""

    point: Hashable = None
    if_false: "MistakeTree | None" = None
    if_true: "MistakeTree | None" = None
    concept: str | None = None

    @property
    def depth(self) -> int:
        return 0 if self.if_true is None else 1 + self.if_true.depth

    def __str__(self) -> str:
        return "\n".join(self._format_lines())

    def _format_lines(self) -> Iterator[str]:
        if self.if_false is None or self.if_true is None:
            yield str(self.concept)
            return
        yield f"point {self.point!r}?"
        for subtree, first_prefix, prefix in (
            (self.if_false, "├ 0: ", "│    "),
            (self.if_true, "└ 1: ", " " * 5),
        ):
            for line_index, line in enumerate(subtree._format_lines()):
                yield (prefix if line_index else first_prefix) + line

    def to_dict(self) -> dict[str, Any]:
        """Return the tree as nested dictionaries."""
        if self.if_false is None or self.if_true is None:
            return {"concept": self.concept}
        branches = {"if_false": self.if_false.to_dict(), "if_true": self.if_true.to_dict()}
        return {"point": self.point} | branches


def mistake_tree(concepts: ConceptsLike, max_work: int = MAX_WORK) -> MistakeTree:
    """Return a full mistake tree as deep as the Littlestone dimension.

    >>> print(mistake_tree(ConceptClass.thresholds(3)))
    point 1?
    ├ 0: point 2?
    │    ├ 0: x ≥ 3
    │    └ 1: x ≥ 2
    └ 1: point 0?
         ├ 0: x ≥ 1
         └ 1: x ≥ 0
    """
    concept_class = as_concept_class(concepts)
    search = concept_class.create_search(max_work)

    def build_subtree(subset: int, depth: int) -> MistakeTree:
        if not depth:
            return MistakeTree(concept=concept_class.get_name((subset & -subset).bit_length() - 1))
        point_index = search.find_tree_root(subset, depth)
        true_subset = subset & search.positive_sets[point_index]
        return MistakeTree(
            concept_class.points[point_index],
            build_subtree(subset ^ true_subset, depth - 1),
            build_subtree(true_subset, depth - 1),
        )

    return build_subtree(
        search.all_concepts, search.compute_littlestone_dimension(search.all_concepts)
    )


class AdversarialStream(NamedTuple):
    """The mistake count, the (point, label) pairs, and a concept that gives those labels."""

    mistakes: int
    stream: Stream
    target: str


def halving_worst_case(
    concepts: ConceptsLike, tie: bool = True, max_work: int = MAX_WORK
) -> AdversarialStream:
    """Return a worst-case stream for Halving, which predicts `tie` on a tied vote.

    >>> halving_worst_case(ConceptClass.thresholds(7)).mistakes
    3
    """
    concept_class = as_concept_class(concepts)
    search = concept_class.create_search(max_work)
    learner = Halving(concept_class, tie)
    stream = [
        (concept_class.points[index], label)
        for index, label in search.find_worst_halving_stream(learner.tie)
    ]
    return AdversarialStream(
        learner.run(stream).mistakes, stream, concept_class.get_name(learner.version_space[0])
    )


class OnlinePredictor(Protocol):
    """Any object with the `predict` and `update` methods of a learner."""

    def predict(self, example: Any, /) -> object: ...

    def update(self, example: Any, label: bool, /) -> object: ...


def force_mistakes(
    learner: OnlinePredictor, concepts: ConceptsLike, max_work: int = MAX_WORK
) -> AdversarialStream:
    """Force as many mistakes as the Littlestone dimension on a new deterministic `learner`.

    >>> concepts = ConceptClass.thresholds(7)
    >>> force_mistakes(Halving(concepts), concepts).stream
    [(3, False), (5, False), (6, False)]
    """
    tree, stream = mistake_tree(concepts, max_work), []
    while tree.if_false is not None and tree.if_true is not None:
        label = not check_label(learner.predict(tree.point), "A prediction")
        learner.update(tree.point, label)
        stream.append((tree.point, label))
        tree = tree.if_true if label else tree.if_false
    return AdversarialStream(len(stream), stream, str(tree.concept))


@dataclass(frozen=True)
class Chain:
    """VC ≤ Opt ≤ M_Halving ≤ log2|C|, with a witness for each of the first three."""

    size: int
    shattered: list[Hashable]
    tree: MistakeTree
    halving_attack: AdversarialStream

    @property
    def vc(self) -> int:
        return len(self.shattered)

    @property
    def littlestone(self) -> int:
        return self.tree.depth

    @property
    def halving(self) -> int:
        return self.halving_attack.mistakes

    @property
    def log2_size(self) -> float:
        return log2(self.size)

    def __str__(self) -> str:
        return (
            f"VC = {self.vc} ≤ Opt = {self.littlestone} ≤ Halving = {self.halving} "
            f"≤ log2({self.size}) = {format_rounded_up(self.log2_size)}"
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the chain and its witnesses as JSON-compatible values."""
        field_names = ("size", "vc", "littlestone", "halving", "log2_size", "shattered")
        witnesses = {"tree": self.tree.to_dict(), "halving_attack": self.halving_attack._asdict()}
        return {name: getattr(self, name) for name in field_names} | witnesses


def chain(concepts: ConceptsLike, tie: bool = True, max_work: int = MAX_WORK) -> Chain:
    """Return the dimensions of a finite class, with their witnesses.

    >>> print(chain(ConceptClass.singletons(8)))
    VC = 1 ≤ Opt = 1 ≤ Halving = 1 ≤ log2(8) = 3
    """
    concept_class: ConceptClass = as_concept_class(concepts)
    return Chain(
        len(concept_class),
        shattered_set(concept_class, max_work),
        mistake_tree(concept_class, max_work),
        halving_worst_case(concept_class, tie, max_work),
    )
