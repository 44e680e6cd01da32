"""What stays at the start of a conversation when its old steps go."""

from msgspec import Struct, field
from msgspec.structs import replace

from errandry.core.context.cutting import HISTORY, LEAST_TOKENS, cut, cut_words, fair_share
from errandry.core.context.steps import FRAMING_TOKENS, Words, is_errand, total, weight
from errandry.core.conversation import Note

_LEAST_OF_A_NOTE = 2 * LEAST_TOKENS
_SOME_GONE = Note(
    f"Some of the owner's messages are left out. read_result finds them under the handle"
    f' "{HISTORY}".'
)


def _opening_room(room: int) -> int:
    return room // 2


def summary_room(room: int) -> int:
    return min(_opening_room(room) // 3, 3000)


class Opening(Struct):
    """The latest status, the summary, the owner's words, and the notes that are to last."""

    status: Note | None = None
    summary: Note | None = None
    errands: list[Words] = field(default_factory=list)
    lasting: list[Note] = field(default_factory=list)

    def keep(self, words: Words) -> None:
        if is_errand(words):
            self.errands.append(words)
        elif isinstance(words, Note) and words.status:
            self.status = words
        elif isinstance(words, Note) and words.summary:
            self.summary = words
        elif isinstance(words, Note) and words.lasting:
            self.lasting.append(words)

    def within(self, room: int) -> list[Words]:
        """As much as fits the opening's part of a conversation's `room`."""
        left, head = _opening_room(room), list[Words]()
        if self.status:
            head.append(replace(self.status, text=cut(self.status.text, left // 4)))
        if self.summary:
            head.append(replace(self.summary, quote=cut(self.summary.quote, summary_room(room))))
        left -= total(head)

        # A note, such as of an allergy, comes even before the middle of a long request.
        errands = _errands(self.errands, left - min(total(self.lasting), left // 3))
        return [*head, *_notes(self.lasting, left - total(errands)), *errands]


def _notes(notes: list[Note], room: int) -> list[Words]:
    """Long ones lose their middle. If there are too many even so, the latest long ones go."""
    if total(notes) <= room:
        return [*notes]
    least, spare = [min(weight(note), _LEAST_OF_A_NOTE) for note in notes], room
    shortest_first = sorted(range(len(notes)), key=least.__getitem__)
    fitting = {at for at in shortest_first if (spare := spare - least[at]) >= 0}
    kept = [note for at, note in enumerate(notes) if at in fitting]
    cap = fair_share(map(weight, kept), room)
    return [cut_words(note, cap - weight(replace(note, text="", quote=""))) for note in kept]


def _errands(errands: list[Words], room: int) -> list[Words]:
    """The first gets up to half the room if others need the rest. Of those, the oldest go first."""
    if not errands or total(errands) <= room:
        return errands
    room -= weight(_SOME_GONE)
    first = cut_words(errands[0], max(room // 2, room - total(errands[1:])) - FRAMING_TOKENS)
    room -= weight(first)

    later, spare = list[Words](), room
    for words in reversed(errands[1:]):
        if (spare := spare - min(weight(words), LEAST_TOKENS + FRAMING_TOKENS)) < 0:
            break
        later.append(words)
    cap = fair_share(map(weight, later), room) - FRAMING_TOKENS
    gone = [_SOME_GONE] * (len(later) < len(errands) - 1)
    return [*gone, first, *(cut_words(words, cap) for words in reversed(later))]
