"""The app's tabs, and the sections of its settings. A new page gets a line here."""

from typing import NamedTuple

from errandry.core.chat import MAIN


class Link(NamedTuple):
    """`icon` is one in icons.html. It is the current link on the paths that begin like `also`."""

    title: str
    path: str
    icon: str
    about: str = ""
    also: tuple[str, ...] = ()

    def covers(self, path: str) -> bool:
        return path == self.path or path.startswith((f"{self.path}/", *self.also))


TABS = (
    Link("Chat", "/", "chat", also=("/chats", "/browser/")),
    Link("Needs you", "/needs", "bell"),
    Link("Plans", "/plans", "clock"),
    Link("Artifacts", "/artifacts", "shapes"),
    Link("Activity", "/activity", "list", also=("/tasks",)),
    Link("Settings", "/settings", "sliders"),
)

SETTINGS = (
    Link("Profile", "/settings/profile", "person", "Your name, time zone and instructions"),
    Link("Memory", "/settings/memory", "note", "What it remembers across chats"),
    Link("Accounts", "/settings/accounts", "mail", "Mail, calendars and contacts"),
    Link("Models", "/settings/models", "spark", "Which model does the thinking"),
    Link("Grants", "/settings/grants", "shield", "What may happen without asking"),
    Link("Secrets", "/settings/secrets", "key", "Keys that the agent can use but never see"),
    Link("Logins", "/settings/logins", "window", "Sites that the browser can sign in to"),
    Link("Wallet", "/settings/wallet", "card", "What it pays with, once you approve"),
    Link("Shared folders", "/settings/folders", "folder", "Your files that it may work on"),
    Link("Skills", "/settings/skills", "list", "Manuals that it reads for some errands"),
    Link("Extensions", "/settings/extensions", "grid", "MCP servers, and connectors"),
    Link("Budgets", "/settings/budgets", "coin", "What it may spend on the model"),
    Link("Channels", "/settings/channels", "send", "Where and when it reaches you"),
    Link("Devices", "/settings/devices", "phone", "Signed-in browsers, and pairing a phone"),
)


def chat_path(chat: str) -> str:
    return "/" if chat == MAIN else f"/chats/{chat}"


def section_of(path: str) -> Link:
    return next(link for link in SETTINGS if link.covers(path))
