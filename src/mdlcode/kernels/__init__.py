"""Numba building blocks that any engine over packed bits can use."""
