"""A plot of sample error, penalty and their sum against the class index."""

from typing import TYPE_CHECKING

from mdlcode.srm.rule import ClassResult, find_best_class
from mdlcode.utils.plotting import create_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# With more classes the markers overlap, so the plot omits them and uses a logarithmic axis.
_MAX_MARKERS = 60
_ATTRIBUTE_BY_LABEL = {"sample error": "error", "penalty": "penalty", "sum": "objective"}


def plot_classes(classes: list[ClassResult], title: str, ax: "Axes | None") -> "Axes":
    """Draw the classes of one family on `ax`, or on a new figure."""
    ax = ax or create_axes()
    from matplotlib.ticker import MaxNLocator

    has_markers, best_class = len(classes) <= _MAX_MARKERS, find_best_class(classes)
    indices = [fitted_class.n for fitted_class in classes]
    for label, attribute in _ATTRIBUTE_BY_LABEL.items():
        values = [getattr(fitted_class, attribute) for fitted_class in classes]
        ax.plot(indices, values, marker="." if has_markers else "", label=label)
    # Matplotlib would read text between dollar signs as mathematics.
    best_label = best_class.name.replace("$", r"\$")
    ax.plot([best_class.n], [best_class.objective], "k*", markersize=12, label=best_label)
    if has_markers:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        ax.set_xscale("log")
    ax.set(xlabel="class n", ylabel="error", ylim=(0, None), title=title)
    ax.legend()
    return ax
