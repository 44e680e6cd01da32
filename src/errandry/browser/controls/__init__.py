"""What an element of a live page would do if it were worked. Start at `reading`."""
