"""Reaching a model: providers, the inference proxy, prices, and the embedded model."""

__all__: list[str] = []  # This package is private.
