// The fields that a person can see: those with the given handles, or else all in the document.
(sight, element, handles) => {
  const MOST = 500;
  const FIELDS = "input, select, textarea, [contenteditable=''], [contenteditable=true]";
  const BUTTONS = ["hidden", "submit", "button", "image", "reset"];

  const shows = (field) =>
    sight.seen(field) ||
    (["checkbox", "radio", "file"].includes(field.type) && [...field.labels].some(sight.seen));

  // Many forms put a field's words before it without tying them to it.
  const wordsBefore = (field) => {
    for (let box = field, up = 0; box && up < 3; box = sight.parent(box), up++) {
      const before = box.previousElementSibling;
      if (!before) continue;
      if (sight.fits(before, FIELDS) || before.querySelector(FIELDS)) return "";
      const words = sight.text(before);
      if (words) return words.length <= 60 ? words : "";
    }
    return "";
  };

  const labelOf = (field) => {
    const tied = field.labels?.length || field.matches("[aria-label], [aria-labelledby], [title]");
    return (!tied && !field.placeholder && wordsBefore(field)) || sight.name(field);
  };

  const valueOf = (field) => {
    if (["checkbox", "radio"].includes(field.type)) return field.checked ? "checked" : "";
    return field.localName === "select" && !field.value ? "" : sight.value(field);
  };

  const describe = (field) => ({
    label: labelOf(field).slice(0, 200),
    value: valueOf(field).slice(0, 2000),
    type: { input: field.type, select: "select" }[field.localName] ?? "textarea",
    key: `${field.getAttribute("name") ?? ""} ${field.id}`.trim().slice(0, 200),
    autocomplete: (field.getAttribute("autocomplete") ?? "").toLowerCase().slice(0, 100),
    placeholder: (field.getAttribute("placeholder") ?? "").slice(0, 200),
    worked: field === element,
    handle: sight.handle(field),
    limit: Math.max(field.maxLength ?? 0, 0),
    options: handles ? [] : [...(field.options ?? [])].slice(0, 120).map((one) => one.text),
    locked: field.matches(":disabled") || Boolean(field.readOnly),
  });

  return (handles ? handles.map((handle) => sight.element(handle)) : sight.all(FIELDS))
    .filter((field) => field && !BUTTONS.includes(field.type) && shows(field))
    .slice(0, MOST)
    .map(describe);
}
