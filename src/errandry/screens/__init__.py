"""Plain rules over what goes to the model and what would leave, without I/O. They only find."""

__all__: list[str] = []  # This package is private.
