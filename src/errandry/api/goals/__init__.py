"""The owner's goals and suggestions."""
