"""Speed-up of `auto` from threads: ``python benchmarks/threads.py DATA [--quick]``.

"balance" needs no idle cores. It is the total counted work over the sum, across the parallel
rounds, of the longest schedule of each round's families on that many threads.
"""

import argparse
import time
from pathlib import Path

import mdlcode
from mdlcode.search.driver import Search

TABLES = ["tables/german.csv", "tables/splice.csv", "medium/magic.csv.gz", "medium/adult.csv.gz"]


def record_round_work(rounds):
    """Append each family's work in each parallel round to `rounds`."""
    run_round = Search._run_round

    def run_and_record(self, *arguments):
        n_children = len(self.budget._children)
        run_round(self, *arguments)
        rounds.append([child.count_used_work() for child in self.budget._children[n_children:]])

    Search._run_round = run_and_record


def compute_balance(rounds, n_threads):
    makespan = 0
    for family_work in rounds:
        loads = [0] * n_threads
        for work in family_work:
            loads[loads.index(min(loads))] += work
        makespan += max(loads)
    return sum(map(sum, rounds)) / max(makespan, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--quick", action="store_true")
    arguments, rounds = parser.parse_args(), []
    record_round_work(rounds)
    mdlcode.select(arguments.data / TABLES[0], "label")  # loads the kernels
    print(f"{'table':24}{'1 thread':>9}{'2 threads':>10}{'ratio':>7}   balance on 2, 16")
    for name in TABLES[1:3] if arguments.quick else TABLES:
        seconds, codewords = {}, set()
        for n_jobs in (2, 1):
            rounds.clear()
            start = time.perf_counter()
            codewords.add(
                mdlcode.select(arguments.data / name, "label", n_jobs=n_jobs).codeword.to01()
            )
            seconds[n_jobs] = time.perf_counter() - start
        assert len(codewords) == 1, "The result depends on the number of threads."
        balances = "".join(f"{compute_balance(rounds, count):7.2f}" for count in (2, 16))
        print(
            f"{name:24}{seconds[1]:9.2f}{seconds[2]:10.2f}{seconds[1] / seconds[2]:7.2f}{balances}"
        )


if __name__ == "__main__":
    main()
