"""Exact, anytime search: one parametric driver, and an engine for each grammar pattern."""
