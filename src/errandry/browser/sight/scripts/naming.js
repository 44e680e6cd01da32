// What an element is, and what a person would call it.

const UNSEEN_NAME = 60;
const CONTROLS = new Set([
  "button", "link", "checkbox", "radio", "switch", "tab", "menuitem", "menuitemcheckbox",
  "menuitemradio", "option", "treeitem", "textbox", "searchbox", "combobox", "slider", "spinbutton",
]);
const PARTS = new Map(Object.entries({
  navigation: "navigation", menubar: "navigation", banner: "header", contentinfo: "footer",
  complementary: "aside", main: "main", dialog: "dialog", alertdialog: "dialog", alert: "alert",
  heading: "heading", listitem: "item", article: "item", table: "table", grid: "table", row: "row",
  cell: "cell", gridcell: "cell", columnheader: "cell", rowheader: "cell", form: "form",
}));
const TAGS = new Map(Object.entries({
  button: "button", summary: "button", textarea: "textbox", nav: "navigation", aside: "aside",
  main: "main", dialog: "dialog", li: "item", article: "item", table: "table", tr: "row",
  td: "cell", th: "cell", form: "form", iframe: "frame", frame: "frame", h1: "heading",
  h2: "heading", h3: "heading", h4: "heading", h5: "heading", h6: "heading",
}));
const INPUTS = { range: "slider", number: "spinbutton", search: "searchbox", file: "file" };
const FILLER = /\b(icons?|ico|btn|button|fa[srb]?|glyphicon|svg|img|image|js|ui|is|has|png|jpe?g|gif|webp|\w*\d\w*|\w)\b/g;

const oneLine = (text) => text.replace(/\s+/g, " ").trim();
const says = (text) => /[\p{L}\p{N}]/u.test(text);

function roleOf(element) {
  const tag = element.localName;
  const given = element.getAttribute("role")?.trim().split(/\s+/)[0];
  if (element instanceof HTMLSelectElement) return element.multiple ? "listbox" : "combobox";
  if (element instanceof HTMLInputElement) {
    if (BUTTONS.has(element.type)) return "button";
    if (CHOICES.has(element.type)) return element.type;
    return INPUTS[element.type] ?? (given === "combobox" ? given : "textbox");
  }
  if (CONTROLS.has(given)) return given;
  if (tag === "a" && element.hasAttribute("href")) return "link";
  if (takesText(element)) return "textbox";
  const native = TAGS.get(tag) ?? "";
  if (native === "button" || native === "frame") return native;
  if (PARTS.has(given)) return PARTS.get(given);
  if (given === "presentation" || given === "none") return "";
  if (tag === "header" || tag === "footer") {
    return closest(element, "article, main, section, aside, dialog, [role=dialog]") ? "" : tag;
  }
  return native;
}

// A native control may be transparent over its picture, or hidden and drawn by its label.
function surfaceOf(element) {
  if (shows(element) && roomy(boxOf(element), element instanceof HTMLInputElement ? 4 : 2)) {
    return element;
  }
  const native = element instanceof HTMLInputElement || element instanceof HTMLSelectElement;
  if (!native || takesText(element) && element.type !== "range") return null;
  const labelled = CHOICES.has(element.type) || element.type === "file";
  const label = labelled && [...element.labels].find(seen);
  if (label) return label;
  const over = drawn(element) && roomy(boxOf(element), 8) &&
    lookOf(parentOf(element)).opacity >= FAINT;
  return over ? element : null;
}

function seen(element) {
  if (surfaceOf(element)) return true;
  if (lookOf(element).gone || roomy(boxOf(element))) return false;
  // It has no box of its own, as when all its children float.
  return [...childrenOf(element)].some((child) =>
    child instanceof Element ? seen(child) : child instanceof Text && readable(child));
}

function labellers(element) {
  const ids = element.getAttribute("aria-labelledby")?.split(/\s+/).slice(0, 5) ?? [];
  return ids.map((id) => element.getRootNode().getElementById?.(id)).filter(Boolean);
}

