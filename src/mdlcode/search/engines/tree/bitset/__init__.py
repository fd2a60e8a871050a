"""Exact tree search on packed conditions."""
