"""What the owner can do, as typed operations, and the HTTP API over them."""

__all__: list[str] = []  # This package is private.
