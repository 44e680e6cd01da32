// What kind of field the element is, as far as working it is concerned.
(sight, element) => {
  const tag = element.localName;
  const kind = tag === "input" ? element.type : element.isContentEditable ? "editable" : tag;
  const held = kind === "editable" ? element.textContent : String(element.value ?? "");
  const listed = (option) => getComputedStyle(option).display !== "none";
  const options = tag === "select" ? [...element.options] : [];
  return {
    kind,
    disabled:
      sight.fits(element, ":disabled") || Boolean(sight.closest(element, "[aria-disabled=true]")),
    fixed: Boolean(element.readOnly),
    held,
    secret: sight.secret(element),
    suggests: sight.fits(
      element,
      "[role=combobox], [role=searchbox], [type=search], [aria-autocomplete], [autocomplete=off]",
    ),
    link: sight.closest(element, "a[href]")?.getAttribute("href") ?? "",
    many: Boolean(element.multiple),
    options: options.map((one) => [one.label, !one.matches(":disabled") && listed(one)]),
    least: String(element.min || 0),
    most: String(element.max || 100),
  };
}
