"""Counting, listing and ranking the programs of a code."""
