"""The engine for rule lists and rule sets. A set is a list whose rules all predict one output."""
