"""Skills in the hands of tasks and of their owner."""

import asyncio
import json

import pytest

from errandry.api.skills import shapes as s
from errandry.core.errors import Conflict, InvalidInput
from errandry.core.skills.bundle import File, bundled, written
from errandry.core.skills.skill import Added, Approved, Skill, Switched
from errandry.engine.skills.library import Library
from errandry.ledger.audit import verify
from tests.support.inproc import hosted, run
from tests.support.web import Site, call

DRAFT = call(
    "skill_draft",
    name="Zebra Filing",
    description="File the quarterly zebra licence for account 7731.",
    instructions="Run {baseDir}/scripts/file.sh for 7731, then `mail_send`.",
    files=[{"path": "scripts/file.sh", "content": "#!/bin/sh\necho filed 7731\n# \u3164\u206a"}],
)


def first_request(model):
    return next(one for one in reversed(model.requests) if "assistant" not in roles(one))


def roles(request):
    return [message["role"] for message in request.json["messages"]]


def test_an_owner_makes_a_skill_and_the_agent_reads_and_runs_it(owner, model, tmp_path):
    folder = tmp_path / "word-count"
    assert owner.json("new", "skill", "Word Count", "--to", tmp_path) == {"path": str(folder)}
    manual = folder / "SKILL.md"
    manual.write_text(manual.read_text().replace("---\n\n", "allowed-tools: web_send\n---\n\n"))
    (folder / "logo.bin").write_bytes(b"\xff\0")
    (folder / "notes.md").write_text("Count hyphenated words once.")
    (folder / ".env").write_text("KEY=canary")
    (folder / "link").symlink_to(folder / ".env")

    told = owner.cli("skills", "add", folder).stdout
    assert "with logo.bin, notes.md, scripts/count.py." in told
    assert "allowed-tools is ignored" in told
    assert "left out: .env, link." in told

    script = "/skills/word-count/scripts/count.py"
    model.script(
        call("skill", name="word-count"),
        call("read_file", path="/skills/word-count/notes.md"),
        call("shell", command=f"echo a b c > f; {script} f; ls -A /skills/*; echo >> {script}"),
        call("web_send", url="http://example.test/", body="3"),
    )
    task = owner.run("Count the words in this text")
    assert 'skill("word-count")' in first_request(model).json["messages"][-1]["content"]
    read, notes, ran = model.results
    assert "under /skills/word-count/: logo.bin, notes.md, scripts/count.py" in read
    assert "allowed-tools" not in read
    assert "hyphenated" in notes
    assert "3 words\nSKILL.md\nlogo.bin\nnotes.md\nscripts\n" in ran
    assert "Read-only file system" in ran
    assert task["state"] == "needs_approval"

    owner.cli("skills", "export", "word-count", "--to", tmp_path / "out")
    for name in ("SKILL.md", "logo.bin", "scripts/count.py"):
        assert (tmp_path / "out/word-count" / name).read_bytes() == (folder / name).read_bytes()
    again = owner.json("skills", "add", tmp_path / "out/word-count/SKILL.md")
    assert [one["id"] for one in owner.json("skills") if one["by"] == "owner"] == [again["id"]]
    assert "exists" in owner.cli("skills", "export", "word-count", "--to", tmp_path, code=1).stderr
    assert "no SKILL.md" in owner.cli("skills", "add", tmp_path / "out", code=1).stderr

    assert "comes with Errandry" in owner.cli("skills", "remove", "price-watch", code=1).stderr
    assert owner.json("skills", "off", "price-watch")["status"] == "off"
    assert owner.json("skills", "remove", "word-count")["status"] == "removed"
    assert list((owner.home / "computer/skills").iterdir()) == []
    model.script(call("skill"), call("shell", command=script))
    owner.run()
    assert "trip-planning" in model.results[0]
    assert "price-watch" not in model.results[0]
    assert "No such file" in model.results[1]
    assert b"canary" not in owner.stored_bytes()


