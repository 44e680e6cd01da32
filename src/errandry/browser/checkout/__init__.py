"""The order on a live page, and its form for a card."""
