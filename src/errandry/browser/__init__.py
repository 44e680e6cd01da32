"""The broker: the program of a browser cell. It drives Chromium, and offers only a few verbs."""

__all__: list[str] = []  # This package is private.
