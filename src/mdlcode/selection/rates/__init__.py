"""Certified limits on recall, precision and the false positive rate."""
