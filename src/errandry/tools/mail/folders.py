"""An account's folders, and which one a name or a word such as "archive" means."""

from dataclasses import dataclass
from difflib import get_close_matches

from errandry.core.errors import ToolError
from errandry.formats.mail.headers import mail_line

INBOX = "INBOX"
# For each role of RFC 6154, its usual names on servers that declare none. The first is for making.
_NAMES = {
    "sent": ("Sent", "Sent Items", "Sent Messages", "Sent Mail", "Gesendet", "Envoyés", "Enviados"),
    "drafts": ("Drafts", "Draft", "Entwürfe", "Brouillons", "Borradores"),
    "archive": ("Archive", "Archives", "Archiv", "Archivo"),
    "junk": ("Junk", "Spam", "Junk Email", "Junk E-mail", "Bulk Mail"),
    "trash": ("Trash", "Deleted Items", "Deleted Messages", "Bin", "Papierkorb", "Corbeille"),
}
_ROLES = {name.casefold(): role for role, names in _NAMES.items() for name in names}


@dataclass(frozen=True)
class Folders:
    """`attributes` are by folder, in lower case and without the backslash.

    `prefix` is what the owner's own folders start with on some servers, such as "INBOX.".
    """

    attributes: dict[str, frozenset[str]]
    delimiter: str
    prefix: str
    gmail: bool

    @property
    def all_mail(self) -> str | None:
        """Gmail's view of every message. What is only there counts as archived."""
        return self._declared("all") if self.gmail else None

    def special(self, role: str) -> str | None:
        if declared := (role == "archive" and self.all_mail) or self._declared(role):
            return declared
        return next(filter(None, map(self._named, _NAMES[role])), None)

    def roles(self) -> dict[str, str]:
        return {name: role for role in _NAMES if (name := self.special(role))}

    def existing(self, words: str) -> str:
        if name := self._meant(words):
            return name
        near = get_close_matches(words, [self.shown(name) for name in self.attributes], 10, 0)
        raise ToolError(f"There is no folder {words!r}. There are: {', '.join(near)}.")

    def target(self, words: str) -> str:
        """The folder that is meant, or the name to make it under."""
        if name := self._meant(words):
            return name
        levels = [level.strip() for level in words.split("/")]
        if not all(levels) or "*" in words or "%" in words:
            raise ToolError(
                f"Cannot make a folder {words!r}. Leave out * and %, and write a folder inside "
                "another as Bills/2027."
            )
        if words.casefold() in _NAMES:
            return self.prefix + _NAMES[words.casefold()][0]
        parent = self._named("/".join(levels[:-1]))
        name = self.delimiter.join([parent, levels[-1]] if parent else levels)
        return name if name.startswith(self.prefix) else self.prefix + name

    def everywhere(self) -> list[str]:
        """All but the trash and junk, and the views that would show a message a second time."""
        if self.all_mail:
            return [self.all_mail]
        skipped = {self.special("trash"), self.special("junk")}
        views = {"all", "flagged", "important"}
        return [n for n, has in self.attributes.items() if n not in skipped and not has & views]

    def shown(self, name: str) -> str:
        return mail_line(name.removeprefix(self.prefix).replace(self.delimiter, "/"))

    def _meant(self, words: str) -> str | None:
        role = _ROLES.get(words.casefold())
        if words.casefold() in _NAMES and role:
            return self.special(role)
        return self._named(words) or (self.special(role) if role else None)

    def _declared(self, role: str) -> str | None:
        return next((name for name, has in self.attributes.items() if role in has), None)

    def _named(self, words: str) -> str | None:
        if words in self.attributes:
            return words
        fitting = [n for n in self.attributes if self.shown(n).casefold() == words.casefold()]
        exact = [name for name in fitting if self.shown(name) == words]
        if len(exact or fitting) > 1:
            raise ToolError(f"{words!r} could be {' or '.join(map(repr, fitting))}. Say which.")
        return next(iter(exact or fitting), None)
