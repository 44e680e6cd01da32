"""Keeping routines: their slots, checks and runs."""
