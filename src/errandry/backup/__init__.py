"""A home as one encrypted file, and that file as a home again."""

__all__: list[str] = []  # This package is private.