function fileName(address) {
  return address?.startsWith("data:") ? "" : address?.match(/([\w-]+)\.\w+(?:[?#"]|$)/)?.[1] ?? "";
}

function colourName(colour) {
  const known = {
    black: [0, 0, 0], white: [255, 255, 255], grey: [128, 128, 128], red: [255, 0, 0],
    green: [0, 128, 0], lime: [0, 255, 0], blue: [0, 0, 255], yellow: [255, 255, 0],
    cyan: [0, 255, 255], magenta: [255, 0, 255], orange: [255, 165, 0], purple: [128, 0, 128],
    pink: [255, 192, 203], brown: [139, 69, 19], olive: [128, 128, 0], navy: [0, 0, 128],
  };
  const distance = (name) => Math.hypot(...known[name].map((part, at) => part - colour[at]));
  return colour[3] < FAINT ? "" : Object.keys(known).sort((a, b) => distance(a) - distance(b))[0];
}

function shapeName(shape) {
  const size = `${Math.round(boxOf(shape).width)}×${Math.round(boxOf(shape).height)}`;
  return `${colourName(colourOf(styleOf(shape).fill))} ${shape.localName} ${size}`.trim();
}

// What the markup says of an element that shows no words.
function unseenName(element) {
  const inner = [...element.querySelectorAll("img, svg, use, i, span")].slice(0, 8);
  const parts = [element, ...inner.filter((part) => part.checkVisibility())];
  const first = (find) => parts.map(find).find((text) => text && says(text));
  const given = (...names) =>
    first((part) => names.map((name) => part.getAttribute(name)).find(Boolean));
  const labels = [...labellers(element), ...(element.labels ?? [])];
  // Words for screen readers name a true button or link, but what a box has put away names nothing.
  const spoken = /^(button|link|tab|menuitem)$/.test(roleOf(element)) && element.innerText;
  const own = spoken || element.querySelector("svg > title")?.textContent || "";
  const told = given("aria-label", "alt", "title", "placeholder")
    ?? [...labels.map((label) => label.textContent), own].find(says);
  if (told) return told;
  if (element.ownerSVGElement) return shapeName(element);
  if (element instanceof HTMLInputElement && BUTTONS.has(element.type) && element.value) {
    return element.value;
  }
  if (fits(element, "input, select, textarea")) return wordsOf(element.name || element.id);
  const hint = (text) =>
    oneLine(wordsOf(text ?? "").replace(FILLER, "")).split(" ").slice(0, 4).join(" ");
  const fill = !element.firstElementChild && colourName(colourOf(styleOf(element).backgroundColor));
  const guess = first((part) => hint(part.getAttribute("class")) || hint(part.getAttribute("id")))
    ?? first((part) => hint(fileName(part.getAttribute("src") ?? styleOf(part).backgroundImage)))
    ?? first((part) => hint(part.getAttribute("href")?.split(/[/#]/).findLast(Boolean)));
  return `${fill || ""} ${guess ?? ""}`;
}

// The name that a person can read: a field's label, or else the control's own words.
function seenName(element, words) {
  const field = fits(element, "input, select, textarea") || takesText(element);
  if (!field) words ??= textOf(element);
  if (!field && words) return words;
  if (element instanceof HTMLInputElement && BUTTONS.has(element.type) && inked(element)) {
    return element.value || { submit: "Submit", reset: "Reset" }[element.type] || "";
  }
  const labels = element.labels?.length ? [...element.labels] : labellers(element);
  const label = labels.filter((one) => one !== element).map(textOf).join(" ").trim();
  const hinted = element.placeholder && inked(element, getComputedStyle(element, "::placeholder"));
  return label || (hinted ? element.placeholder : "");
}

// `most` is how much of the name may be shown. It is cut only once the secrets are out of it.
function naming(element, words) {
  const name = oneLine(seenName(element, words)).slice(0, 1000);
  if (says(name)) return { name };
  const told = fits(element, "[aria-label], [title]") || !/[^\p{Co}\s]/u.test(name);
  return told ? { name: oneLine(unseenName(element)).slice(0, 1000), most: UNSEEN_NAME } : { name };
}

function nameOf(element) {
  const { name, most } = naming(element);
  return most && name.length > most ? name.slice(0, most).replace(/[\d\s-]*\S*$/, "…") : name;
}

// What tells it from others of its name, and is likely to be the same when the page is made anew.
function keyOf(element) {
  if (element instanceof HTMLAnchorElement) return element.pathname.slice(0, 300);
  const name = element.getAttribute("name") ?? "";
  return (CHOICES.has(element.type) ? `${name}=${element.value}` : name).slice(0, 300);
}
