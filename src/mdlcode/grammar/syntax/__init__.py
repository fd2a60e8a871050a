"""Parsers and checks of grammar files and program text."""
