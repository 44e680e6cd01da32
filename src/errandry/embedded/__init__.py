"""Errandry inside your own program, with your functions as tools. Only `__all__` is public."""

from errandry.core.errors import ToolError
from errandry.embedded._declaring import tool
from errandry.embedded._hosting import Errandry

__all__ = ["Errandry", "ToolError", "tool"]
