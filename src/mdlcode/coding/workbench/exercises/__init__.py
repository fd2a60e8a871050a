"""Seeded problem sets, their worked solutions, and checkers that accept any correct answer."""
