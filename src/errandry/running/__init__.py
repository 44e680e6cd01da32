"""What a host needs in order to be left alone: logs, word of a crash, and signs of life."""

__all__: list[str] = []  # This package is private.
