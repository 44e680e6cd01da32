"""Filling in a password or a one-time code, where it belongs and nowhere else."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct, convert
from playwright.async_api import Error, Frame, Page

from errandry.browser.sight.element import Element
from errandry.browser.sight.eyes import Eyes
from errandry.core.browsing.sites import site_of
from errandry.core.browsing.steps import Filling, Step
from errandry.core.errors import ToolError

_FIND = Path(__file__).with_suffix(".js").read_text()
_PUT = Path(__file__).with_name("secret.js").read_text()
_WAITS = "(sight, one) => sight.seen(one) && !one.matches(':disabled') && one.value !== ''"
_NONE = {
    "sign_in": "There is no form to sign in with here. One that sets a password does not count.",
    "code": "There is no field for a one-time code here.",
}


class _Found(Struct, frozen=True):
    user: int | None
    secrets: list[int]
    button: int | None
    target: str


@dataclass(frozen=True)
class Form:
    """`secrets` is the field of the password or the code, or a box for each of its characters."""

    user: Element | None
    secrets: tuple[Element, ...]
    button: Element | None
    target: str

    @property
    def last(self) -> Element:
        return next(one for one in (*self.secrets[-1:], self.user) if one)

    @property
    def press(self) -> tuple[Element, Step]:
        """What sends it."""
        if self.button:
            return self.button, Step("click")
        return self.last, Step("key", text="Enter")


class Signing:
    def __init__(self, eyes: Eyes) -> None:
        self._eyes = eyes
        self._filled: list[Element] = []

    async def find(self, page: Page, purpose: str, at: Element | None) -> Form:
        """The same form whoever asks, so that the one examined is the one filled."""
        forms = []
        for where in [at] if at else [frame for frame, _ in await self._eyes.frames(page)]:
            frame = where.frame if isinstance(where, Element) else where
            if found := await self._look(where, purpose):
                forms.append((frame, found))
        if not forms:
            raise ToolError(_NONE[purpose])
        frame, found = max(forms, key=lambda pair: bool(pair[1].secrets))
        user, button, *secrets = [
            None if handle is None else await self._eyes.element(frame, handle)
            for handle in (found.user, found.button, *found.secrets)
        ]
        return Form(user, tuple(filter(None, secrets)), button, found.target)

    def check(self, form: Form, filling: Filling) -> None:
        origin, boxes = form.last.place.origin, len(form.secrets)
        if origin not in filling.origins:
            meant = ", ".join(filling.origins) or "no site"
            raise ToolError(f"This form belongs to {origin}, and that secret is for {meant}.")
        if form.target and site_of(form.target) != site_of(origin):
            there = site_of(form.target) or "no web address"
            raise ToolError(f"This form is sent to another site ({there}), so it gets no secret.")
        if not (filling.secret if boxes else filling.user):
            raise ToolError("Nothing is stored for this form. Hand over to the owner.")
        if boxes > 1 and boxes != len(_characters(filling.secret)):
            raise ToolError(f"That code does not fit these {boxes} boxes.")

    async def fill(self, form: Form, filling: Filling) -> None:
        if form.user and filling.user:
            await self._eyes.run(form.user, _PUT, bool, filling.user)
        parts = _characters(filling.secret) if len(form.secrets) > 1 else [filling.secret]
        self._eyes.hide([filling.secret, "".join(parts)])
        for field in form.secrets:
            await self._eyes.mark_secret(field)
            self._filled.append(field)
        for field, part in zip(form.secrets, parts, strict=False):
            await self._eyes.run(field, _PUT, bool, part)

    async def waits(self, form: Form) -> bool:
        """Whether the page has left what was filled in as it is."""
        with contextlib.suppress(ToolError):
            return await self._eyes.run(form.last, _WAITS, bool)
        return False

    async def sweep(self) -> bool:
        """Empties what was filled in. Says whether any of it was still there."""
        emptied = False
        while self._filled:
            with contextlib.suppress(ToolError, Error):
                emptied |= await self._eyes.run(self._filled[-1], _PUT, bool, "")
            self._filled.pop()
        return emptied

    async def _look(self, where: Element | Frame, purpose: str) -> _Found | None:
        try:
            found = await self._eyes.run(where, _FIND, object, purpose, raw=True)
        except ToolError:  # One frame that does not answer need not hide the others.
            return None
        return convert(found, _Found) if found else None


def _characters(code: str) -> list[str]:
    return [one for one in code if one.isalnum()]
