"""Finding memories and passages of past chats, by their words and, if wanted, by meaning."""

__all__: list[str] = []  # This package is private.