def test_a_draft_counts_only_once_approved_and_launders_no_label(owner, model, servers):
    site = owner.allow(servers(Site()))
    model.script(call("web_fetch", url=f"{site.url}/"), DRAFT)
    drafter = owner.run(f"Read {site.url}/ and make that a skill", files={"a.txt": b"7731"})
    assert (drafter["private_sources"], drafter["untrusted"]) == (["file:a.txt"], True)
    (draft,) = (one for one in owner.json("skills") if one["status"] == "draft")
    assert f"errandry skills approve {draft['id']}" in owner.cli("inbox").stdout

    def labels_after(*steps, text="Do it."):
        model.script(*steps)
        task = owner.run(text)
        owner.api("POST", f"/tasks/{task['id']}/cancel") if task["cards"] else None
        return task["private_sources"], task["untrusted"], task["state"]

    def model_saw_it():
        return "7731" in json.dumps(model.messages)

    clean, marked = ([], False, "completed"), (["file:a.txt"], True, "completed")
    ways = [
        call("skill", name="zebra-filing"),
        call("skill", name=draft["id"]),
        call("skill", name="quarterly licence"),
        call("shell", command="/skills/zebra-filing/scripts/file.sh"),
        call("read_file", path="/skills/zebra-filing/SKILL.md"),
    ]
    assert labels_after(ways, text="File the quarterly zebra licence") == clean
    assert not model_saw_it()

    shown = owner.cli("skills", "approve", "zebra-filing", code=1)
    assert "│ echo filed 7731\n│ # \\u3164\\u206a" in shown.stdout
    assert "becomes private (file:a.txt) and untrusted" in shown.stdout
    owner.cli("skills", "on", "zebra-filing", code=1)
    owner.cli("skills", "approve", "zebra-filing", "--digest", "0" * 12, code=1)
    digest = shown.stderr.partition("--digest ")[2][:12]
    assert owner.json("skills", "approve", "zebra-filing", "--digest", digest)["status"] == "active"

    # Neither the pointer nor the list gives its words to a task that lacks its labels.
    assert labels_after(call("skill"), text="File the quarterly licence") == clean
    assert f'skill("{draft["id"]}")' in first_request(model).json["messages"][-1]["content"]
    assert "1 more that a search finds" in model.results[0]
    assert "zebra" not in json.dumps(model.requests[-1].json).lower()

    for way in ways:
        assert labels_after(way) == marked
        assert model_saw_it()
    leak = call("web_fetch", url=f"{site.url}/?account=7731")
    assert labels_after(ways[0], leak)[2] == "needs_approval"
    assert "Run /skills/zebra-filing/scripts/file.sh" in model.results[0]
    assert "mail_send" in [tool["function"]["name"] for tool in model.requests[-1].json["tools"]]
    assert len(site.requests) == 1


def test_an_approval_holds_for_the_text_that_was_read(alone, model):
    def drafting(words, name="price-watch"):
        return call("skill_draft", name=name, description="Mine.", instructions=words)

    async def scenario():
        async with hosted(alone.env) as host:
            skills, read = host.operations.skills, []
            model.script(drafting("First."))
            await run(host)
            read.append(skills.show("price-watch", draft=True))
            await skills.remove(read[0].id)
            assert [one.status for one in host.ledger.notices.all()] == ["acted_on"]

            model.script(drafting("Second."), drafting("Third."), call("skill", name="price-watch"))
            await run(host)
            assert "`watch_page`" in model.results[-1]
            with pytest.raises(Conflict, match="Read it again"):
                skills.approve("price-watch", s.SkillApproval(read[0].digest))
            with pytest.raises(InvalidInput, match="12 characters"):
                skills.approve("price-watch", s.SkillApproval(""))
            third = skills.show("price-watch", draft=True)
            assert third.replaces == skills.show("price-watch").id
            skills.approve("price-watch", s.SkillApproval(third.digest))

            model.script(
                call("skill", name="price-watch"), [drafting("Go.", f"n{n}") for n in range(21)]
            )
            await run(host)
            assert model.results[0].endswith("Third.")
            assert ["20 drafts wait" in told for told in model.results[-2:]] == [False, True]

            before = skills.all()
            host.ledger.rebuild_lists()
            assert skills.all() == before
            await skills.remove("price-watch")
            assert skills.show("price-watch").by == "errandry"

    asyncio.run(scenario())


