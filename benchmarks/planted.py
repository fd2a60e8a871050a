"""Planted programs: ``python benchmarks/planted.py [--single-family] [--rows N]``.

Each table has 40 columns, Boolean or numeric, and labels from a random program of about ten
conditions, with 5% of them flipped. The default `select` should do no worse than that program,
written in the same code. Times are CPU seconds.
"""

import argparse
import time

import numpy as np

import mdlcode
from mdlcode.grammar import Program
from mdlcode.grammar.tokens import ADD, AND, GE, IF, OR
from mdlcode.search.objective import MDLObjective
from mdlcode.vocabulary import Constant, Cut, Label

SIZES = [(3, 3, 4), (2, 2, 3, 3), (2, 2, 2, 2, 2), (5, 5), (1, 2, 3, 4), (1, 2, 1, 2, 1, 2, 1)]


def join_operands(call, parts):
    return (*(token for part in parts[:-1] for token in (call, *part)), *parts[-1])


def plant_program(rng, family, sizes, numeric):
    columns = iter(rng.permutation(40))

    def draw_literal():
        threshold = round(rng.uniform(0.3, 0.7), 2) if numeric else 0
        return (Cut(f"x{next(columns)}", ">" if rng.random() < 0.5 else "<=", threshold),)

    def draw_tree(n_splits, label):
        if not n_splits:
            return (Label(label),)
        n_left = rng.integers(n_splits // 3, n_splits - n_splits // 3)
        return (IF, *draw_literal(), *draw_tree(n_left, 0), *draw_tree(n_splits - 1 - n_left, 1))

    if family == "tree":
        return Program(draw_tree(sum(sizes), 0))
    if family == "scorecard":
        n_votes = 4 + len(sizes)
        score = join_operands(
            ADD, [(IF, *draw_literal(), Constant(1), Constant(0)) for _ in range(n_votes)]
        )
        return Program((IF, GE, *score, Constant(n_votes // 2 + 1), Label(1), Label(0)))
    rules = [join_operands(AND, [draw_literal() for _ in range(size)]) for size in sizes]
    if family == "rule_set":
        return Program((IF, *join_operands(OR, rules), Label(1), Label(0)))
    branches = [(IF, *rule, Label(index % 2)) for index, rule in enumerate(rules)]
    return Program((*(token for branch in branches for token in branch), Label(len(rules) % 2)))


def run_trial(seed, family, sizes, numeric, n_rows, single_family):
    """Return the seconds, and the objectives of the result and of the planted program."""
    rng = np.random.default_rng(seed)
    features = rng.random((n_rows, 40), np.float32)
    features = features.astype(float).round(4) if numeric else features < 0.5
    planted = plant_program(rng, family, sizes, numeric)
    flipped = rng.random(n_rows) < 0.05
    pilot = np.arange(round(n_rows ** (2 / 3)))
    labels = planted.predict(features) ^ flipped
    start = time.process_time()
    result = mdlcode.select(features, labels, family if single_family else "auto", pilot=pilot)
    seconds = time.process_time() - start
    objective = MDLObjective(result.n_rows, result.n_rows, 0.05)
    planted_objective = objective.evaluate(
        flipped[len(pilot) :].sum(), result.code.length_bits(planted), 0
    )
    return seconds, result.objective, planted_objective


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--single-family", action="store_true", help="search the planted family alone"
    )
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--trials", type=int, default=len(SIZES))
    arguments = parser.parse_args()
    for family in ("tree", "rule_list", "rule_set", "scorecard"):
        for numeric in (False, True):
            trials = [
                run_trial(
                    seed,
                    family,
                    SIZES[seed % len(SIZES)],
                    numeric,
                    arguments.rows,
                    arguments.single_family,
                )
                for seed in range(arguments.trials)
            ]
            seconds, selected, planted = np.array(trials).T
            print(
                f"{family:10} {'numeric' if numeric else 'Boolean'}: no worse in "
                f"{(selected <= planted + 1e-12).sum()} of {len(trials)}, worst excess "
                f"{(selected - planted).max():+.4f}, median {np.median(seconds):.1f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
