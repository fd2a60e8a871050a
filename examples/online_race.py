"""Eight online learners learn a conjunction, from random points and from an adversary.

Winnow's bound is for monotone disjunctions, so here it includes attribute errors.
"""

import numpy as np

from mdlcode import online

N_VARIABLES = 4
concepts = online.ConceptClass.conjunctions(N_VARIABLES)
print(online.chain(concepts), end="\n\n")


def create_learners():
    return [
        online.FindS(N_VARIABLES),
        online.CandidateElimination(N_VARIABLES),
        online.Halving(concepts),
        online.StandardOptimal(concepts),
        online.WeightedMajority(concepts, beta=0.25),
        online.RandomisedWeightedMajority(concepts, beta=0.25),
        online.Perceptron(N_VARIABLES),
        online.Winnow(N_VARIABLES),
    ]


points = np.random.default_rng(0).integers(2, size=(200, N_VARIABLES))
labels = (points[:, 0] == 1) & (points[:, 2] == 0)

print(f"{'mistakes':30}{'random':>7}{'adversary':>10}{'bound':>7}")
for learner, second_learner in zip(create_learners(), create_learners(), strict=True):
    trace = learner.run(points, labels)
    if trace.expected_mistakes is None:
        mistakes, forced_mistakes = (
            trace.mistakes,
            online.force_mistakes(second_learner, concepts).mistakes,
        )
    else:
        # The bound is in expectation, and the adversary cannot see the random draws.
        mistakes, forced_mistakes = f"{trace.expected_mistakes:.1f}", "-"
    print(f"{learner.name:30}{mistakes:>7}{forced_mistakes:>10}{trace.bound:7.1f}")
