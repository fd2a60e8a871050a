"""Examples per second for the online learners over a million experts, on one thread.

Each round is one `predict` and one `update`, given the experts' packed predictions. The advice is
random, and expert 0 is always right. The Perceptron and Winnow get 100 features, and their
times include fitting the comparator. Times are CPU time, the median of five runs.
"""

import statistics
import time
from functools import partial

import numpy as np

from mdlcode import online

N_EXPERTS = 1_000_000
N_ROUNDS = 2_000
N_RUNS = 5


def measure_rate(make_learner, advice, labels):
    learner = make_learner()
    start = time.process_time()
    for round_advice, label in zip(advice, labels, strict=True):
        learner.predict(round_advice)
        learner.update(round_advice, label)
    return len(labels) / (time.process_time() - start)


def main():
    rng = np.random.default_rng(0)
    advice = rng.integers(0, 2**64, (N_ROUNDS, N_EXPERTS // 64), dtype=np.uint64)
    true_labels = (advice[:, 0] & 1).tolist()
    random_labels = rng.integers(0, 2, N_ROUNDS).tolist()
    coded_experts = online.Experts(N_EXPERTS, length_bits=2 * np.log2(np.arange(N_EXPERTS) + 2))
    cases = {
        "Halving": (partial(online.Halving, N_EXPERTS), true_labels),
        "Weighted Majority": (partial(online.WeightedMajority, N_EXPERTS), true_labels),
        "Weighted Majority, random labels": (
            partial(online.WeightedMajority, N_EXPERTS),
            random_labels,
        ),
        "Weighted Majority, code lengths": (
            partial(online.WeightedMajority, coded_experts),
            random_labels,
        ),
        "Randomised Weighted Majority": (
            partial(online.RandomisedWeightedMajority, N_EXPERTS),
            random_labels,
        ),
    }
    for name, (make_learner, labels) in cases.items():
        measure_rate(make_learner, advice[:5], labels[:5])  # compiles the kernels
        rates = [measure_rate(make_learner, advice, labels) for _ in range(N_RUNS)]
        print(f"{name:34}{statistics.median(rates):8,.0f} examples/s")
    features = rng.random((10 * N_ROUNDS, 100)) < 0.3
    labels = features[:, :2].any(axis=1).tolist()
    for learner_type in online.Perceptron, online.Winnow:
        make_learner = partial(learner_type, 100)
        rates = [measure_rate(make_learner, features, labels) for _ in range(N_RUNS)]
        print(f"{learner_type.name:34}{statistics.median(rates):8,.0f} examples/s")


if __name__ == "__main__":
    main()
