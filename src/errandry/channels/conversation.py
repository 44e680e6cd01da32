"""What comes of a thing that the owner says or does on a two-way channel, whatever its kind.

A message may be heard again after a crash. So its `Heeded` goes to disk in the same commit as its
effect, or else the effect has an id that is derived from the message.
"""

import contextlib
import hashlib
import re
from collections.abc import AsyncIterator, Iterator, Sequence

from errandry.api import shapes as s
from errandry.api.cards import Cards
from errandry.api.tasks import Tasks
from errandry.channels.card_text import seal_of
from errandry.channels.commands import NO_APPROVAL, Commands, command_in, next_step, task_at_hand
from errandry.channels.line import Attachment, Heard, Rejected, TwoWay
from errandry.core import events as e
from errandry.core.channel import Channel, ChatBegun, Heeded
from errandry.core.errors import Conflict, InvalidInput, NotFound
from errandry.core.ids import LETTERS
from errandry.core.notices.notice import ActedOn, Notice, Seen
from errandry.core.quoting import named
from errandry.engine.herald import notice_sent_as
from errandry.engine.pausing import PAUSED, is_paused
from errandry.ledger.ledger import Ledger, SideEvent

MAX_FILES, MAX_FILE_BYTES = 20, 100 << 20
NO_WORDS = "I sent this without a message. Say in a line what it is, and ask what I want done."
VOICE_NOTE = "I sent a voice note in place of typing. My message is what I say in {name}."
_YES = re.compile(r"(y|yes|ok|okay|approved?|go ahead|do it|send it|👍|✅)[.!]*", re.IGNORECASE)


def mark_of(channel: Channel, heard: Heard) -> str:
    """It also is the id of a task that the message starts, so it has the letters of an id."""
    digest = hashlib.sha256(f"{channel.id} {heard.place} {heard.key}".encode()).digest()
    return "".join(LETTERS[byte % len(LETTERS)] for byte in digest[:10])


