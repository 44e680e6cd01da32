"""A goal's events and state, and how it stands."""
