"""A fitted model: its record, its file, and what can be computed from it."""
