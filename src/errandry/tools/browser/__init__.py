"""A real browser, through a few verbs."""
