"""The only way out of a cell: the proxy, the address guard, and the swap of secrets."""

__all__: list[str] = []  # This package is private.
