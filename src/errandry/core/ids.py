"""Ids that are short enough to type, with no two letters that look alike."""

import secrets


def new_id() -> str:
    return "".join(secrets.choice("abcdefghjkmnpqrstuvwxyz23456789") for _ in range(8))
