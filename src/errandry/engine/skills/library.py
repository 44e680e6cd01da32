"""The skills that there are, and the events that add, approve and remove one."""

from collections.abc import Sequence

from msgspec.structs import replace

from errandry.core.errors import InvalidInput, NotFound
from errandry.core.ids import new_id
from errandry.core.labels import CLEAN, Labels
from errandry.core.notices.notice import ActedOn, notice_id
from errandry.core.skills import skill as k
from errandry.core.skills.bundle import Bundle, slug
from errandry.core.skills.skill import Skill
from errandry.engine.skills.shipped import shipped
from errandry.ledger.chain import Row
from errandry.ledger.ledger import Ledger, SideEvent

_MAX_SKILLS = 1000


def notice_of(draft: str) -> str:
    return notice_id("skill", draft)


def called(key: str, skills: Sequence[Skill]) -> list[Skill]:
    """An id comes first, or a skill could take another's id for its name, and so its place."""
    name = slug(key)
    return [one for one in skills if one.id == name] or [x for x in skills if x.name == name]


class Library:
    """Among those that are not drafts, a name stands for one skill. The owner's hides ours."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def all(self) -> list[Skill]:
        """All but the removed, by name."""
        kept = self._ledger.skills.all("draft", "active", "off")
        own = [one for one in kept if one.by != k.SHIPPED]
        off = {one.id for one in kept if one.status == "off"}
        taken = {one.name for one in own if one.status != "draft"}
        ours = [
            replace(one, status="off") if one.id in off else one
            for one, _ in shipped().values()
            if one.name not in taken
        ]
        return sorted(own + ours, key=lambda one: (one.name, one.made_at))

    def active(self) -> list[Skill]:
        return [one for one in self.all() if one.status == "active"]

    def usable(self, key: str) -> Skill | None:
        """The active one with this id or name."""
        return next(iter(called(key, self.active())), None)

    def bundle(self, skill: Skill) -> Bundle:
        if skill.by == k.SHIPPED:
            return shipped()[skill.id][1]
        added = next(event for _, event in self._ledger.skills.history(skill.id))
        if not isinstance(added, k.Added) or added.body is None:
            raise NotFound(f"Skill {skill.id} has been forgotten.")
        return added.body

    def adding(
        self, bundle: Bundle, by: str, task: str = "", labels: Labels = CLEAN, key: str = ""
    ) -> tuple[Skill, list[SideEvent]]:
        """The owner's replaces any of its name. A draft replaces only its own task's."""
        added = k.Added(key or new_id(), by, task, labels, bundle)
        new, there = Skill.begin(self._ledger.now(), added), self.all()
        replaced = [
            old
            for old in there
            if old.name == new.name and old.by != k.SHIPPED and _gives_way(old, new)
        ]
        if not replaced and sum(one.by != k.SHIPPED for one in there) >= _MAX_SKILLS:
            raise InvalidInput(f"There are {_MAX_SKILLS:,} skills. Remove some first.")
        return new, [*(event for old in replaced for event in self.removing(old)), added]

    def approving(self, draft: Skill) -> list[SideEvent]:
        old = self.replaced_by(draft)
        gone = self.removing(old) if old and old.by != k.SHIPPED else []
        return [*gone, k.Approved(draft.id), *self._answering(draft)]

    def removing(self, skill: Skill) -> list[SideEvent]:
        return [k.Removed(skill.id), *self._answering(skill)]

    def remains(self) -> list[Row]:
        """The rows that still hold the text of a skill that was removed or replaced."""
        gone = (one for one in self._ledger.skills.all("removed") if one.digest)
        return [next(self._ledger.store.read(f"skill/{one.id}")) for one in gone]

    def replaced_by(self, draft: Skill) -> Skill | None:
        others = (one for one in self.all() if one.status != "draft" and one.id != draft.id)
        return next((one for one in others if one.name == draft.name), None)

    def _answering(self, skill: Skill) -> list[SideEvent]:
        notice = self._ledger.notices.find(notice_of(skill.id))
        return [ActedOn(notice.id)] if notice else []


def _gives_way(old: Skill, new: Skill) -> bool:
    if new.status == "draft":
        return old.status == "draft" and (old.by, old.task) == (new.by, new.task)
    return old.status != "draft" or old.digest == new.digest
