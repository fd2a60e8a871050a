"""Conversion of text to numbers, dates and categories."""
