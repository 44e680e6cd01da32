// A document as a tree of what can be read and worked. See tree.py for its nodes.

const MOST_NODES = 40000;
const MOST_CHARACTERS = 1000000;
const MOST_MILLISECONDS = 8000;
const DEEPEST = 25;
const LONGEST_NAME = 100;
const UNREAD = new Set(["head", "script", "style", "noscript", "title", "desc", "defs"]);
const CLOSED = "input, select, textarea, iframe, frame, img, video, audio, canvas, object";

// A line that goes on as long as the next words stand in its paragraph or beside it.
class Writer {
  line = null;
  broken = false;
  spaced = false;

  end() {
    this.line = null;
  }

  // Gives the node of a new line, if the words begin one.
  write({ text, first, last, size }, struck) {
    const { line } = this;
    const words = struck ? `~~${oneLine(text)}~~` : oneLine(text);
    const shared = line &&
      Math.min(line.last.bottom, first.bottom) - Math.max(line.last.top, first.top);
    const beside = shared > Math.min(first.height, line?.last.height) / 2;
    const goesOn = line && (beside || !this.broken);
    if (goesOn) {
      const gap = beside &&
        Math.max(first.left - line.last.right, line.last.left - first.right) > 2;
      // Small or raised cents after their units are two numbers.
      const unlike = this.broken || size !== line.size ||
        beside && Math.abs(first.top - line.last.top) > 1;
      const two = unlike && /\d/.test(line.node.name.at(-1)) && /^[\p{L}\d]/u.test(words);
      const space = this.spaced || /^\s/.test(text) || gap || two ? " " : "";
      const both = struck && line.node.name.endsWith("~~");
      if (both) line.node.name = line.node.name.slice(0, -2);
      line.node.name += space + words.slice(both ? 2 : 0);
    }
    const node = goesOn ? line.node : { role: "text", name: words };
    if (inView(first) || inView(last)) node.near = true;
    Object.assign(this, { line: { node, last, size }, broken: false, spaced: /\s$/.test(text) });
    return goesOn ? null : node;
  }
}

// A sign that a style sheet puts before or after an element's words, such as that of a currency.
function generated(element, part) {
  const style = getComputedStyle(element, part);
  const text = style.content.match(/^"([^"\\\p{Co}]{1,20})"$/u)?.[1];
  if (!text || !/[\p{L}\p{N}\p{Sc}%*.,]/u.test(text) || style.position !== "static") return null;
  const hidden = style.display === "none" || style.visibility !== "visible";
  if (hidden || style.opacity < FAINT || !inked(element, style)) return null;
  return { text, first: boxOf(element), last: boxOf(element), size: parseFloat(style.fontSize) };
}

// A box that lies fixed over the middle of the page is a dialog, whether it says so or not.
function overlay() {
  let found = null;
  const top = document.elementFromPoint(innerWidth / 2, innerHeight / 2);
  for (let element = top; element; element = parentOf(element)) {
    if (styleOf(element).position === "fixed") found = element;
  }
  const size = found?.innerText?.length;
  if (!size || size > 3000 || found.querySelector("dialog, [role$=dialog]")) return null;
  return document.body.innerText.length > size + 20 && !found.querySelector("main") ? found : null;
}

function scrolls(element) {
  if (element === document.body || element === document.documentElement) return false;
  const can = /auto|scroll/.test(styleOf(element).overflowY);
  return can && element.scrollHeight > element.clientHeight + 8 && shows(element);
}

// With `plain`, it only reads: all that it gives is lines of text.
class Walk {
  writer = new Writer();
  nodes = 0;
  characters = 0;
  cut = false;
  until = performance.now() + MOST_MILLISECONDS;

  constructor(plain) {
    this.plain = plain;
    this.overlay = plain ? null : overlay();
  }

  // `around` has the role of the control that it is in, its depth, and whether it is in a label.
  visit(node, into, around) {
    this.cut ||= ++this.nodes > MOST_NODES || this.characters > MOST_CHARACTERS;
    this.cut ||= this.nodes % 64 === 0 && performance.now() > this.until;
    if (this.cut) return;
    if (node instanceof Text) this.text(node, into, around);
    if (!(node instanceof Element) || UNREAD.has(node.localName)) return;
    if (node.localName === "br") return this.writer.end();
    if (lookOf(node).gone && !(node instanceof HTMLInputElement)) return;
    const block = !/^(inline|contents)$/.test(styleOf(node).display);
    this.writer.broken ||= block;
    if (this.plain) this.children(node, into, around);
    else this.element(node, into, around);
    this.writer.broken ||= block;
  }

  text(node, into, around) {
    if (!/\S/.test(node.data)) return void (this.writer.spaced = true);
    const found = around.named ? null : readable(node);
    if (!found) return;
    const parent = parentOf(node);
    const text = found.text.slice(0, MOST_CHARACTERS);
    const kept = /^pre|break-spaces/.test(styleOf(parent).whiteSpace);
    this.characters += text.length;
    (kept ? text.split("\n", MOST_NODES) : [text]).forEach((row, at) => {
      if (at) this.writer.end();
      if (/[^\s\p{Co}]/u.test(row)) this.write({ ...found, text: row }, node, parent, into, at);
    });
  }

  write(words, node, parent, into, part) {
    const line = this.writer.write(words, lookOf(parent).struck);
    if (line) into.push(this.plain ? line : Object.assign(line, { handle: handleOf(node), part }));
  }

