"""Small random tables, and their optimal programs by enumeration, without the search.

A family's function returns the minimum loss for each (bits, branches) that some program has,
without the Pareto-dominated entries.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from hypothesis import strategies as st

from mdlcode import Penalty
from mdlcode.vocabulary import Cut, Equals, Label, Missing, Subset

DELTA = 0.05
TEXTS = ["a", "b", "NA"]
# The values are 0 to 3, and the shortest codeword for each gap between them is among these.
THRESHOLDS = [step / 4 for step in range(-24, 41)]


@dataclass
class Case:
    """`columns[name]` and `labels` hold all rows; the first `n_pilot` are the pilot."""

    columns: dict
    labels: list
    n_pilot: int
    rule: object
    loss: object

    @property
    def options(self):
        return {"pilot": list(range(self.n_pilot)), "rule": self.rule, "loss": self.loss}

    @property
    def data(self):
        return np.array(list(self.columns.values()), object).T

    @property
    def classes(self):
        return sorted(set(self.labels))

    def get_certified(self, values):
        return values[self.n_pilot :]

    def compute_row_losses(self, label):
        """Return the loss of predicting `label` for each certified row."""
        true_labels = self.get_certified(self.labels)
        if self.loss is None:
            return [float(true_label != label) for true_label in true_labels]
        if self.loss == "balanced":
            share = len(true_labels) / len(set(true_labels))
            return [
                (true_label != label) * share / true_labels.count(true_label)
                for true_label in true_labels
            ]
        return [
            self.loss[self.classes.index(true_label)][self.classes.index(label)]
            for true_label in true_labels
        ]

    def compute_objective(self, loss, bits, n_branches):
        true_labels = self.get_certified(self.labels)
        m = len(true_labels)
        if isinstance(self.rule, Penalty):
            return loss + self.rule.per_bit * bits + self.rule.per_branch * n_branches
        if self.rule == "compress":
            n_other_classes = max(len(self.classes) - 1, 1)
            steps = (math.log2((m - e) / (e + 1) * n_other_classes) for e in range(round(loss)))
            return bits + math.log2(m + 1) + sum(max(step, 1e-4) for step in steps)
        scale, rows = 1, m
        if self.loss == "balanced":
            rows = len(set(true_labels)) ** 2 / sum(
                1 / true_labels.count(true_label) for true_label in set(true_labels)
            )
        elif self.loss is not None:
            scale = max(map(max, self.loss))
        return loss / m + scale * math.sqrt((bits + math.log(2 / DELTA)) / (2 * rows))

    def find_best_objective(self, sizes):
        return min(self.compute_objective(loss, *size) for size, loss in sizes.items())


@st.composite
def draw_cases(draw, max_columns=4, max_patterns=12):
    """Tables of a few distinct rows, repeated so that programs are worth their bits."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    domains = [[0, 1], [0, 1, 2, 3], [0, 1, 2, None], [*TEXTS, None], [0, 1, "a"]]
    n_patterns, n_classes = rng.integers(2, max_patterns + 1), rng.choice([1, 2, 2, 2, 3, 3, 4])
    patterns = rng.integers(n_patterns, size=rng.choice([9, 40, 70, 140, 400]))
    columns = {}
    for index in range(rng.integers(1, max_columns + 1)):
        domain = domains[rng.integers(len(domains))]
        columns[f"x{index}"] = [
            domain[choice] for choice in rng.integers(len(domain), size=n_patterns)[patterns]
        ]
    noisy = rng.random(len(patterns)) < rng.choice([0, 0.05, 0.3])
    clean = rng.integers(n_classes, size=n_patterns)[patterns]
    labels = np.where(noisy, rng.integers(n_classes, size=len(patterns)), clean).tolist()
    rules = ["mdl", "mdl", "compress", Penalty(0.3), Penalty(0.05, 1), Penalty(0, 2), Penalty()]
    rule, loss = rules[rng.integers(len(rules))], None
    n_seen = len(set(labels))
    if rule != "compress" and n_seen > 1:
        matrix = rng.choice([0.3, 1, 2, 5], (n_seen, n_seen)) * (1 - np.eye(n_seen))
        matrix[0, 0] = rng.choice([0, 0, 0.5])
        loss = [None, None, "balanced", matrix.tolist()][rng.integers(4)]
    return Case(columns, labels, int(rng.choice([0, 3, 8])), rule, loss)


