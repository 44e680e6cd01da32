"""The process that holds the key. It has no network and no say in permissions."""

__all__: list[str] = []  # This package is private.
