"""Putting a file on the owner's disk: whole or not at all, and over another only when asked."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from errandry import durable
from errandry.core.artifacts.drafts import in_word
from errandry.core.errors import InvalidInput


def place_for(name: str, wanted: str) -> Path:
    """The owner's `wanted` path, or `name` in it if it is a folder.

    A cell chose the name, so it leads into no other folder, and is neither hidden nor an option.
    """
    if not (os.path.isdir(wanted) or wanted.endswith("/")):
        return Path(wanted)
    last = re.split(r"[/\\]", name)[-1]
    plain = "".join(char if in_word(char) or char in ".-" else "_" for char in last)
    return Path(wanted, plain.lstrip(".-") or "artifact")


@contextlib.contextmanager
def writing(place: Path, overwrite: bool) -> Iterator[IO[bytes]]:
    if overwrite and place.exists() and not place.is_file():
        raise InvalidInput(f"{place} is no plain file. Name another path.")
    with contextlib.ExitStack() as stack:
        try:
            if not overwrite:
                place.touch(exist_ok=False)  # so that no other file takes its name meanwhile
                stack.push(lambda failure, *_: place.unlink(missing_ok=True) if failure else None)
            file = stack.enter_context(durable.replacing(place))
        except FileExistsError:
            raise InvalidInput(f"{place} exists. Name another path, or add --force.") from None
        except OSError as error:
            raise InvalidInput(f"Cannot write {place}: {error.strerror}.") from None
        yield file
