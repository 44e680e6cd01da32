"""The event log, its projections and its migrations."""

__all__: list[str] = []  # This package is private.
