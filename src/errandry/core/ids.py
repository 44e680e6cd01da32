"""Ids that are short enough to type, with no two letters that look alike."""

import secrets

LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"


def new_id() -> str:
    return "".join(secrets.choice(LETTERS) for _ in range(8))
