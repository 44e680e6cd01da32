"""Stopping a background command, and listing the lasting folders."""

from errandry.core.desk import Desk
from errandry.core.tool import Result
from errandry.tools.shell.spec import Nothing, Stop


def stop(args: Stop, desk: Desk) -> Result:
    desk.stop(args.handle)
    return Result("It is being stopped.")


def list_folders(_: Nothing, desk: Desk) -> Result:
    return Result("\n".join(desk.folders()) or "There are none yet.")
