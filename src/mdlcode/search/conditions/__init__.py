"""Candidate conditions and their values on the rows. No other search package reads a table."""
