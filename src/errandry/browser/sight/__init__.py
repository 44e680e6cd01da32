"""What the agent sees of a page: only what a person would, and never a secret."""
