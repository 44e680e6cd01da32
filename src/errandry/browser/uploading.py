"""Reading a file for an upload. This runs in a tool cell: the browser's own sees no folder."""

import os
import stat

from errandry.core.browsing.steps import MAX_FILE_BYTES, File, Step
from errandry.core.errors import ToolError
from errandry.core.tool import Job


def read(step: Step, _: Job) -> File:
    try:
        with open(os.open(step.text, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise ToolError(f"{step.text} is not a file.")
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ToolError(f"Cannot read {step.text}: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise ToolError(f"An upload may have at most {MAX_FILE_BYTES >> 20} MB.")
    return File(os.path.basename(step.text), data)
