"""Errors whose message is written for a reader: what failed, why, and what to do next."""


class ErrandryError(Exception):
    """Something the owner can understand and put right."""


class InvalidInput(ErrandryError):
    """A request that makes no sense as given."""


class NotFound(ErrandryError):
    """A request that names something which does not exist."""


class Conflict(ErrandryError):
    """A request that does not fit the present state."""


class Full(Conflict):
    """A request that a hosted home has no room for."""


class ToolError(ErrandryError):
    """A call failed and is known to have changed nothing outside. The model reads the message."""


class KitNeeded(ErrandryError):
    """Work in a cell cannot go on without the kit that the message names. It has done nothing."""
