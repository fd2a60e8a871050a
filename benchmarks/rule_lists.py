"""Rule lists beside CORELS: ``python benchmarks/rule_lists.py DATA [--corels PYTHON]``.

DATA contains binary/. CORELS needs Python 3.8, so it runs in the interpreter given, which
must have the package `corels`. Both minimise errors / rows + c · rules, and run to the proof. A
time is that of the whole `select` or `fit` call on one thread, warm: CPU seconds, best of a few.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from trees import read_tables, report_mean, run_mdlcode

TIMEOUT_SECONDS = 30

# The table, the maximum number of conditions per rule, and c.
RUNS = [
    ("mushroom", 1, 0.01),
    ("kr-vs-kp", 1, 0.01),
    ("heart-cleveland", 1, 0.025),
    ("compas", 1, 0.002),
    ("tic-tac-toe", 1, 0.02),
    ("vote", 1, 0.005),
    ("hypothyroid", 1, 0.002),
    ("australian-credit", 1, 0.015),
    ("compas", 2, 0.02),
    ("vote", 2, 0.015),
]

CORELS = """
import json, sys, time
import numpy as np
from corels import CorelsClassifier

table, max_literals, c = np.load(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
cells, labels = table["cells"].astype(np.uint8), table["labels"].astype(np.uint8)
model = CorelsClassifier(c, n_iter=10**9, verbosity=[], max_card=max_literals, min_support=c)
times = []
while len(times) < 5 and sum(times) < 2:
    start = time.process_time()
    model.fit(cells, labels)
    times.append(time.process_time() - start)
n_errors = int((model.predict(cells) != labels).sum())
print(json.dumps([min(times), n_errors + c * len(labels) * (len(model.rl().rules) - 1)]))
"""


def run_corels(python, table, max_literals, c):
    """Return its seconds and its objective in errors, or None if it does not finish."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table.npz")
        np.savez(path, cells=table.features, labels=table.labels)
        command = [python, "-c", CORELS, path, str(max_literals), str(c)]
        try:
            run = subprocess.run(command, capture_output=True, check=True, timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            return None
    return json.loads(run.stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--corels", metavar="PYTHON")
    arguments = parser.parse_args()
    print(
        f"{'table':20}{'to a rule':>10}{'c':>7}{'objective':>11}{'ours, s':>9}{'CORELS':>9}  ratio"
    )
    ratios = []
    for name, max_literals, c in RUNS:
        (table,) = read_tables(arguments.data / "binary", [name])
        table = table._replace(penalty=c * len(table.labels))
        outcome = run_mdlcode(table, grammar="rule_list", max_conditions=max_literals)
        assert outcome.lower_bound == outcome.objective
        line = f"{name:20}{max_literals:10}{c:7}{outcome.objective:11.2f}{outcome.seconds:9.3f}"
        if arguments.corels and (
            corels_result := run_corels(arguments.corels, table, max_literals, c)
        ):
            seconds, objective = corels_result
            assert abs(objective - outcome.objective) < 1e-6, (name, outcome, objective)
            ratios.append(seconds / outcome.seconds)
            line += f"{seconds:9.3f}{ratios[-1]:7.1f}"
        elif arguments.corels:
            line += f"{f'> {TIMEOUT_SECONDS}':>9}"
        print(line, flush=True)
    report_mean(ratios)


if __name__ == "__main__":
    main()
