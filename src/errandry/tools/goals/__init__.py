"""Goals, and suggestions."""
