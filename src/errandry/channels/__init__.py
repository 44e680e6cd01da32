"""Reaching the owner on their phone, and hearing them there."""
