"""Optimal trees from sums of row statistics: for numeric leaves, and under constraints."""
