"""The app: pages drawn on the server from the same operations that the API serves."""

__all__: list[str] = []  # This package is private.
