"""The options of `select`, declared once for the library, estimator, command line and batch jobs.

This package imports nothing heavy, because the command line builds its flags from it.
"""

from mdlcode.options.dataset import DatasetOptions, Pilot, Task
from mdlcode.options.declaration import Option, list_options
from mdlcode.options.select import RULE_NAMES, Penalty, SelectOptions

__all__ = [
    "RULE_NAMES",
    "DatasetOptions",
    "Option",
    "Penalty",
    "Pilot",
    "SelectOptions",
    "Task",
    "list_options",
]
