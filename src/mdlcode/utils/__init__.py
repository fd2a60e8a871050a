"""Validation, formatting and file output that every layer shares."""
