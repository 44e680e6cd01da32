"""What a step would do on the page as it stands, for the sentinel and for a card."""

import base64
import hashlib
from dataclasses import dataclass

import msgspec
from msgspec import Struct

from errandry.core.browsing.sights import Control
from errandry.core.browsing.sites import domain_of, site_of
from errandry.core.browsing.stakes import Stakes
from errandry.core.browsing.steps import File, Filling, Place, Step
from errandry.core.conversation import Image
from errandry.core.errors import ErrandryError, InvalidInput, ToolError
from errandry.core.http import Url
from errandry.core.quoting import named, one_line
from errandry.core.task import Task
from errandry.core.tool import Action, Preview
from errandry.engine.browsing.logins import Logins
from errandry.engine.browsing.session import Session
from errandry.engine.callouts import Callouts

_DOING = {
    "click": "Click", "double_click": "Double-click", "hover": "Point at", "download": "Download",
    "dialog": "Answer", "type": "Type into", "select": "Choose in", "upload": "Upload a file to",
    "key": "Press a key on", "sign_in": "Sign in with", "code": "Enter a one-time code into",
    "pay": "Click",
}  # fmt: skip


class Aim(Struct, frozen=True):
    """All that the decision on a step rests on. The step is taken only while this holds."""

    place: Place | None
    site: str
    link: str = ""
    file: str = ""


@dataclass
class Examined:
    preview: Preview
    control: Control | None
    filling: Filling | None = None


@dataclass
class Examiner:
    logins: Logins
    callouts: Callouts

    def opening(self, task: Task, step: Step, action: Action, signed_in: frozenset[str]) -> Preview:
        site = site_of(step.text)
        signs_in = site not in signed_in and bool(self.logins.at(site)) and not task.only
        stakes = Stakes(True, True, signed_in=signs_in or site in signed_in, signs_in=signs_in)
        return Preview("", "", action=action, stakes=stakes)

    async def examine(self, session: Session, step: Step) -> Examined:
        """Changes nothing. The filling of a sign-in still lacks its password."""
        if step.verb == "code":
            return await self._code(session, step)
        control = await session.browser.examine(step)
        if control.intent == "pay" and (total := (await session.browser.checkout(step)).total_text):
            raise ToolError(f"This would pay {one_line(total, 80)}. Use browser_pay for that.")
        if step.verb == "double_click" and control.commits:
            raise ToolError("A double click could send this twice. Click it once.")
        origin, file = origin_of(control), None
        signed_in, content = site_of(origin) in session.memo.signed_in, list[tuple[str, str]]()
        if step.verb == "sign_in":
            user = self._user(origin)
            stakes = Stakes(True, seen="new", signed_in=True, signs_in=True)
            action = Action(f"Sign in to {origin} as {named(user, 100)}", (origin,))
            return _examined(action, stakes, control, Filling((origin,), user))
        if step.verb == "upload":
            file = await session.upload(step)
            content.append(("File", f"{step.text} ({len(file.data):,} bytes)"))
        elif step.text or step.verb == "type":
            content.append(({"select": "Choice", "key": "Key"}.get(step.verb, "Text"), step.text))
        # A click is a choice among what the page offers, as following a link is.
        chosen = step.verb == "key" or not content
        leaves = chosen and site_of(control.link) not in ("", site_of(origin))
        away = control.link if leaves else ""
        stakes = Stakes(True, True, "" if away else "link" if chosen else "new", signed_in)
        action = Action(_words_for(step, control.place), (away or origin,), tuple(content))
        return _examined(action, stakes, control, Filling(file=file) if file else None)

    async def _code(self, session: Session, step: Step) -> Examined:
        try:
            found = await self.callouts.confide(step.text)
        except InvalidInput as error:
            raise ToolError(str(error)) from None
        except ErrandryError:  # The account's own words would be private.
            raise ToolError("No code has that reference. Copy it from the mail again.") from None
        sender = found.people[0][0] if found.people else "an unknown sender"
        link = Url.linked(found.text, "")
        control = None if link else await session.browser.examine(step)
        origin = origin_of(control) if control else link.origin if link else ""
        # A code that goes to another site than it came from is how an account is stolen.
        mail_host = sender.rpartition("@")[2].strip("[]")
        theirs = domain_of(mail_host) == domain_of(Url.parse(origin).host)
        summary = f"Open a sign-in link to {origin}"
        summary = _words_for(step, control.place) if control else summary
        action = Action(summary, (origin,), (("From a mail by", sender),))
        stakes = Stakes(True, seen="new", signed_in=True, signs_in=True)
        examined = _examined(action, stakes, control, Filling((origin,), secret=found.text))
        examined.preview = msgspec.structs.replace(
            examined.preview, reveals_secret=bool(link) or not theirs
        )
        return examined

    def _user(self, origin: str) -> str:
        there = [login for login in self.logins.at(site_of(origin)) if login.password]
        if login := next((login for login in there if login.origin == origin), None):
            return login.body or ""
        others = f" (only for {', '.join(login.origin for login in there)})" * bool(there)
        raise ToolError(
            f"The owner has stored no password for {origin}{others}. Never ask for one in the chat."
            f" They can add it in the app, at /settings/logins?site={origin}, or sign in by hand"
            " after browser_hand_over."
        )


def origin_of(control: Control) -> str:
    """A frame that has no address of its own belongs to the page around it."""
    for url in (control.frame, control.place.origin, control.url):
        if site_of(url):
            return Url.parse(url).origin
    raise ToolError("This page is not on the web. Open one with browser_open.")


def image_of(jpeg: bytes) -> Image | None:
    return Image("image/jpeg", base64.b64encode(jpeg).decode()) if jpeg else None


def _words_for(step: Step, place: Place) -> str:
    what = f"{one_line(place.role, 30)} {named(place.name, 80)}" if place.name else place.role
    return f"{_DOING[step.verb]} {what} on {place.origin}"


def _examined(
    action: Action, stakes: Stakes, control: Control | None, filling: Filling | None
) -> Examined:
    place, file = control.place if control else None, filling.file if filling else None
    aim = Aim(
        place, site_of(origin_of(control)) if control else "", action.destinations[0], _sum(file)
    )
    preview = Preview("", msgspec.json.encode(aim).decode(), action=action, stakes=stakes)
    return Examined(preview, control, filling)


def _sum(file: File | None) -> str:
    return hashlib.sha256(file.data).hexdigest() if file else ""
