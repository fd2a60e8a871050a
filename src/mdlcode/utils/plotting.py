"""Access to matplotlib, which is an optional dependency."""

from typing import TYPE_CHECKING

from mdlcode.errors import MDLCodeError

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def require_matplotlib() -> None:
    """Raise an error with installation instructions if matplotlib is missing."""
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise MDLCodeError("Plots need matplotlib: pip install matplotlib.") from None


def create_axes(size_inches: tuple[float, float] | None = None) -> "Axes":
    """Return the axes of a new pyplot figure."""
    require_matplotlib()
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size_inches, layout="constrained")[1]