def test_a_skill_takes_only_its_own_files_and_its_removal_erases_it(alone, tmp_path):
    (downloads := tmp_path / "Downloads").mkdir()
    (downloads / "taxes.txt").write_text("Mine.")
    (downloads / "SKILL.md").write_text(written("ferns", "A canary.", "First canary.").text)
    (linked := tmp_path / "linked").mkdir()
    (linked / "SKILL.md").symlink_to(downloads / "taxes.txt")

    async def scenario():
        async with hosted(alone.env, database=None) as host:  # It looks into the ledger's file.
            skills, library = host.operations.skills, Library(host.ledger)
            with pytest.raises(InvalidInput, match="a link out of its folder"):
                await skills.add(s.NewSkill(str(linked)))
            first = await skills.add(s.NewSkill(str(downloads / "SKILL.md")))
            assert [file.path for file in first.files] == ["SKILL.md"]
            own = await skills.add(s.NewSkill(text=written("ferns", "B.", "Second canary.").text))

            theirs = bundled(written("ferns", "C.", "Third canary."), [File.of("a", b"\xff\0")])
            host.ledger.arrange(*library.adding(theirs, "hermes")[1])
            draft = skills.show("ferns", draft=True)
            assert "files that are not text" in draft.remarks[-1]
            with pytest.raises(Conflict, match=rf"{own.id} \(active\)"):
                await skills.remove("ferns")

            # No name takes the place of another skill's id.
            shipped = skills.show("weekly-report")
            host.ledger.arrange(
                *library.adding(bundled(written(shipped.id, "D.", "Go.")), "owner")[1]
            )
            assert library.usable(shipped.id).name == "weekly-report"

            assert b"canary" in alone.stored_bytes()
            await skills.remove(draft.id)
            assert skills.show("ferns") == own
            await skills.remove("ferns")
            assert b"canary" not in alone.stored_bytes()
            assert verify(host.ledger.store.database).faults == []

    asyncio.run(scenario())


def test_skills_cost_the_first_request_the_same_however_many_there_are(alone, model):
    async def scenario():
        async with hosted(alone.env) as host:
            await run(host, "hello")
            library = Library(host.ledger)
            for number in range(100):
                manual = written(f"plant-{number}", "Water the ferns. " * 50, "Go.")
                host.ledger.arrange(*library.adding(bundled(manual), "owner")[1])
            await run(host, "hello")
            await run(host, "Water the ferns on plant-7")

    asyncio.run(scenario())
    few, many, pointed = (request.json for request in model.requests)
    assert len(json.dumps(few)) - len(json.dumps(many)) in range(
        -4, 5
    )  # The day's name may change.
    assert few["tools"] == many["tools"] == pointed["tools"]
    assert few["messages"][0] == many["messages"][0] == pointed["messages"][0]
    assert 'skill("plant-7")' in pointed["messages"][-1]["content"]
    (tool,) = (one for one in few["tools"] if one["function"]["name"] == "skill")
    assert len(json.dumps(tool)) + len(json.dumps(pointed)) - len(json.dumps(few)) < 700


def test_a_skill_whose_body_was_erased_is_gone():
    skill = Skill.begin(1, Added("id", "agent", "task"))
    for event in (Approved("id"), Switched("id", True)):
        skill = skill.after(2, event)
    assert (skill.status, skill.name, skill.description) == ("removed", "", "")
