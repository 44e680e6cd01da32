"""Seven days in one chat, and the cards that they cost."""
