"""The sandbox: launching a cell, and the protocol that it speaks with the host."""

__all__: list[str] = []  # This package is private.
