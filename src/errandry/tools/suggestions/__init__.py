"""Offering the owner something that could be done."""
