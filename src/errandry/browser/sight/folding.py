"""Choosing the lines of a long page that are worth showing, and folding the others away."""

from collections import Counter
from collections.abc import Callable, Iterator

from errandry.browser.sight.lines import Line, quoted
from errandry.browser.sight.tree import shortened

ROOM = 5000
READING_ROOM = 12_000

_SMALL_PAGE = 3000
_WORTH_FOLDING = 200
_AROUND = ("navigation", "header", "footer", "aside")

# Gives the ref of a line, or with True, the ref for reading on from that line.
Naming = Callable[[Line, bool], str]


def written(line: Line, name: Naming, *, ref: bool = False) -> str:
    mark = f" [{name(line, False)}]" if ref or line.has_ref else ""
    return f"{line.head}{mark}{line.tail}"


def chosen(top: Line) -> set[Line]:
    """What is in a dialog, in the viewport or after the main heading, before what lies far off."""
    lines = top.worded()
    if top.size <= _SMALL_PAGE:
        return set(lines)
    menus = {line for menu in _menus(top) for line in menu.every()}
    content = [line for line in lines if line not in menus]
    distances = _distances(content)
    repeats = {line for item in _repeats(top) for line in item.every() if not line.node.near}
    dialogs = [one for one in top.children if one.node.role == "dialog"]
    urgent = set(first([line for dialog in dialogs for line in dialog.every()], ROOM // 2))

    def rank(line: Line) -> float:
        if line in urgent or line.node.role == "note":
            return -1
        if line in menus:  # A search field is wanted at once. Links come last, if there is room.
            return 0 if line.node.role in ("searchbox", "textbox") and line.node.near else 1e9
        acts = line.node.works and line.node.role not in ("link", "clickable")
        weight = 0.2 if acts else 0.4 if line.node.role == "heading" else 1
        return distances[line] * weight + (ROOM if line in repeats else 0)

    # On a page that is nothing but links, they are what there is to read.
    sparse = sum(line.own_size for line in content) < ROOM // 10
    ranked = sorted((line for line in lines if sparse or rank(line) < 1e9), key=rank)
    return set(first(ranked, ROOM))


def first(lines: list[Line], room: int) -> list[Line]:
    """As many as fit, and at least one."""
    for count, line in enumerate(lines):
        if (room := room - line.own_size) < 0:
            return lines[: max(1, count)]
    return lines


def folded(lines: list[Line], shown: set[Line], name: Naming) -> str:
    """Each run of lines that are not `shown` becomes one. `shown` gains those not worth folding."""
    opened = set()

    def opens(line: Line) -> bool:
        if any([opens(child) for child in line.children]) or line in shown:  # noqa: C419
            opened.add(line)
        return line in opened

    def write(siblings: list[Line]) -> Iterator[tuple[int, str]]:
        for run in _runs(siblings, opened):
            if run[0] not in opened and sum(line.size for line in run) > _WORTH_FOLDING:
                yield run[0].depth, _fold(run, name)
                continue
            for line in run:
                if line.head:
                    shown.add(line)
                    yield line.depth, written(line, name)
                yield from write(line.children)

    for line in lines:
        opens(line)
    least = min((line.depth for line in lines), default=0)
    return "\n".join(" " * (depth - least) + text for depth, text in write(lines))


def _runs(siblings: list[Line], opened: set[Line]) -> list[list[Line]]:
    runs: list[list[Line]] = []
    for line in siblings:
        apart = line in opened or line.node.role in _AROUND
        if apart or not runs or runs[-1][0] in opened or runs[-1][0].node.role in _AROUND:
            runs.append([])
        runs[-1].append(line)
    return runs


def _fold(run: list[Line], name: Naming) -> str:
    within = [line for one in run for line in one.worded()]
    headings = [line for line in within if line.node.role == "heading"]
    names = (
        line.node.name or line.head.removeprefix("heading ").strip('"| ')
        for line in (headings if len(headings) > 1 else within)[:20]
        if line.node.name or not line.children
    )
    words = shortened(", ".join(shortened(name, 30) for name in dict.fromkeys(names)), 80)
    role = run[0].node.role if run[0].node.role in _AROUND else "more"
    return f"… {role} {quoted(words)} [{name(run[0], len(run) > 1)}] {len(within)} lines folded"


def _menus(line: Line) -> Iterator[Line]:
    """The parts around a page's content, and others that are many short links and little else."""
    if line.size <= _WORTH_FOLDING or line.node.role == "dialog":
        return
    within = [one for one in line.every() if not one.children or one.head]
    links = [one for one in within if one.node.role == "link" and len(one.head) < 50]
    others = sum(one.own_size for one in within) - sum(one.own_size for one in links)
    acts = sum(one.node.works and one.node.role not in ("link", "clickable") for one in within)
    listing = len(links) >= 8 and others < line.size / 4 and acts <= len(links) / 8
    around = line.node.role in _AROUND and (line.node.role != "aside" or not acts)
    roles = {"main" if one.node.top else one.node.role for one in line.every()}
    # A box around both a vast menu and the content is mostly links too.
    listing = listing and others < ROOM // 5 and roles.isdisjoint(_AROUND)
    if line.node.handle and (around or listing) and "main" not in roles:
        yield line
    else:
        for child in line.children:
            yield from _menus(child)


def _repeats(top: Line) -> Iterator[Line]:
    """The items of a long list, but for its first few."""
    for line in top.every():
        counts = Counter(child.node.kind for child in line.children)
        before: Counter[str] = Counter()
        for child in line.children:
            kind = child.node.kind
            before[kind] += 1
            alike = kind and not kind.endswith(("div.", "section.")) and counts[kind] >= 6
            if alike and before[kind] > 3 and not any(one.node.top for one in child.every()):
                yield child


def _distances(lines: list[Line]) -> dict[Line, float]:
    """How many characters lie between each line and the viewport or the main heading."""
    titles = [line for line in lines if line.node.top][:2]
    distances: dict[Line, float] = {}
    for ordered, cost, since in ((lines, 1, 0.0), (lines[::-1], 3, float("inf"))):
        for line in ordered:
            since = 0 if line.node.near or line in titles else since + cost * line.own_size
            distances[line] = min(since, distances.get(line, since))
    return distances
