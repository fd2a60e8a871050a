"""Recovery of the Feynman formulas from 1,000 rows, on one thread.

python benchmarks/formulas.py DATA_DIRECTORY [--quick] [--rule compress] [--noise 0.01] [--operon]

A formula is recovered if 1 − R² < 1e-8 on new noise-free rows. With noise the limit is 1e-5, and
the program must read the columns no more often than the formula does with its powers written out.
"""

import argparse
import csv
import re
from pathlib import Path
from time import process_time

import numpy as np

import mdlcode

N_ROWS = 1000
FUNCTIONS = {name: getattr(np, name) for name in ("exp", "sqrt", "sin", "cos", "tanh", "arcsin")}
FUNCTIONS |= {"ln": np.log, "pi": np.pi}


def draw_rows(record, rng):
    columns = {
        name: rng.uniform(float(record[f"v{i}_low"]), float(record[f"v{i}_high"]), N_ROWS)
        for i in range(1, 11)
        if (name := record[f"v{i}_name"])
    }
    return columns, eval(record["Formula"], {"__builtins__": {}, **FUNCTIONS}, columns)


def count_reads(record, columns):
    matches = re.findall(r"([A-Za-z_]\w*)(?:\*\*(\d))?", record["Formula"])
    return sum(int(power or "1").bit_count() for name, power in matches if name in columns)


def fit_mdlcode(columns, targets, arguments):
    options = {"rule": arguments.rule} if arguments.rule else {}
    if arguments.seconds:
        options["time_limit"] = arguments.seconds
    result = mdlcode.select(columns, targets, "expression", n_jobs=1, **options)
    program = result.program
    return result.predict, len(program.tokens), program.size, " ".join(str(program).split())


def fit_operon(columns, targets, arguments):
    from pyoperon.sklearn import SymbolicRegressor

    def stack_columns(named_columns):
        return np.column_stack(list(named_columns.values()))

    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,sqrt,square,exp,log,sin,cos,constant,variable",
        objectives=["r2", "length"],
        model_selection_criterion="minimum_description_length",
        optimizer_iterations=10,
        generations=10**6,
        max_evaluations=10**9,
        max_time=int(arguments.seconds or 5),
        n_threads=1,
        random_state=0,
    ).fit(stack_columns(columns), targets)
    return lambda new: model.predict(stack_columns(new)), model.stats_["model_length"], 0, ""


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--quick", action="store_true", help="every twelfth formula")
    parser.add_argument("--start", type=int, default=0, help="index of the first formula")
    parser.add_argument("--step", type=int, default=4)
    parser.add_argument("--rule")
    parser.add_argument("--seconds", type=float, default=5, help="0 for the default budget")
    parser.add_argument("--noise", type=float, default=0, help="in standard deviations")
    parser.add_argument("--operon", action="store_true", help="run pyoperon instead")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    with (arguments.data_directory / "feynman.csv").open(encoding="utf-8-sig") as file:
        records = list(csv.DictReader(file))
    records = records[arguments.start :: 12 if arguments.quick else arguments.step]
    fit_model, node_counts = fit_operon if arguments.operon else fit_mdlcode, []
    for record in records:
        rng = np.random.default_rng(int(record["Number"]))
        columns, targets = draw_rows(record, rng)
        targets = targets + arguments.noise * targets.std() * rng.normal(size=N_ROWS)
        start_time = process_time()
        predict, n_nodes, size, text = fit_model(columns, targets, arguments)
        seconds = process_time() - start_time
        new_columns, expected = draw_rows(record, rng)
        unexplained = np.mean((predict(new_columns) - expected) ** 2) / expected.var()
        is_recovered = unexplained < 1e-8
        if arguments.noise:
            is_recovered = unexplained < 1e-5 and size <= count_reads(record, columns)
        node_counts += [n_nodes] * int(is_recovered)
        print(
            f"{record['Filename']:10}{'yes' if is_recovered else 'no':4}{unexplained:8.0e}"
            f"{seconds:5.1f} s{n_nodes:4} nodes  {text[:110]}",
            flush=True,
        )
    print(f"Recovered {len(node_counts)} of {len(records)}, in {np.mean(node_counts):.1f} nodes.")


if __name__ == "__main__":
    main()
