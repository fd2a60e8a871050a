"""Local search over rule lists with numeric outputs, on the exact loss of each row."""
