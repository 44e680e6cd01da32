"""What models are used for, and where the owner's choice for each use is kept."""

from typing import NamedTuple

from msgspec.structs import replace

from errandry.core.settings import Settings
from errandry.inference.providers import OWN_KEY, Route, route


class Slot(NamedTuple):
    """The names of a role's two settings, and of the key for a server of the owner's own."""

    model: str
    url: str
    own_key: str

    def of(self, settings: Settings) -> tuple[str, str]:
        return getattr(settings, self.model), getattr(settings, self.url)


SLOTS: dict[str, Slot] = {
    "main": Slot("model", "model_url", OWN_KEY),
    "fallback": Slot("fallback_model", "fallback_url", "ERRANDRY_FALLBACK_KEY"),
    "subtask": Slot("subtask_model", "subtask_url", "ERRANDRY_SUBTASK_KEY"),
    "summary": Slot("summary_model", "summary_url", "ERRANDRY_SUMMARY_KEY"),
    "screen": Slot("screen_model", "screen_url", "ERRANDRY_SCREEN_KEY"),
}
HELPING = ("subtask", "summary", "screen")


def assigned(role: str, settings: Settings) -> Route | None:
    """The model for a role besides the main one. The settings that describe that do not apply."""
    spec, url = SLOTS[role].of(settings)
    if not spec:
        return None
    return route(spec, url, replace(settings, context_window=0, tool_calls="auto"))
