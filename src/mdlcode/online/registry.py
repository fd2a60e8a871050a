"""The learners by name."""

from collections.abc import Callable

from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.online.conjunctions import CandidateElimination, FindS
from mdlcode.online.experts import Experts
from mdlcode.online.learner import Learner
from mdlcode.online.majority import RandomisedWeightedMajority, WeightedMajority
from mdlcode.online.perceptron import Perceptron
from mdlcode.online.version_space import Halving, StandardOptimal
from mdlcode.online.winnow import Winnow

LEARNERS: dict[str, type[Learner]] = {
    "find-s": FindS,
    "candidate-elimination": CandidateElimination,
    "halving": Halving,
    "standard-optimal": StandardOptimal,
    "weighted-majority": WeightedMajority,
    "randomised": RandomisedWeightedMajority,
    "perceptron": Perceptron,
    "winnow": Winnow,
}
# The standard optimal algorithm takes exponential time, so it runs only on request.
DEFAULT_LEARNERS = tuple(name for name in LEARNERS if name != "standard-optimal")


def find_learner_type(name: str) -> type[Learner]:
    """Look up `name`, ignoring case, underscores for hyphens and the American spelling."""
    key = str(name).strip().casefold().replace("_", "-").replace("ized", "ised")
    if key not in LEARNERS:
        raise MDLCodeError(f"There is no learner named {name!r}. {suggest_name(key, LEARNERS)}")
    return LEARNERS[key]


def create_expert_learner(
    learner_type: type[Learner], experts: Experts, beta: float, seed: int
) -> Learner:
    """Create a learner over `experts`, passing `beta` and `seed` if it takes them."""
    create: Callable[..., Learner] = learner_type
    if learner_type is RandomisedWeightedMajority:
        return create(experts, beta, seed)
    return create(experts, beta) if learner_type is WeightedMajority else create(experts)
