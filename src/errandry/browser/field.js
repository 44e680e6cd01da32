// What kind of field the element is, as far as working it is concerned.
(sight, element) => {
  const tag = element.localName;
  const kind = tag === "input" ? element.type : element.isContentEditable ? "editable" : tag;
  const held = "value" in element ? String(element.value) : element.textContent;
  const options = tag === "select" ? [...element.options] : [];
  return {
    kind,
    disabled: element.matches(":disabled") || Boolean(sight.closest(element, "[aria-disabled=true]")),
    fixed: Boolean(element.readOnly),
    filled: held !== "",
    secret: sight.secret(element),
    suggests: element.matches(
      "[role=combobox], [role=searchbox], [type=search], [aria-autocomplete], [autocomplete=off]",
    ),
    link: sight.closest(element, "a[href]")?.getAttribute("href") ?? "",
    many: Boolean(element.multiple),
    options: options.map((one) => [one.label, !one.matches(":disabled") && !one.hidden]),
    least: String(element.min || 0),
    most: String(element.max || 100),
  };
}
