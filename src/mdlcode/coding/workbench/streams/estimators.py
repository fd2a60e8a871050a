"""The sequential probability estimators that adaptive codes and universal code lengths share."""

from collections.abc import Collection

from mdlcode.errors import MDLCodeError, suggest_name

MAX_ORDER = 32

# An estimator predicts (count + prior) / (total count + alphabet size * prior).
# Priors are multiplied by COUNT_SCALE, so that they are integers.
COUNT_SCALE = 2
SCALED_PRIORS = {"kt": 1, "laplace": 2}


def check_method_name(parameter: str, name: str, choices: Collection[str]) -> str:
    """Return the member of `choices` that matches `name`."""
    key = str(name).lower().replace("_", "-").replace("krichevsky-trofimov", "kt")
    if key not in choices:
        raise MDLCodeError(f"There is no {parameter} {name!r}. {suggest_name(key, choices)}")
    return key
