"""Request + labels + grants -> allow, ask or deny, with a reason. Nothing here does I/O."""

__all__: list[str] = []  # This package is private.
