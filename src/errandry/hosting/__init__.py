"""Hosting many owners: workers take turns at their homes, whose ledgers are on PostgreSQL."""

__all__: list[str] = []  # This package is private.