class Conversation:
    def __init__(self, ledger: Ledger, tasks: Tasks, cards: Cards) -> None:
        self._ledger, self._tasks, self._cards = ledger, tasks, cards
        self._commands = Commands(ledger, tasks)

    def see(self, channel: Channel, heard: Heard) -> None:
        if (notice := self._notice(channel, heard)) and notice.status == "delivered":
            self._ledger.arrange(Seen(notice.id))

    async def take(self, channel: Channel, line: TwoWay, heard: Heard) -> str:
        """Returns what to answer at once, if anything. What a task says comes as a notice."""
        heeded = Heeded(channel.id, mark_of(channel, heard))
        if heard.choice:
            with self._committing(heeded):
                return self._choose(heard, self._notice(channel, heard))
        with contextlib.suppress(NotFound):
            self._ledger.task(heeded.message)
            return ""
        if heard.unsupported:
            return f"I cannot read this {heard.unsupported}. Send text, a photo or a file."

        text, notice = heard.text.strip(), self._notice(channel, heard)
        about = self._ledger.task(notice.task).root if notice and notice.task else ""
        match command_in(text):
            case ("new", text):
                return await self._begin_chat(channel, line, heard, text)
            case (name, words):
                with self._committing(heeded):
                    return self._commands.run(channel, name, words, about)

        task = about if notice else task_at_hand(self._ledger, channel.chat)
        files, is_open = await self._fetch(line, heard, text), self._is_open(task)
        if is_open and not heard.quoted and all(one.spoken for one in heard.files):
            acted = [ActedOn(notice.id, "answered")] if notice and notice.topic != "card" else []
            with self._committing(heeded, *acted):
                return self._steer(task, s.Message(text or _wordless(heard), files))
        await self._start(channel, heard, text, files, notice)
        return self._and_if_paused(
            "A task under way takes no more files, so this is a new one." * bool(is_open)
        )

    def _choose(self, heard: Heard, notice: Notice | None) -> str:
        if card := next((one for one in self._cards.open() if seal_of(one) == heard.seal), None):
            with contextlib.suppress(NotFound, Conflict):  # It has expired, or its task stops.
                if heard.choice == "approve":
                    self._cards.approve(card.id, s.Approval(digest=card.digest))
                    return self._and_if_paused("Approved.")
                self._cards.deny(card.id, s.Denial())
                return self._and_if_paused("Denied.")
        how = f" {notice.outcome}." if notice and notice.outcome else ""
        return f"Too late: this card is closed, so that changed nothing.{how}"

    async def _begin_chat(self, channel: Channel, line: TwoWay, heard: Heard, text: str) -> str:
        chat, left = f"chat-{mark_of(channel, heard)}", task_at_hand(self._ledger, channel.chat)
        self._ledger.arrange(ChatBegun(channel.id, chat))
        if text or heard.files or heard.quoted:
            files = await self._fetch(line, heard, text)
            await self._start(self._ledger.channels.get(channel.id), heard, text, files, None)
        goes_on = f" Task {left} is still open. To end it: /stop {left}" if left else ""
        return self._and_if_paused(f"This is a new conversation.{goes_on}")

    def _is_open(self, task: str) -> bool:
        return bool(task) and not (
            self._ledger.task(task).ending or self._ledger.task(task).stopping
        )

    def _steer(self, task: str, message: s.Message) -> str:
        had_card = bool(self._tasks.show(task).cards)
        if had_card and _YES.fullmatch(message.text):
            return NO_APPROVAL
        view = self._tasks.say(task, message)
        withdrawn = "The card is withdrawn, and the task has your words." * had_card
        return self._and_if_paused(f"{withdrawn} {next_step(view)}".strip())

    def _and_if_paused(self, answer: str) -> str:
        return f"{answer} {PAUSED}".strip() if is_paused(self._ledger) else answer

    async def _fetch(self, line: TwoWay, heard: Heard, text: str) -> list[str]:
        """What came with the message, as the ids of uploads."""
        if len(heard.files) > MAX_FILES:
            raise InvalidInput(f"That is {len(heard.files)} files. Send {MAX_FILES} at most.")
        if len(text) > s.MAX_TEXT_CHARS:
            raise InvalidInput("That message is too long. Send it as a file.")
        files = [await self._tasks.upload(_name(one), _content(line, one)) for one in heard.files]
        if heard.quoted:
            files.append(await self._tasks.upload("forwarded.txt", _only(heard.quoted)))
        return [upload.id for upload in files]

    async def _start(
        self, channel: Channel, heard: Heard, text: str, files: list[str], notice: Notice | None
    ) -> None:
        new = s.NewTask(
            text or _wordless(heard),
            files,
            mark_of(channel, heard),
            channel.chat,
            about=notice.id if notice else None,
        )
        await self._tasks.start_from(channel.id, new)

    def _notice(self, channel: Channel, heard: Heard) -> Notice | None:
        return notice_sent_as(self._ledger, channel.id, heard.about) if heard.about else None

    @contextlib.contextmanager
    def _committing(self, *events: SideEvent) -> Iterator[None]:
        """Have these go to disk with the first commit of a task in the block. It must not await."""
        waiting = [events]

        def follow(_task: object, _said: object, new: Sequence[object]) -> Sequence[SideEvent]:
            # The label of a file is committed ahead of the message that brings it.
            early = all(isinstance(one, e.Labelled) for one in new)
            return waiting.pop() if waiting and not early else ()

        self._ledger.consequences.append(follow)
        try:
            yield
        finally:
            self._ledger.consequences.remove(follow)


def _wordless(heard: Heard) -> str:
    """What stands for the owner's words in a message that has no text."""
    if note := next((one for one in heard.files if one.spoken), None):
        return VOICE_NOTE.format(name=named(_name(note), 80))
    return NO_WORDS * bool(heard.files or heard.quoted)


def _name(file: Attachment) -> str:
    """Its end is kept, which tells its type."""
    name = file.name.rpartition("/")[2].encode(errors="replace")[-200:].decode(errors="ignore")
    return name if name.strip(".") else "file"


async def _content(line: TwoWay, file: Attachment) -> AsyncIterator[bytes]:
    too_large = Rejected(f"{named(file.name, 80)} is over {MAX_FILE_BYTES >> 20} MB.")
    if file.size > MAX_FILE_BYTES:
        raise too_large
    size = 0
    async for chunk in line.download(file):
        if (size := size + len(chunk)) > MAX_FILE_BYTES:
            raise too_large
        yield chunk


async def _only(text: str) -> AsyncIterator[bytes]:
    yield text.encode(errors="replace")
