"""What working an element of a page is meant to do, and what is at stake. Start at `intent`."""
