"""Install the rivals into this environment, and run every benchmark.

    python benchmarks/all.py DATA [--corels PYTHON]

docs/benchmarks.md says what DATA holds. A rival that is missing is left out, and named at the end.
"""

import argparse
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

RIVALS = {
    "pystreed": ["pystreed==1.4.0"],
    "pycontree": ["pycontree==1.0.8"],
    "imodels": ["imodels==3.0.4", "six"],
    "wittgenstein": ["wittgenstein"],
    "lightgbm": ["lightgbm"],
    "komm": ["komm"],
    "dit": ["dit"],
}


def succeeds(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)]).returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--corels", metavar="PYTHON", help="a Python 3.8 that has corels")
    options = parser.parse_args()
    missing = [
        name
        for name, packages in RIVALS.items()
        if not (find_spec(name) or succeeds("-m", "pip", "install", "--quiet", *packages))
    ]
    runs = {
        "trees": [options.data],
        "rule_lists": [options.data, *(["--corels", options.corels] if options.corels else [])],
        "certificates": [options.data],
        "regression_trees": [options.data],
        "large_trees": [options.data],
        "rule_constraints": [options.data],
        "sizes": [options.data],
        "recall": [options.data],
        "ranking": [options.data],
        "formulas": [options.data],
        "threads": [options.data],
        "planted": [],
        "anytime": [options.data],
        "grammars": [],
        "scale": [],
        "predicting": [],
        "batch": ["--kills", 20],
        "online": [],
    }
    if not {"komm", "dit"} & set(missing):
        runs["coding"] = runs["stream_codes"] = []
    failed = []
    for name, arguments in runs.items():
        print(f"\n=== {name}", flush=True)
        if not succeeds(Path(__file__).with_name(f"{name}.py"), *arguments):
            failed.append(name)
    if not options.corels:
        missing.append("corels (it needs Python 3.8: see --corels)")
    print(f"\nRivals that could not be installed: {', '.join(missing) or 'none'}")
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
