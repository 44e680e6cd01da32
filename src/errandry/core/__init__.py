"""Events, task state, labels and the tool contract. Nothing here does I/O."""

__all__: list[str] = []  # This package is private.