def evaluate_condition(condition, value):
    if isinstance(condition, Missing):
        return (value in (None, "NA")) != condition.negated
    if isinstance(condition, Equals):
        return (value == (condition.text or None)) != condition.negated
    if isinstance(condition, Subset):
        return (value in [text or None for text in condition.texts]) != condition.negated
    if not isinstance(value, int):
        return False
    return value > condition.threshold if condition.op == ">" else value <= condition.threshold


def generate_conditions(case, code, terminal="CONDITION"):
    """Yield each condition, the certified rows on which it is true, and its bits."""
    terminal_code = code.vocabulary[terminal]
    for name, values in case.columns.items():
        conditions = [Cut(name, op, threshold) for op in (">", "<=") for threshold in THRESHOLDS]
        texts = {"", *TEXTS, *(value for value in values if isinstance(value, str))}
        conditions += [Missing(name), *(Equals(name, text) for text in sorted(texts))]
        categories = code.vocabulary.conditions.get_set_code(name).categories
        for size in range(2, len(categories) + 1):
            conditions += [Subset(name, members) for members in combinations(categories, size)]
        if terminal == "LITERAL":
            conditions += [condition.get_opposite() for condition in conditions]
        for condition in conditions:
            result_by_value = {value: evaluate_condition(condition, value) for value in set(values)}
            rows = frozenset(
                row
                for row, value in enumerate(case.get_certified(values))
                if result_by_value[value]
            )
            yield condition, rows, len(terminal_code.encode(condition))


def list_shortest_conditions(case, code, terminal="CONDITION"):
    """Return the bits of the shortest condition that is true on each set of certified rows."""
    shortest = {}
    for _, rows, bits in generate_conditions(case, code, terminal):
        shortest[rows] = min(shortest.get(rows, math.inf), bits)
    return shortest


def list_label_costs(case, code):
    """Return each label's bits, and its loss on each certified row."""
    terminal_code = code.vocabulary["LABEL"]
    return [
        (len(terminal_code.encode(Label(label))), case.compute_row_losses(label))
        for label in case.classes
    ]


def keep_undominated(programs):
    """Reduce (bits, branches, loss) triples to a family's result."""
    sizes = {}
    for bits, n_branches, loss in sorted(programs):
        if not any(
            other_branches <= n_branches and other_loss <= loss
            for (_, other_branches), other_loss in sizes.items()
        ):
            sizes[bits, n_branches] = loss
    return sizes


def enumerate_trees(case, code, max_depth=None, leaf_bits=1, split_bits=1):
    conditions, labels = list_shortest_conditions(case, code), list_label_costs(case, code)

    @cache
    def enumerate_subtrees(rows, depth):
        programs = [
            (bits + leaf_bits, 0, sum(losses[row] for row in rows)) for bits, losses in labels
        ]
        for inside, condition_bits in conditions.items() if depth else ():
            if rows & inside and rows - inside:
                left, right = (
                    enumerate_subtrees(rows & inside, depth - 1),
                    enumerate_subtrees(rows - inside, depth - 1),
                )
                programs += [
                    (split_bits + condition_bits + a[0] + b[0], 1 + a[1] + b[1], left[a] + right[b])
                    for a in left
                    for b in right
                ]
        return keep_undominated(programs)

    all_rows = frozenset(range(len(case.get_certified(case.labels))))
    return enumerate_subtrees(all_rows, math.inf if max_depth is None else max_depth)
