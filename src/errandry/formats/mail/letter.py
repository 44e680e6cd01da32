"""An HTML message as text: what is visible, in the order written, with each link's address."""

from selectolax.lexbor import LexborNode

from errandry.formats.layout import Layout
from errandry.formats.markup import MAX_LINKS, absolute, parse
from errandry.formats.styles import Styles


def read_letter(html: str) -> str:
    """Raises InvalidInput, with the reason as a clause, for HTML past the limits."""
    tree = parse(html)
    for anchor in tree.css("a[href]")[:MAX_LINKS]:
        _show_address(anchor)
    return Layout(tree, Styles(tree)).in_order()


def _show_address(anchor: LexborNode) -> None:
    """The address goes right after the link's last text, so that it is hidden if that is."""
    href = (anchor.attributes["href"] or "").strip()
    url, last = absolute(href), _last_leaf(anchor)
    if url and "#" in href:  # a fragment is never fetched, but may hold a sign-in token
        url += "#" + "".join(href.partition("#")[2].split())
    if not url or last is anchor:
        return
    if last.tag == "img" and not _has_text_before(last):
        last.insert_after(f"(image) <{url}> ")
    elif (last.text_content or "").strip().rstrip("/") not in (href.rstrip("/"), url.rstrip("/")):
        last.insert_after(f" <{url}> ")


def _last_leaf(node: LexborNode) -> LexborNode:
    child = node.last_child
    while child is not None:
        if child.is_element_node or (child.is_text_node and (child.text_content or "").strip()):
            node, child = child, child.last_child
        else:
            child = child.prev
    return node


def _has_text_before(node: LexborNode) -> bool:
    return node.prev is not None and bool((node.prev.text_content or "").strip())
