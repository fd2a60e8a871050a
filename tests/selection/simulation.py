"""Shared parts of the simulations that count false certificates."""

from scipy.stats import binom


def fails_too_often(failures, delta):
    """Return whether a bound that fails with probability `delta` would rarely fail this often."""
    return binom.sf(sum(failures) - 1, len(failures), delta) < 0.01
