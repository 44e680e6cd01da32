"""Asking the owner for a secret or a yes, at a terminal or through a pipe."""

import sys

import click

from errandry.core.errors import InvalidInput

_MAX_BYTES = 1 << 16


def read_secret(
    prompt: str, *, twice: bool = False, optional: bool = False, one_line: bool = False
) -> str:
    """From the keyboard without an echo, or from a pipe. Never from an argument, which ps shows."""
    if sys.stdin.isatty():
        typed: str = click.prompt(
            prompt, "" if optional else None, hide_input=True, confirmation_prompt=twice,
            show_default=False, err=True,
        )  # fmt: skip
        return typed
    if one_line:  # Without a buffer, so that what follows stays in the pipe for its own reader.
        with open(0, "rb", buffering=0, closefd=False) as pipe:
            data = pipe.readline(_MAX_BYTES)
    else:
        data = sys.stdin.buffer.read(_MAX_BYTES)
    try:
        return data.decode("utf-8-sig").strip("\r\n")
    except UnicodeError:
        raise InvalidInput("Standard input is not UTF-8 text. Save it as UTF-8.") from None


def confirm(question: str, without_a_terminal: str) -> None:
    """Raises unless the answer is yes."""
    if not sys.stdin.isatty():
        raise InvalidInput(without_a_terminal)
    click.confirm(question, abort=True, err=True)
