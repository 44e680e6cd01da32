"""Reaching the owner on their phone, and hearing them there."""

__all__: list[str] = []  # This package is private.
