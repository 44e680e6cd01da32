"""Bytes to typed values. It runs in cells, and the host never imports it."""

__all__: list[str] = []  # This package is private.
