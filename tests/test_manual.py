"""The manual's links lead somewhere, and its example of a tool works as printed."""

import re
import shutil
from pathlib import Path

import errandry
from tests.support.web import call

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```$")


def prose_of(page):
    return FENCE.sub("", page.read_text())


def anchors_of(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def links_of(page):
    text = re.sub(r"`[^`\n]*`", "", prose_of(page))
    for link in re.findall(r'(?:\]\(|src=")([^)"\s:]+)[)"]', text):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = {target for target, _ in links_of(PAGES[0])}
    assert [page.name for page in PAGES[1:] if page not in linked] == []


def test_every_source_file_that_a_page_names_is_there():
    files = [str(path) for top in ("src", "tests", "bench") for path in ROOT.glob(f"{top}/**/*.py")]
    named = {name for page in PAGES for name in re.findall(r"`(\w+/[\w/]+\.py)`", prose_of(page))}
    named = {name for name in named if not (ROOT / name).exists()}
    assert len(named) > 20
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []


def test_the_tool_of_the_manual_needs_only_its_own_package(alone, model, tmp_path_factory):
    copy = tmp_path_factory.mktemp("checkout")
    shutil.copytree(Path(errandry.__file__).parent, copy / "src/errandry")
    (copy / "src/errandry/tools/words").mkdir()
    (copy / "src/errandry/tools/words/__init__.py").touch()
    for _, code in FENCE.findall((ROOT / "docs/adding-a-tool.md").read_text()):
        (copy / code.split()[1]).write_text(code)
    (copy / "note.txt").write_text("one two three")

    alone.env["PYTHONPATH"] = str(copy / "src")
    model.script(call("count_words", path="note.txt"))
    assert alone.json("run", "Count.", "--file", copy / "note.txt")["state"] == "completed"
    assert re.search(r"(?m)^3$", model.results[-1]), model.results[-1]
