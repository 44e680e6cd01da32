"""Connecting, listing and disconnecting accounts."""
