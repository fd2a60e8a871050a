"""Online learners with their mistake bounds, and the exact dimensions of a finite class."""

from mdlcode.online.comparison import race
from mdlcode.online.concepts import ConceptClass
from mdlcode.online.conjunctions import CandidateElimination, FindS
from mdlcode.online.dimensions import (
    AdversarialStream,
    Chain,
    MistakeTree,
    chain,
    force_mistakes,
    halving_worst_case,
    littlestone_dim,
    mistake_tree,
    shattered_set,
    vc_dim,
)
from mdlcode.online.experts import CallableExperts, Experts, pack
from mdlcode.online.learner import InconsistentStreamError, Learner
from mdlcode.online.majority import RandomisedWeightedMajority, WeightedMajority
from mdlcode.online.perceptron import Perceptron
from mdlcode.online.programs import ProgramExperts
from mdlcode.online.subset_search import ClassTooLargeError
from mdlcode.online.trace import Step, Trace
from mdlcode.online.version_space import Halving, StandardOptimal
from mdlcode.online.winnow import Winnow

__all__ = [
    "AdversarialStream",
    "CallableExperts",
    "CandidateElimination",
    "Chain",
    "ClassTooLargeError",
    "ConceptClass",
    "Experts",
    "FindS",
    "Halving",
    "InconsistentStreamError",
    "Learner",
    "MistakeTree",
    "Perceptron",
    "ProgramExperts",
    "RandomisedWeightedMajority",
    "StandardOptimal",
    "Step",
    "Trace",
    "WeightedMajority",
    "Winnow",
    "chain",
    "force_mistakes",
    "halving_worst_case",
    "littlestone_dim",
    "mistake_tree",
    "pack",
    "race",
    "shattered_set",
    "vc_dim",
]
