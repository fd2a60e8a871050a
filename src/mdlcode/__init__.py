"""Small readable models with an error guarantee, selected by minimum description length.

Each name loads when it is first used, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mdlcode.errors import MDLCodeError
from mdlcode.utils import fork_guard  # noqa: F401 (importing it registers a fork hook)
from mdlcode.version import VERSION

if TYPE_CHECKING:
    from mdlcode.api import Interrupted as Interrupted
    from mdlcode.api import Selection as Selection
    from mdlcode.api import certify as certify
    from mdlcode.api import load as load
    from mdlcode.api import select as select
    from mdlcode.estimator import MDLClassifier as MDLClassifier
    from mdlcode.estimator import MDLRegressor as MDLRegressor
    from mdlcode.grammar import Grammar as Grammar
    from mdlcode.grammar import Program as Program
    from mdlcode.grammar import register_primitive as register_primitive
    from mdlcode.options import Penalty as Penalty
    from mdlcode.selection.countable import select_from as select_from

__version__ = VERSION

_MODULES = {
    "Grammar": "grammar",
    "Interrupted": "api",
    "MDLClassifier": "estimator",
    "MDLRegressor": "estimator",
    "Penalty": "options",
    "Program": "grammar",
    "Selection": "api",
    "certify": "api",
    "select_from": "selection.countable",
    "load": "api",
    "register_primitive": "grammar",
    "select": "api",
}
_PACKAGES = ["batch", "bounds", "coding", "online", "srm"]

__all__ = ["MDLCodeError"]
__all__ += [*_MODULES, *_PACKAGES]


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
