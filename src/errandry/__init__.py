"""Errandry: a self-hosted personal agent that you can leave alone.

Of its Python, only the names that `errandry.client` and `errandry.embedded` list in `__all__` are
public. Every other module is private and may change in any release, whatever its name.
"""

__all__ = ["__version__", "client", "embedded"]
__version__ = "0.1.0"
