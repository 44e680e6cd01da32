"""Errandry: a self-hosted personal agent that you can leave alone.

The public surface is the command line, the HTTP API, the environment variables in the manual, and
the names that `errandry.client` and `errandry.embedded` list in `__all__`. Every other module is
private and may change in any release.
"""

__all__ = ["__version__"]
__version__ = "0.1.0"
