"""Notices in `errandry chat`: the unseen ones at its start, and new ones as they come."""

import contextlib
import socket
import threading
from collections.abc import Callable

import msgspec

from errandry.api.notice_shapes import MAX_LISTED, Inbox, NoticeView, Sighting
from errandry.cli.notices import body, heading, older
from errandry.cli.session import Session
from errandry.core.errors import ErrandryError
from errandry.core.notices.notice import UNSEEN

AT_THE_START = 5
_RECONNECT_SECONDS = 20


class ChatNotices:
    """A new one counts as seen only once the owner types: the terminal may stand unattended.

    Those of the tasks in `followed` are not drawn, since the chat shows these tasks themselves.
    """

    def __init__(self, session: Session, say: Callable[[str, str], None]) -> None:
        self._session, self._say = session, say
        self.followed: set[str] = set()
        self._shown: set[str] = set()
        self._unconfirmed: list[str] = []
        self._drawing, self._closed = threading.Lock(), threading.Event()

    def open(self, chat: str) -> None:
        found = self._session.call("GET", f"/api/notices?limit={AT_THE_START}", Inbox)
        if more := found.unseen - len(found.notices):
            self._say(f"{older(more)} in `errandry inbox`.", "dim")
        for notice in reversed(found.notices):
            self._show(notice)
        self.confirm(chat)
        threading.Thread(target=self._listen, args=(found.position,), daemon=True).start()

    def confirm(self, chat: str) -> None:
        """The owner is there, so they have seen what was shown."""
        with self._drawing:
            ids, self._unconfirmed = self._unconfirmed[-MAX_LISTED:], []
        if ids:
            self._session.call("POST", "/api/notices/seen", list[NoticeView], Sighting(ids, chat))

    def close(self) -> None:
        with self._drawing:
            self._closed.set()

    def _listen(self, position: int) -> None:
        while not self._closed.is_set():
            with contextlib.suppress(ErrandryError):
                if self._is_hosted():
                    for name, data in self._session.stream(f"/api/events?after={position}"):
                        if name == "notice":
                            self._hear(msgspec.json.decode(data, type=NoticeView))
            self._closed.wait(_RECONNECT_SECONDS)

    def _is_hosted(self) -> bool:
        """An idle chat must not take the home over from a daemon that is being restarted."""
        if self._session.remote:
            return True
        with self._session.home.socket() as address, socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(address) == 0

    def _hear(self, notice: NoticeView) -> None:
        if notice.status in UNSEEN and notice.topic not in ("reply", "aside", "suggestion"):
            self._show(notice)

    def _show(self, notice: NoticeView) -> None:
        with self._drawing:
            if self._closed.is_set() or notice.id in self._shown:
                return
            self._shown.add(notice.id)
            self._unconfirmed.append(notice.id)
            if notice.task not in self.followed:
                self._say(f"\n{heading(self._session, notice)}", "dim")
                self._say(body(notice), "")
