"""Bytes to typed values. Nothing here does I/O, and the host never imports it."""

__all__: list[str] = []  # This package is private.
