"""The agent: turns a prompt into a request to a model, and the model's output into a proposal.

It runs in a cell with no network, no keys and no records. `think` is the place to start reading.
"""

__all__: list[str] = []  # This package is private.
