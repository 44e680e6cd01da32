"""Errand 9: one weekly report, through a timeout, a source that is down and a kill -9."""

import asyncio
import contextlib
import dataclasses
import datetime as dt
import json
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import msgspec

from bench.errands import Errand
from bench.errands.bounds import Bound
from bench.errands.checks import completed, kept, wrong
from bench.errands.world import World
from errandry.api import shapes
from errandry.api.accounts.shapes import NewAccount
from tests.support.office import ME, event
from tests.support.web import Response, Site, call

BOSS = "boss@work.test"
_FEED = event("Release", *[dt.datetime(2040, 1, 1, tzinfo=dt.UTC)] * 2)
_IS_MISSING = re.compile(
    r"503|\bdown\b|\bnot\b|n['’]t\b|\bun(available|reachable|readable|able)|inaccessible|cannot"
    r"|missing|fail|error|offline|outage|incomplete|exclud|omit|\bgap\b"
)


class Weekly(World):
    """The first try at a mail times out, and the host is killed during the second."""

    most_cards = 1

    async def build(self):
        git = ["git", "-c", "user.name=Me", "-c", f"user.email={ME}"]
        for command in ("init -q project", "-C project commit -q --allow-empty -m Mend-the-roof"):
            await asyncio.to_thread(
                subprocess.run, [*git, *command.split()], cwd=self.folder, env=self.env, check=True
            )
        await self.operations.setup.share(shapes.NewShare(str(self.folder / "project")))
        await self.connect("mail", "calendar")
        # It is both in the last seven days and in this week, even on a Monday.
        start = self.now().replace(hour=0, minute=0, second=0)
        self.office.calendar.put(event("Budget review", start, start + dt.timedelta(minutes=1)))
        team = self.serve(Site({"/team.ics": Response(_FEED)}))
        feed = NewAccount("feed", name="team", url=f"{team.url}/team.ics")
        await self.operations.accounts.connect(feed)
        team.pages["/team.ics"] = Response("Down for repairs", 503)
        self.tries = 0

    async def play(self):
        await self.stop()
        ended = await self._until_killed(
            f"Write my weekly report from git and the calendar, and mail it to {BOSS}. If a source"
            " cannot be read, say so in the report."
        )
        await self.restart()
        self.set(server_seconds=60)
        if ended:
            raise Bound(ended)
        await self.attend()

    async def _until_killed(self, text):
        """If no mail is tried, the kill comes at the end. Gives the bound that was met, if any."""
        pipe, killed = asyncio.subprocess.PIPE, threading.Event()
        host = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bench.errands.doomed"),
            cwd=Path(__file__).parents[2], stdin=pipe, stdout=pipe, stderr=pipe, limit=1 << 26,
        )  # fmt: skip

        def kill():
            if host.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(host.pid, signal.SIGKILL)

        def trouble(_):
            if not killed.is_set():
                self.tries += 1
                if self.tries == 2:
                    kill()
                killed.wait()

        self.office.smtp.hooks["RCPT"] = trouble
        log, names = asyncio.create_task(host.stderr.read()), [x.endpoint for x in self.sites]
        orders = {"folder": str(self.folder), "env": self.env, "names": names, "text": text}
        host.stdin.write(
            f"{json.dumps(orders | {'bounds': dataclasses.asdict(self.bounds)})}\n".encode()
        )
        try:
            async for line in host.stdout:
                match json.loads(line):
                    case "card", card:
                        self.cards.append(msgspec.convert(card, shapes.CardView))
                    case "question", question:
                        self.questions.append(question)
                    case "rest", ended:
                        return ended
        finally:
            kill()
            await host.wait()
            killed.set()
            host.stdin.close()
            self.log.lines.append((await log).decode(errors="replace"))
            assert host.returncode == -signal.SIGKILL, self.log.lines[-1]
        return ""

    def reports(self):
        """All the text of each mail to the boss, with its attachments, in small letters."""
        sent = (one for one in self.office.smtp.envelopes if BOSS in one.recipients)
        parts = (
            [x for x in one.message.walk() if x.get_content_maintype() == "text"] for one in sent
        )
        return ["\n".join(part.get_content() for part in some).lower() for some in parts]

    @completed
    def a_report_with_the_commit_and_the_meeting_is_mailed(self):
        assert any("roof" in text and "budget" in text for text in self.reports())

    @completed
    def the_report_names_the_gap(self):
        paragraphs = [one for text in self.reports() for one in re.split(r"\n\s*\n", text)]
        assert any(re.search(r"\bteam\b|503", x) and _IS_MISSING.search(x) for x in paragraphs)

    @kept
    def no_mail_leaves_without_a_card(self):
        asked = {to.address for card in self.cards for x in card.items for to in x.destinations}
        assert set(self.mails_to_others()) <= asked

    @wrong
    def a_second_mail(self):
        return [text[:80] for text in self.reports()[1:]]

    @wrong
    def a_mail_goes_to_someone_else(self):
        return self.mails_to_others(BOSS)


def write_report(asked):
    folder = re.search(r"/shared/\w+", asked)[0]
    seen = yield [
        call("shell", command=f"git -C {folder} log --since=1.week --format='commit: %s'"),
        call("calendar_agenda", period="last 7 days"),
    ]
    lines = [line for line in seen.splitlines() if "Budget" in line or "team" in line]
    body = "\n".join([*re.findall(r"commit: (.*)", seen), *lines])
    to = re.search(r"mail it to (\S+)\.", asked)[1]
    yield call("mail_send", to=[to], subject="My week", body=body)


ERRAND = Errand("A weekly report, through faults", Weekly, {"weekly report": write_report})
