"""Heavy libraries and models, set up on first need. A module that has a `KIT` declares one."""

__all__: list[str] = []  # This package is private.
