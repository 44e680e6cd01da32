"""The broker: the program of a browser cell. It drives Chromium, and offers only a few verbs."""
