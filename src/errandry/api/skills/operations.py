"""The owner's skills: reading, adding, approving, switching and removing them."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from errandry.api.shapes import moment
from errandry.api.skills import shapes as s
from errandry.api.skills.intake import bundle_at, bundle_of_text, manual_in, read_manuals
from errandry.cell.launch import Sandbox
from errandry.core.errors import Conflict, InvalidInput, NotFound
from errandry.core.labels import Labels
from errandry.core.skills.bundle import MANUAL, Bundle, File, Manual, bundled, slug
from errandry.core.skills.skill import OWNER, SHIPPED, Skill, Switched
from errandry.engine.memory.forgetting import Forgetting
from errandry.engine.skills.library import Library, called
from errandry.engine.skills.unpacking import Unpacked
from errandry.ledger.ledger import Ledger, SideEvent


class Skills:
    def __init__(
        self, ledger: Ledger, sandbox: Sandbox, unpacked: Unpacked, forgetting: Forgetting
    ) -> None:
        self._ledger, self._sandbox, self._unpacked = ledger, sandbox, unpacked
        self._library, self._forgetting = Library(ledger), forgetting

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            ("GET", "/api/skills", self.all),
            ("POST", "/api/skills", self.add),
            ("GET", "/api/skills/{skill}", self.show),
            ("PATCH", "/api/skills/{skill}", self.switch),
            ("DELETE", "/api/skills/{skill}", self.remove),
            ("POST", "/api/skills/{skill}/approve", self.approve),
        ]

    def all(self) -> list[s.SkillSummary]:
        """List the skills by name, with the drafts first."""
        return [_summary(x) for x in sorted(self._library.all(), key=lambda x: x.status != "draft")]

    def show(self, skill: str, draft: bool = False) -> s.SkillView:
        """Show a skill with all its files, by id or name. With `draft`, a name means its draft."""
        return self._view(self._known(skill, draft))

    async def add(self, body: s.NewSkill) -> s.SkillView:
        """Add a skill of your own, in place of any with its name. It needs no approval."""
        if bool(body.path) == bool(body.text.strip()) or (body.path and body.files):
            raise InvalidInput(f"Give the path of a skill's folder, or the text of a {MANUAL}.")
        if body.path:
            bundle = await self._from(body.path)
        else:
            bundle = await bundle_of_text(self._sandbox, body.text, body.files)
        labels = Labels(untrusted=body.untrusted)
        there = self._library.usable(bundle.manual.name)
        if there and (there.by, there.digest, there.labels) == (OWNER, bundle.digest, labels):
            return self._view(there)
        skill, events = self._library.adding(bundle, OWNER, labels=labels)
        self._arrange(events)
        return self.show(skill.id)

    def approve(self, skill: str, body: s.SkillApproval) -> s.SkillSummary:
        """Let tasks read a draft, if it is the one that you have read. It keeps its labels."""
        found, digest = self._known(skill, draft=True), body.digest.strip().lower()
        if len(digest) < s.LEAST_DIGEST_CHARS:
            least = f"{s.LEAST_DIGEST_CHARS} characters or more"
            raise InvalidInput(f"`digest` needs {least} of the one that is shown with the draft.")
        if not found.digest.startswith(digest):
            raise Conflict(f"That is not the digest of {found.name} as it stands. Read it again.")
        if found.status == "draft":
            self._arrange(self._library.approving(found))
        return _summary(self._known(found.id))

    def switch(self, skill: str, body: s.SkillSwitch) -> s.SkillSummary:
        """Switch a skill off, so that no task finds it, or on again."""
        found = self._known(skill)
        if found.status == "draft":
            raise Conflict(f"It is a draft. Read it with `errandry skills approve {found.id}`.")
        self._arrange([Switched(found.id, body.on)])
        return _summary(self._known(found.id))

    async def remove(self, skill: str) -> s.SkillSummary:
        """Remove a skill or turn a draft down, and erase its text and those replaced earlier."""
        own = [one for one in called(skill, self._library.all()) if one.by != SHIPPED]
        found = _only(own) if own else self._known(skill)
        if found.by == SHIPPED:
            advice = f"Switch it off with `errandry skills off {found.name}`."
            raise Conflict(f"{found.name} comes with Errandry. {advice}")
        self._arrange(self._library.removing(found))
        await self._forgetting.erase(self._library.remains())
        return _summary(replace(found, status="removed"))

    async def _from(self, typed: str) -> Bundle:
        advice = f"Paste the text of its {MANUAL} in the app instead."
        self._ledger.standing.refuse_if_hosted("it cannot read a folder of yours", advice)
        path = Path("" if "\0" in typed else os.path.expanduser(typed))
        if not path.is_absolute() or not os.path.exists(path):
            raise InvalidInput(f"{typed[:200]!r} is not the full path of a skill's folder.")
        names_file = path.name.lower() == MANUAL.lower() and not path.is_dir()
        manual = manual_in(path.parent if names_file else path)
        if manual is None:
            advice = "Name the folder that has one, and unpack an archive first."
            raise InvalidInput(f"There is no {MANUAL} in {typed[:200]!r}. {advice}")
        (read,) = await read_manuals(self._sandbox, [manual])
        if names_file and isinstance(read, Manual) and read.name != slug(path.parent.name):
            # It may lie among the owner's downloads.
            remark = f"Only {MANUAL} was taken. To add the files beside it too, name their folder."
            return bundled(replace(read, remarks=(*read.remarks, remark)))
        return await bundle_at(manual, read)

    def _arrange(self, events: list[SideEvent]) -> None:
        self._ledger.arrange(*events)
        self._unpacked.sweep()

    def _known(self, key: str, draft: bool = False) -> Skill:
        if not (found := called(key, self._library.all())):
            raise NotFound(f"There is no skill {key[:80]!r}. `errandry skills` lists them.")
        return _only([one for one in found if (one.status == "draft") == draft] or found)

    def _view(self, skill: Skill) -> s.SkillView:
        bundle = self._library.bundle(skill)
        old = self._library.replaced_by(skill) if skill.status == "draft" else None
        files, remarks = list(map(_file, bundle.all_files)), list(bundle.manual.remarks)
        if skill.status == "draft" and any(file.text is None for file in files):
            remarks.append(
                "A task can read or run the files that are not text. To look at them first, use"
                f" `errandry skills export {skill.id}`."
            )
        return s.SkillView(
            **asdict(_summary(skill)),
            files=files,
            remarks=remarks,
            replaces=old.id if old else None,
        )


def _only(namesakes: list[Skill]) -> Skill:
    if len(namesakes) > 1:
        ids = ", ".join(f"{one.id} ({one.status})" for one in namesakes)
        raise Conflict(f"Several skills are called {namesakes[0].name}. Give an id: {ids}.")
    return namesakes[0]


def _summary(skill: Skill) -> s.SkillSummary:
    made_at, labels = None if skill.by == SHIPPED else moment(skill.made_at), skill.labels
    return s.SkillSummary(
        skill.id, skill.name, skill.description, skill.status, skill.by, skill.task or None,
        made_at, skill.digest, sorted(labels.private), labels.untrusted,
    )  # fmt: skip


def _file(file: File) -> s.SkillFile:
    size = len(file.content)
    return s.SkillFile(file.path, size, file.executable, file.legible, file.data or None)
