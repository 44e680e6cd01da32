"""The part of the CSS cascade that hides text or strikes it out, for a desktop screen."""

import re
from collections import defaultdict
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from errandry.core.errors import InvalidInput

MAX_STYLE_WORK = 100_000_000  # rules that may apply, times elements
MAX_STYLE_MATCHES = 1_000_000
_LONG_BLOCK_CHARS = 20_000
SCREEN_WIDTH = 1280

Style = dict[str, str]
_Declaration = tuple[str, str, bool]  # property, value, important
_Rank = tuple[bool, int, int]  # important, specificity, position

_RELEVANT = re.compile(
    r"display|visibility|opacity|font|color|background|clip|position|left|right|top|indent"
    r"|overflow|width|height|transform|scale|text-decoration|\\",
    re.IGNORECASE,
)
# tinycss2 gives a whole number to int(), which refuses thousands of digits. float() takes them.
_ENDLESS_NUMBER = re.compile(r"(?<![0-9.])[0-9]{600,}+(?!\.[0-9])")
_SAME_AS = {
    "background-color": "background",
    "-webkit-background-clip": "background-clip",
    "-webkit-text-fill-color": "color",
    "overflow-x": "overflow",
    "overflow-y": "overflow",
    "font": "font-size",
    "text-decoration-line": "text-decoration",
}
_PIECE = re.compile(
    r"""/\*.*?(?:\*/|\Z)|"(?>[^"\\\n]|\\.)*+"?|'(?>[^'\\\n]|\\.)*+'?|\\.|[^{};"'/\\]+|.""",
    re.DOTALL,
)
_BRACKETED = re.compile(r"\[[^\[\]]*\]|\([^()]*\)")
_SELECTOR = re.compile(r"(?>\([^()]*\)|\[[^\[\]]*\]|[^,])++")
_NAMED = re.compile(r"[.#][\w-]++(?!\\)")
_NOT_AT_REST = re.compile(r"::|:(?:before|after|hover|focus|active|visited|target|first-l|-)")
_WIDTH = re.compile(r"\(\s*(?:(min|max)-width\s*:|width\s*([<>])=?)\s*(\d*\.?\d+)(px|r?em)?\s*\)")


