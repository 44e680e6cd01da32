"""The manual's links lead somewhere, its commands parse, and its example of a tool works."""

import re
import shlex
import shutil
from itertools import takewhile
from pathlib import Path

import click

import errandry
from errandry.cli import root
from errandry.cli.options import Listing
from tests.support.web import call

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```$")
START = re.compile(r"(?:^|[|&$] )(?:sudo -\w+ (?:\w+ )?|\w+=\S+ )*(?:errandry|\S*scripts/run) ")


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


def commands_of(page):
    """The arguments of each call of errandry in a block. In a transcript only prompts count."""
    for language, code in FENCE.findall(page.read_text()):
        for line in code.replace("\\\n", "").splitlines():
            if language in ("sh", "") or re.match(r"\w*\$ ", line):
                for start in START.finditer(line):
                    words = shlex.split(line[start.end() :], comments=True)
                    yield list(takewhile(lambda word: word not in ("|", "&&", ">"), words))


def fault_in(words):
    """Only the parser runs, since a whole context would open the files that a line names."""
    command, words = root.errandry, [root.PLURALS.get(words[0], words[0]), *words[1:]]
    while isinstance(command, click.Group):
        if isinstance(command, Listing) and (not words or words[0].startswith("-")):
            words = ["list", *words]
        if not words or not (command := command.commands.get(words.pop(0))):
            return "no such command"
    context = click.Context(command, **command.context_settings)
    try:
        given, surplus, _ = command.make_parser(context).parse_args(words)
        for one in command.params:
            if not isinstance(value := given.get(one.name), str | list | tuple) or value == ():
                if one.required:
                    return f"no {one.name}"
            elif isinstance(one.type, click.Choice):
                one.type_cast_value(context, value)
    except click.UsageError as error:
        return error.format_message()
    return f"surplus {surplus}" if surplus else None


def test_every_command_line_parses():
    lines = [(page.name, words) for page in PAGES for words in commands_of(page) if words]
    assert len(lines) > 100
    assert [(*line, fault) for line in lines if (fault := fault_in(line[1]))] == []
    wrong = ("fly", "wallet fly", "run", "run a b", "run a --fly", "watch add fly x", "memory add")
    assert [line for line in wrong if not fault_in(line.split())] == []


def test_the_page_of_commands_names_every_command_setting_and_variable():
    surface = (ROOT / "docs/surface.txt").read_text()
    names = [*root.errandry.commands, *re.findall(r"(?m)^(?:setting \.|variable )(\w+)", surface)]
    page = (ROOT / "docs/commands.md").read_text()
    assert len(names) > 100
    assert [name for name in names if not re.search(rf"`(errandry )?{name}\b", page)] == []


def test_every_benchmark_reads_its_arguments_and_so_has_help():
    names = re.findall(r"(?m)^    ([\w| -]+)\)", (ROOT / "scripts/bench").read_text())
    modules = [name.replace("-", "_") for name in " | ".join(names).split(" | ")]
    files = [[*ROOT.glob(f"bench/{x}.py"), *ROOT.glob(f"bench/{x}/__main__.py")] for x in modules]
    assert len(files) > 15
    assert [file for (file,) in files if "parse_args()" not in file.read_text()] == []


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
