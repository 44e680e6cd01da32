"""What the owner pays with: a stored card, or single-use cards from an issuer."""