class Styles:
    """The declarations that win for each element. Linked sheets are not fetched."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        self.complete = tree.css_first('link[rel~="stylesheet" i]') is None
        self._parsed: dict[str, list[_Declaration]] = {}
        self._won: dict[int, dict[str, tuple[_Rank, str]]] = defaultdict(dict)
        elements = tree.css("*")
        present = {name for element in elements for name in _names_of(element)}
        rules = [
            (selector, declarations)
            for selectors, block in _rules_in(tree)
            for selector in _SELECTOR.findall(selectors)
            if _may_match(selector, present) and (declarations := self._declarations(block))
        ]
        # Pages repeat whole sheets, once for each component. Only a rule's last copy counts.
        last = {(s, id(declarations)): at for at, (s, declarations) in enumerate(rules)}
        matches = 0
        for position in last.values():
            if len(last) * len(elements) > MAX_STYLE_WORK or matches > MAX_STYLE_MATCHES:
                raise InvalidInput("it has too many style rules to tell which text is hidden")
            matches += self._apply(tree, *rules[position], position)

    def of(self, element: LexborNode, inline: str) -> Style:
        won = self._won.get(element.mem_id, {})
        style = {name: value for name, (_, value) in won.items()}
        firm = {name for name, (rank, _) in won.items() if rank[0]}
        for name, value, important in self._declarations(inline) if inline else ():
            if important or name not in firm:
                style[name] = value
            if important:
                firm.add(name)
        return style

    def _apply(
        self, tree: LexborHTMLParser, selector: str, declarations: list[_Declaration], position: int
    ) -> int:
        """Enter one rule, and return how many elements it matched."""
        try:
            matches = tree.css(selector)
        except SelectolaxError:
            return 0  # a browser skips a selector that it cannot read, too
        weight = _specificity(selector)
        for element in matches:
            won = self._won[element.mem_id]
            for name, value, important in declarations:
                rank = (important, weight, position)
                if name not in won or won[name][0] <= rank:
                    won[name] = (rank, value)
        return len(matches)

    def _declarations(self, block: str) -> list[_Declaration]:
        if block not in self._parsed:
            self._parsed[block] = list(_parse_block(block)) if _RELEVANT.search(block) else []
        return self._parsed[block]


def _parse_block(block: str) -> Iterator[_Declaration]:
    import tinycss2  # type: ignore[import-untyped]

    # Embedded pictures make blocks huge, and only their presence matters.
    block = re.sub(r"url\([^()]*\)", "url(x)", block)
    block = _ENDLESS_NUMBER.sub(r"\g<0>.0", block)
    if len(block) > _LONG_BLOCK_CHARS:
        parts = block.split(";")
        block = ";".join(part for part in parts if _RELEVANT.search(part.partition(":")[0]))
    for item in tinycss2.parse_blocks_contents(block, skip_comments=True, skip_whitespace=True):
        if item.type == "declaration" and _RELEVANT.search(item.lower_name):
            try:
                value = tinycss2.serialize(item.value).replace("/**/", "").strip().lower()
            except RecursionError:
                continue
            yield _SAME_AS.get(item.lower_name, item.lower_name), value[:200], item.important


def _rules_in(tree: LexborHTMLParser) -> Iterator[tuple[str, str]]:
    for sheet in tree.css("style"):
        for_no_scripts = sheet.parent is not None and sheet.parent.tag == "noscript"
        if not for_no_scripts and _on_screen(sheet.attributes.get("media") or "all"):
            yield from _rules(sheet.text())


def _rules(sheet: str) -> Iterator[tuple[str, str]]:
    """(selectors, declarations). Most rules match nothing, so they are split without parsing."""
    opened: list[tuple[str, bool]] = []  # each open block's prelude, and whether it applies
    pieces: list[str] = []
    statement = 0
    for found in _PIECE.finditer(sheet + "}"):
        piece = found[0]
        if piece == "{":
            prelude = "".join(pieces[statement:]).strip().removeprefix("<!--")
            outer, applies = opened[-1] if opened else ("@", True)
            opened.append((prelude, applies and outer[:1] == "@" and _in_force(prelude)))
            pieces, statement = [], 0
        elif piece == "}":
            prelude, applies = opened.pop() if opened else ("", False)
            if applies and prelude[:1] != "@":
                yield prelude, "".join(pieces)
            pieces, statement = [], 0
        elif not piece.startswith("/*"):
            pieces.append(piece)
            if piece == ";":
                statement = len(pieces)


def _in_force(prelude: str) -> bool:
    prelude = prelude.lower()
    if prelude.startswith("@media"):
        return _on_screen(prelude.removeprefix("@media"))
    if prelude.startswith("@supports"):
        return not prelude.startswith("@supports not")
    return prelude.startswith("@layer") or not prelude.startswith("@")


def _on_screen(queries: str) -> bool:
    def holds(term: str) -> bool:
        if width := _WIDTH.fullmatch(term[:100]):
            limit = float(width[3]) * (16 if width[4] in ("em", "rem") else 1)
            at_least = width[1] == "min" or width[2] == ">"
            return limit <= SCREEN_WIDTH if at_least else limit >= SCREEN_WIDTH
        return term in ("", "all", "screen")

    for query in queries.lower().split(","):
        query = query.strip().removeprefix("only ")
        terms = re.split(r"\band\b", query.removeprefix("not "))
        if all(holds(term.strip()) for term in terms) != query.startswith("not "):
            return True
    return False


def _names_of(element: LexborNode) -> Iterator[str]:
    attributes = element.attributes
    yield f"#{attributes.get('id')}".lower()
    for name in (attributes.get("class") or "").lower().split():
        yield f".{name}"


def _may_match(selector: str, present: set[str]) -> bool:
    # Each further ~ multiplies the cost of matching by the number of siblings.
    if len(selector) > 1000 or selector.replace("~=", "").count("~") > 1:
        return False
    bare = _BRACKETED.sub("", _BRACKETED.sub("", selector)).lower()
    if _NOT_AT_REST.search(bare) and "\\" not in bare:
        return False
    return "\\" in bare or present.issuperset(_NAMED.findall(bare))


def _specificity(selector: str) -> int:
    selector = re.sub(r"\[[^\[\]]*\]", ".", selector)
    classes = selector.count(".") + len(re.findall(r":(?!not|is|where)", selector))
    tags = len(re.findall(r"(?:^|[\s>+~])[a-zA-Z]", selector))
    return selector.count("#") * 10_000 + classes * 100 + tags
