"""Erasing what is old: which tasks and notices can go, and their folders."""
