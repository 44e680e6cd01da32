"""A home as one encrypted file, and that file as a home again."""
