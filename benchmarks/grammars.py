"""Listing, scoring and searching any grammar. Times are CPU seconds on one thread.

python benchmarks/grammars.py [listing] [scoring] [planted]
"""

import sys
from collections import deque
from itertools import islice
from time import process_time

import numpy as np

import mdlcode
from mdlcode.dataset import load_dataset
from mdlcode.grammar import as_grammar
from mdlcode.kernels.work_counter import create_work_counter
from mdlcode.losses.matrix import LossMatrix
from mdlcode.options.dataset import DatasetOptions
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.registry import list_families
from mdlcode.search.objective import PenaltyWeights
from mdlcode.search.problem import SearchProblem

N_LISTED = 3_000_000
GENERAL_DNF = """
model: if(terms, LABEL, LABEL)
terms: term | or(term, terms)
term: LITERAL | and(LITERAL, term)
"""
GENERAL_TREE = "tree: LABEL @1 | if(CONDITION, tree, tree) @2 | if(INTERVAL, LABEL, LABEL) @2"
TWO_SIDED = """
model: if(le(value, value), LABEL, LABEL)
value: COLUMN | INT | add(value, value) | sub(value, value) | mul(value, value)
"""


def measure_listing():
    rng = np.random.default_rng(0)
    data, labels = rng.normal(size=(1024, 8)), rng.random(1024) < 0.5
    for name in ("auto", "tree", "formula", "parity", "arithmetic"):
        code = as_grammar(name).bind(data, labels)
        started = process_time()
        deque(islice(code.programs(), N_LISTED), maxlen=0)
        print(f"listing {name:12}{N_LISTED / (process_time() - started) / 1e6:7.1f} million/s")


def measure_scoring():
    """Time the exact enumeration on random labels, including its cache. Report the best of 3."""
    rng = np.random.default_rng(0)
    booleans, numbers = rng.random((1024, 20)) < 0.5, rng.integers(-20, 21, (1024, 4))
    for name, data, work in [
        ("formula", booleans, 1e9),
        ("parity", booleans, 3e8),
        ("arithmetic", numbers, 1e9),
        ("screened", numbers, 1e9),
    ]:
        is_screened = name == "screened"
        grammar = as_grammar("arithmetic" if is_screened else name)
        dataset = load_dataset(data, rng.random(1024) < 0.5, DatasetOptions(pilot=0).validate())
        sample = dataset.split_at_pilot(dataset.draw_pilot_indices())
        code = mdlcode.grammar.ProgramCode(grammar.rules, grammar.start, sample.vocabulary)
        problem = SearchProblem(
            code,
            sample.certified.table,
            LossMatrix(
                sample.certified.labels.codes, 1 - np.eye(2), sample.certified.labels.values
            ),
        )
        seconds = np.inf
        for _ in range(3):
            engine = list_families(grammar)[0].pattern.create_engine(problem, EngineConfig(1))
            work_counter, started = create_work_counter(int(work)), process_time()
            for stage in engine.create_stage_queues(True)[1 if is_screened else -1]:
                engine.solve_penalised(stage.setting, PenaltyWeights(1), np.inf, work_counter)
                if work_counter.used >= work_counter.limit:
                    break
            seconds = min(seconds, process_time() - started)
        count = engine.screener.n_screened if is_screened else engine.enumerator.n_scored
        print(
            f"scoring {name:12}{count / seconds / 1e6:7.2f} million/s, {count:,} in all, "
            f"{seconds * 1e9 / work_counter.used:.2f} ns for a unit of work"
        )


def measure_planted():
    rng = np.random.default_rng(1)
    booleans, points = rng.integers(2, size=(2000, 20)), rng.integers(-7, 8, (2000, 2))
    reals, wide = rng.random((5000, 10)), rng.integers(-7, 8, (2000, 6))
    a, b, c, d, e, f = reals.T[:6]
    parity, circle = booleans[:, [2, 7, 11, 18]].sum(axis=1) % 2 == 1, (points**2).sum(axis=1) <= 25
    dnf = (a > 0.5) & (b < 0.6) & (c > 0.3) | (d > 0.7) & (e > 0.4) | (f < 0.2) & (a < 0.5)
    cases = [
        ("parity of 4 in 20", "parity", booleans, parity, 0.1),
        ("parity of 4 in 20", "formula", booleans, parity, 0.1),
        ("circle", "arithmetic", points, circle, 0),
        ("circle", "polynomial", points, circle, 0),
        ("circle", TWO_SIDED, points, circle, 0),
        ("circle in 6 columns", "arithmetic", wide, (wide[:, 1:3] ** 2).sum(axis=1) <= 25, 0),
        ("conjunction", "conjunction", reals, (reals[:, :5] > 0.2).all(axis=1), 0.05),
        ("box", "box", reals, (abs(reals[:, :3] - 0.5) < 0.35).all(axis=1), 0.05),
        ("3 terms", "dnf", reals, dnf, 0.05),
        ("3 terms", GENERAL_DNF, reals, dnf, 0.05),
        ("3 terms", "formula", reals, dnf, 0.05),
        ("3 terms", GENERAL_TREE, reals, dnf, 0.05),
    ]
    for title, source, data, expected, noise in cases:
        grammar = mdlcode.Grammar.from_text(source) if ":" in source else as_grammar(source)
        labels = expected ^ (rng.random(len(expected)) < noise)
        started = process_time()
        result = mdlcode.select(data, labels, grammar, n_jobs=1)
        seconds, error_rate = process_time() - started, (result.predict(data) != expected).mean()
        print(
            f"{title:20}{grammar.name:12}{seconds:5.1f} s, {error_rate:5.1%} off the planted rule, "
            f"{result.length_bits} bits, objective {result.objective:.4f}, "
            f"{'optimal' if result.optimal else 'searched ' + result.proved}"
        )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["listing", "scoring", "planted"]:
        {"listing": measure_listing, "scoring": measure_scoring, "planted": measure_planted}[name]()