  children(element, into, around) {
    if (fits(element, CLOSED) || secretFields.has(element)) return;
    const worded = !element.firstElementChild || [element.firstChild, element.lastChild].some(
      (child) => child instanceof Text && /\S/.test(child.data));
    const sign = (part, at) => {
      const words = worded && !around.named && generated(element, part);
      if (words) this.write(words, element, element, into, at);
    };
    sign("::before", 1);
    for (const child of childrenOf(element)) if (!this.cut) this.visit(child, into, around);
    sign("::after", 2);
  }

  element(element, into, around) {
    let role = element === this.overlay ? "dialog" : roleOf(element);
    const works = CONTROLS.has(role) || role === "file" || role === "listbox";
    if (works && seen(element)) return this.control(element, role, into, around);
    if (lookOf(element).gone) return;
    if (role === "frame") {
      if (shows(element) && roomy(boxOf(element), 10)) this.add(element, { role }, into);
      return;
    }
    const part = /^(dialog|main|form|table|navigation)$/.test(role);
    const open = !works && !part && !scrolls(element);
    if (open && isClickable(element, around.within) && shows(element)) {
      return this.control(element, "clickable", into, around);
    }
    if (fits(element, "img, [role=img]")) this.picture(element, into, around);
    if (element instanceof HTMLLabelElement && element.control && seen(element.control)) {
      // Its words will be the control's name.
      const words = textOf(element);
      const used = words.length <= LONGEST_NAME && seenName(element.control).includes(words);
      around = { ...around, named: used };
    }
    if (works || around.within && role !== "dialog" || around.depth > DEEPEST) role = "";
    if (role !== "dialog" && around.depth <= DEEPEST && scrolls(element)) role = "scrollable";
    if (role) this.writer.end();
    const children = [];
    this.children(element, children, role ? { ...around, depth: around.depth + 1 } : around);
    if (role) this.writer.end();
    const grouped = children.length > 2 && !around.within && lookOf(element).depth < 3 * DEEPEST;
    if (role === "cell" || children.length && (role || grouped)) {
      const top = element.localName === "h1" || element.getAttribute("aria-level") === "1";
      const node = { role: role || "group", children, top, handle: handleOf(element) };
      into.push({ ...node, kind: `${element.localName}.${element.classList[0] ?? ""}` });
    } else for (const child of children) into.push(child);
  }

  // A small sign stands for a word or a rating, and that much is kept: "Vegan", "4.5 out of 5".
  picture(element, into, around) {
    const name = oneLine(element.getAttribute("aria-label") ?? element.getAttribute("alt") ?? "");
    const small = boxOf(element).height <= 48 && roomy(boxOf(element), 10);
    const brief = /\d/.test(name) ? name.length <= 30 : /^\S{2,15}( \S{1,10})?$/.test(name);
    if (!around.within && !around.named && brief && small && shows(element)) {
      this.add(element, { role: "image", name }, into);
    }
  }

  control(element, role, into, around) {
    this.writer.end();
    const children = [];
    const inside = { within: role, depth: around.depth + 1 };
    if (!takesText(element) && around.depth <= DEEPEST) this.children(element, children, inside);
    this.writer.end();
    const words = children.filter((child) => child.role === "text").map((child) => child.name);
    const others = children.filter((child) => child.role !== "text");
    if (role === "clickable" && !words.length && others.length) {
      // Around other controls it adds nothing, unless it is the button of an icon and says more.
      const icon = others.length === 1 && others[0].role === "clickable" && others[0].most;
      const told = fits(element, "[aria-label], [title], [aria-expanded]");
      if (!icon || !told) return void into.push(...children);
      children.length = 0;
    }
    const short = words.join(" ").length <= LONGEST_NAME;
    const title = short ? words.join(" ") : words[0].slice(0, 1000);
    const said = (child) =>
      child.role === "text" && (short || child.name === title && title.length <= LONGEST_NAME);
    const node = {
      role,
      ...naming(element, title),
      works: true,
      top: element.localName === "h1" || Boolean(children.length && element.querySelector("h1")),
      value: valueOf(element).slice(0, 20000),
      states: statesOf(element),
      key: keyOf(element),
      children: children.filter((child) => !said(child)),
    };
    if (element.ownerSVGElement && title) node.states.push(`(${shapeName(element)})`);
    if (element instanceof HTMLSelectElement) node.options = optionsOf(element);
    if (role === "clickable" && around.within && !node.name && !node.children.length) return;
    // A picture and a title that lead to the same place are one link.
    const before =
      role === "link" && this.link?.href === element.href && into.at(-1) === this.link.node;
    if (before && node.most && !node.children.length) return;
    if (before && this.link.node.most && !this.link.node.children.length) into.pop();
    this.add(element, node, into);
    if (/^https?:[^#]*$/.test(element.href)) this.link = { href: element.href, node };
  }

  add(element, node, into) {
    this.writer.end();
    const near = inView(boxOf(surfaceOf(element) ?? element));
    into.push(Object.assign(node, { handle: handleOf(element), near }));
  }
}

function textOf(element) {
  return remembered("text", element, () => {
    const lines = [];
    new Walk(true).visit(element, lines, { depth: 0 });
    return lines.map((line) => line.name).join("\n");
  });
}

function outline() {
  const [walk, children] = [new Walk(false), []];
  if (document.documentElement) walk.visit(document.documentElement, children, { depth: 0 });
  return { document: DOCUMENT, origin, children, cut: walk.cut };
}
