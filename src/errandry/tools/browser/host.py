"""The one browser tool that touches only the task's record."""

from errandry.core.desk import Desk
from errandry.core.tool import Result
from errandry.tools.browser.arguments import HandOver


def hand_over(args: HandOver, desk: Desk) -> Result:
    desk.ask(f"Please take over the browser in the app: {args.reason}")
    return Result("The owner was asked. When they have handed it back, read the page again.")
