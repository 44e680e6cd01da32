"""Advancing tasks: thinking, deciding, effects and their reconciliation, and the clock."""

__all__: list[str] = []  # This package is private.
