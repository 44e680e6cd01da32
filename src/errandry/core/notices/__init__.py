"""What the owner is told, and when that may interrupt them."""
