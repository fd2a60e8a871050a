"""What a time limit gives: ``python benchmarks/anytime.py DATA [limits] [cart]``.

"limits" times each engine against its limit, by the clock. "cart" sets one second of search against
the best of CART's pruned trees, fitted on the same rows and encoded in the same code.
"""

import sys
import time
from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier
from trees import Table, read_tables

import mdlcode
from mdlcode.grammar.tokens import IF
from mdlcode.search.objective import MDLObjective
from mdlcode.vocabulary import Cut, Label
from mdlcode.vocabulary.scales import NUMBERS

GRAMMARS = ["tree", "rule_list", "rule_set", "scorecard", "auto", "formula", "arithmetic"]
BIT_PENALTIES = np.geomspace(0.1, 100, 40)  # in errors per bit


def generate_tables():
    for n_rows, n_columns, n_classes in [(20_000, 20, 2), (20_000, 20, 10), (100_000, 10, 4)]:
        features, labels = make_classification(
            n_rows, n_columns, n_informative=6, n_classes=n_classes, random_state=0
        )
        yield Table(f"{n_rows} x {n_columns}, {n_classes}", features.round(4), labels, 0)
    features = np.random.default_rng(0).integers(1000, size=(50_000, 10)).astype(float)
    labels = features[:, 0] // 41 * 2 + (features[:, 1] > 617)
    yield Table("50 bands", features, labels.astype(int), 0)


def measure_overruns(data):
    tables = [*read_tables(data / "binary", ["splice-1", "german-credit"])]
    tables += [*read_tables(data / "continuous", ["htru", "segment"]), next(generate_tables())]
    print(f"{'max overrun, s':18}" + "".join(f"{limit:>7} s" for limit in (0.3, 1, 3)))
    for grammar in GRAMMARS:
        line = f"{grammar:18}"
        for limit in (0.1, 0.3, 1, 3):
            seconds = []
            for table in tables:
                started = time.perf_counter()
                mdlcode.select(table.features, table.labels, grammar, time_limit=limit)
                seconds.append(time.perf_counter() - started)
            line += f"{max(seconds) - limit:+9.2f}" * (limit > 0.1)  # the first may compile
        print(line, flush=True)


def evaluate_best_pruned_cart(features, labels, code, objective):
    """Prune at each bit penalty. A threshold is the roundest number in its gap."""
    tree = DecisionTreeClassifier(max_leaf_nodes=512, random_state=0).fit(features, labels).tree_
    vocabulary = code.vocabulary

    def list_prunings(node, rows):
        counts = np.bincount(labels[rows])
        label = Label(int(counts.argmax()))
        leaf = (len(rows) - counts.max(), 1 + vocabulary.labels.length_bits(label), (label,))
        if tree.children_left[node] < 0:
            return [leaf] * len(BIT_PENALTIES)
        values = features[rows, tree.feature[node]].astype(float)
        high = values > tree.threshold[node]
        ends = (
            NUMBERS.to_position(float(end)) for end in (values[~high].max(), values[high].min())
        )
        cut = Cut(f"x{tree.feature[node]}", ">", NUMBERS.to_threshold(NUMBERS.in_gap(*ends)))
        bits = 1 + vocabulary.conditions.length_bits(cut)
        above = list_prunings(tree.children_right[node], rows[high])
        below = list_prunings(tree.children_left[node], rows[~high])
        splits = (
            (yes[0] + no[0], bits + yes[1] + no[1], (IF, cut, *yes[2], *no[2]))
            for yes, no in zip(above, below, strict=True)
        )
        return [
            min(leaf, split, key=lambda tree, penalty=penalty: tree[0] + penalty * tree[1])
            for penalty, split in zip(BIT_PENALTIES, splits, strict=True)
        ]

    return min(
        objective.evaluate(errors, code.length_bits(mdlcode.Program(tokens)), 0)
        for errors, _, tokens in set(list_prunings(0, np.arange(len(labels))))
    )


def compare_with_cart(data):
    print(f"{'objective in 1 s':20}{'tree':>8}{'CART':>8}{'auto':>8}{'CART':>8}")
    tables = [*read_tables(data / "binary", None), *read_tables(data / "continuous", None)]
    n_worse = 0
    for name, features, labels, _ in [*tables, *generate_tables()]:
        shuffled = np.random.default_rng(0).permutation(len(labels))
        pilot, rest = np.split(shuffled, [round(len(labels) ** (2 / 3))])
        line, features = f"{name:20}", features.astype(float)
        for grammar in ("tree", "auto"):
            result = mdlcode.select(features, labels, grammar, pilot=pilot, time_limit=1)
            objective = MDLObjective(len(rest), len(rest), 0.05)
            cart_objective = evaluate_best_pruned_cart(
                features[rest], labels[rest], result.code, objective
            )
            n_worse += result.objective > cart_objective + 1e-12
            line += f"{result.objective:8.4f}{cart_objective:8.4f}"
        print(line, flush=True)
    print(f"worse than CART in {n_worse} runs")


if __name__ == "__main__":
    for part in sys.argv[2:] or ["limits", "cart"]:
        {"limits": measure_overruns, "cart": compare_with_cart}[part](Path(sys.argv[1]))
