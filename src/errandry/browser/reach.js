// What is in the way of a press on the element, in words that a person could read there.
(sight, element) => {
  const own = [element, ...(element.labels ?? [])];
  const within = (node) => Boolean(node) && (own.includes(node) || within(sight.parent(node)));
  const drawn = own.find((one) => one.getClientRects().length && sight.seen(one)) ?? element;
  const box = drawn.getClientRects()[0] ?? drawn.getBoundingClientRect();
  const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
  let top = drawn.getRootNode().elementFromPoint(x, y);
  if (!top || within(top)) return "";
  top = sight.closest(top, "dialog, [role=dialog], [role=alertdialog]") ?? top;
  if (!sight.text(top).trim()) {
    top = sight.all("dialog[open], [role=dialog], [role=alertdialog]").find(sight.seen) ?? top;
  }
  return sight.text(top).trim() || sight.name(top) || " ";
}
