"""One package for each capability. A package whose `spec.py` lists TOOLS needs no other wiring."""

__all__: list[str] = []  # This package is private.
