// Whether a person could see an element or a text, by scrolling if need be.

const FAINT = 0.1;
const LEAST_CONTRAST = 1.15;
const LEAST_FONT = 5;
const WIDEST_PAGE = 4000;
const MOST_WORDS = 3000;
const PICTURES = new Set(["img", "video", "canvas", "svg", "iframe"]);
const WORKABLE = "a[href], button, input, select, textarea, iframe";

// The page stands still during one call, so what was found out holds until the next.
let memory = new Map();

function remembered(topic, key, find) {
  if (!memory.has(topic)) memory.set(topic, new Map());
  const known = memory.get(topic);
  if (!known.has(key)) known.set(key, find(key));
  return known.get(key);
}

const styleOf = (element) => remembered("style", element, getComputedStyle);
const boxOf = (element) => remembered("box", element, () => element.getBoundingClientRect());
const viewport = () =>
  remembered("viewport", 0, () => ({ left: 0, top: 0, right: innerWidth, bottom: innerHeight }));

// In every world, a form's fields stand in for its properties of the same name.
const ofForm = (form, property) => Reflect.get(HTMLFormElement.prototype, property, form);
const fits = (element, selector) => Element.prototype.matches.call(element, selector);

function parentOf(node) {
  const form = node instanceof HTMLFormElement;
  const parent = form
    ? ofForm(node, "assignedSlot") ?? ofForm(node, "parentNode")
    : node.assignedSlot ?? node.parentNode;
  return parent instanceof Element ? parent : parent instanceof ShadowRoot ? parent.host : null;
}

function childrenOf(element) {
  if (element instanceof HTMLFormElement) return ofForm(element, "childNodes");
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  return assigned.length ? assigned : (element.shadowRoot ?? element).childNodes;
}

function closest(element, selector) {
  while (element && !fits(element, selector)) element = parentOf(element);
  return element;
}

function all(selector, root = document) {
  const found = root.shadowRoot ? all(selector, root.shadowRoot) : [];
  for (const element of root.querySelectorAll("*")) {
    if (fits(element, selector)) found.push(element);
    if (element.shadowRoot instanceof ShadowRoot) found.push(...all(selector, element.shadowRoot));
  }
  return found;
}

function overlap(one, other) {
  return {
    left: Math.max(one.left, other.left),
    top: Math.max(one.top, other.top),
    right: Math.min(one.right, other.right),
    bottom: Math.min(one.bottom, other.bottom),
  };
}

const roomy = (box, least = 2) => box.right - box.left >= least && box.bottom - box.top >= least;
const inView = (box) => roomy(overlap(box, viewport()), 1);
const holds = (outer, inner) =>
  outer.left <= inner.left + 2 && outer.right >= inner.right - 2 &&
  outer.top <= inner.top + 2 && outer.bottom >= inner.bottom - 2;

function scrollArea(element, box) {
  const style = styleOf(element);
  const [wide, high] = [element.scrollWidth, element.scrollHeight];
  const leftwards = style.direction === "rtl" || style.flexDirection === "row-reverse";
  const left = (leftwards ? box.right - wide : box.left) - element.scrollLeft;
  const upwards = style.flexDirection === "column-reverse";
  const top = (upwards ? box.bottom - high : box.top) - element.scrollTop;
  return { left, top, right: left + wide, bottom: top + high };
}

function pageLook() {
  const [root, view] = [document.documentElement, viewport()];
  const styles = [root, document.body ?? root].map(styleOf);
  const scroller = document.scrollingElement ?? root;
  const locked = styles.some((style) => /hidden|clip/.test(style.overflowX));
  const wide = locked ? view.right : Math.min(WIDEST_PAGE, scroller.scrollWidth);
  const left = (styles[1].direction === "rtl" ? view.right - wide : 0) - scrollX;
  const bottom = Math.max(scroller.scrollHeight, document.body?.scrollHeight ?? 0) - scrollY;
  const clip = { left, top: -scrollY, right: left + wide, bottom: Math.max(bottom, view.bottom) };
  const scheme = styles[0].colorScheme;
  const paper = /dark/.test(scheme) && !/light/.test(scheme) ? [18, 18, 18] : [255, 255, 255];
  return { inner: clip, absolute: clip, fixed: view, opacity: 1, paper, depth: 0 };
}

// What `clip` and `clip-path` leave of an element. A shape that is not understood leaves it all.
function cutOut(style, box) {
  const [wide, high] = [box.width, box.height];
  const length = (text, whole) => parseFloat(text) * (text.endsWith("%") ? whole / 100 : 1);
  const within = (left, top, right, bottom) => ({
    left: box.left + left, top: box.top + top, right: box.left + right, bottom: box.top + bottom,
  });
  if (style.clip !== "auto" && /absolute|fixed/.test(style.position)) {
    const sides = style.clip.slice(5, -1).split(/[, ]+/).map(parseFloat);
    const side = (at, usual) => (Number.isNaN(sides[at]) ? usual : sides[at]);
    return within(side(3, 0), side(0, 0), side(1, wide), side(2, high));
  }
  const [, shape, inside] = style.clipPath.match(/^(\w+)\(([^()]+)\)/) ?? [];
  if (!shape) return null;
  const parts = inside.split(/ (?:round|at) /)[0].split(/[, ]+/).filter((part) => /\d/.test(part));
  if (shape === "inset") {
    const [top, right = top, bottom = top, left = right] = parts;
    const [x, y] = [wide - length(right, wide), high - length(bottom, high)];
    return within(length(left, wide), length(top, high), x, y);
  }
  if (shape === "polygon") {
    const along = (axis, whole) =>
      parts.filter((_, at) => at % 2 === axis).map((part) => length(part, whole));
    const [xs, ys] = [along(0, wide), along(1, high)];
    return within(Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys));
  }
  const round = shape === "circle" || shape === "ellipse";
  return round && parts.some((part) => length(part, wide) < 2) ? within(0, 0, 0, 0) : null;
}

function innerClip(element, style, clip) {
  const page = element === document.documentElement || element === document.body;
  if (page || style.display === "inline" && element.localName !== "svg") return clip;
  const painted = /paint|strict|content/.test(style.contain);
  if (style.overflow === "visible" && !painted) return clip;
  const frame = overlap(clip, boxOf(element));
  const area = roomy(frame, 8) ? scrollArea(element, boxOf(element)) : frame;
  const by = (how) =>
    (/auto|scroll/.test(how) ? area : how === "visible" && !painted ? clip : frame);
  const [across, down] = [by(style.overflowX), by(style.overflowY)];
  return { left: across.left, right: across.right, top: down.top, bottom: down.bottom };
}

function ownOpacity(style) {
  const { filter, maskImage } = style;
  const stops = maskImage.includes("url(") ? null : maskImage.match(/rgba?\([^)]*\)/g);
  if (stops?.every((stop) => colourOf(stop)[3] < FAINT)) return 0;
  if (filter === "none") return +style.opacity;
  const blurred = parseFloat(filter.match(/blur\(([\d.]+)/)?.[1] ?? 0) > 4;
  const dimmers = [...filter.matchAll(/(?:opacity|contrast)\(([\d.e-]+)/g)];
  return blurred ? 0 : dimmers.reduce((left, [, by]) => left * Math.min(1, by), +style.opacity);
}

// What aria-hidden marks is left out as decoration. But pages also put it on the visible twin of a
// text for screen readers, such as a price, and on all that lies behind a dialog.
function decorative(element) {
  if (element.getAttribute("aria-hidden") !== "true") return false;
  const words = element.textContent.trim();
  if (!words || fits(element, WORKABLE) || element.querySelector(WORKABLE)) return false;
  if (words.replace(/\s+/g, " ").length > 200) return true;
  const digits = words.match(/\d/g)?.length ?? 0;
  if (digits && (words.match(/\p{L}/gu)?.length ?? 0) <= 20) return false;
  if (closest(element, "a[href], button, label, [role=button], h1, h2, h3")) return false;
  const twins = [element.previousElementSibling, element.nextElementSibling];
  const isTwin = (twin) =>
    fits(twin, "input") || !roomy(boxOf(twin), 3) && twin.textContent.includes(words);
  return !twins.some((twin) => twin && isTwin(twin));
}

// `clip` is where the element can show, and `inner`, `absolute` and `fixed` where its children can,
// by their position. `paper` is the colour behind them, or null if that is a picture.
function findLook(element) {
  const parent = parentOf(element);
  let outer = parent ? lookOf(parent) : pageLook();
  if (outer.gone || outer.depth > 400) return { gone: true };
  const style = styleOf(element);
  const { display, position } = style;
  if (display === "contents") return { ...outer, clip: outer.inner, depth: outer.depth + 1 };
  if (!element.checkVisibility() || decorative(element)) return { gone: true };
  const placed = position === "absolute" || position === "fixed";
  if (placed && fits(element, ":modal, :popover-open")) outer = pageLook();
  const cut = placed || style.clipPath !== "none" ? cutOut(style, boxOf(element)) : null;
  const trim = (box) => (cut ? overlap(box, cut) : box);
  const clip = trim(placed ? outer[position] : outer.inner);
  const inner = innerClip(element, style, clip);
  const anchors = style.transform !== "none";
  return {
    clip,
    inner,
    absolute: anchors || position !== "static" ? inner : trim(outer.absolute),
    fixed: anchors ? inner : trim(outer.fixed),
    opacity: outer.opacity * ownOpacity(style),
    paper: paperOf(style, outer.paper),
    inked: outer.inked || style.backgroundClip === "text",
    struck: outer.struck || style.textDecorationLine.includes("line-through"),
    pinned: outer.pinned || position === "fixed" || position === "sticky",
    depth: outer.depth + 1,
  };
}

const lookOf = (element) => remembered("look", element, findLook);

function drawn(element) {
  const look = lookOf(element);
  if (look.gone || styleOf(element).visibility !== "visible") return false;
  return roomy(overlap(boxOf(element), look.clip));
}

const shows = (element) => drawn(element) && lookOf(element).opacity >= FAINT;

function rectsOf(node, from = 0, to = node.length) {
  const range = remembered("range", 0, () => new Range());
  range.setStart(node, from);
  range.setEnd(node, to);
  return [...range.getClientRects()].filter((rect) => rect.width > 0);
}

// The part of a text node that can be read, with its first and last line's boxes, or null.
function readable(node) {
  const element = parentOf(node);
  const look = lookOf(element);
  if (look.gone || look.opacity < FAINT) return null;
  const style = styleOf(element);
  if (style.visibility !== "visible" || style.contentVisibility === "hidden") return null;
  if (fits(element, "details:not([open])") || style.webkitTextSecurity !== "none") return null;
  const rects = rectsOf(node);
  const showing = (rect) => {
    const part = overlap(rect, look.inner);
    return roomy(part, 1.5) && part.bottom - part.top >= Math.max(4, rect.height * 0.4);
  };
  const lines = rects.filter(showing);
  const size = parseFloat(style.fontSize);
  if (!lines.length || size < LEAST_FONT && !(element instanceof SVGElement)) return null;
  if (parseFloat(style.letterSpacing) < -size / 3) return null;
  const squeezed = rects.reduce((sum, rect) => sum + rect.width, 0) < node.data.trim().length / 4;
  if (squeezed && !/\s{8}/.test(node.data)) return null;
  if (!legible(element, style, look, lines[0]) || covered(element, lines[0])) return null;
  let text = node.data;
  const echoed = echoIn(text);
  const whole = (rect) => rect.left >= look.inner.left - 20 && rect.right <= look.inner.right + 20;
  if (echoed) text = text.replaceAll(echoed, MASK);
  else if (lines.length < rects.length || !rects.every(whole)) {
    const words = [...text.matchAll(/\S{1,40}\s*/g)].slice(0, MOST_WORDS);
    const kept = words.filter((word) =>
      rectsOf(node, word.index, word.index + word[0].length).some(showing));
    if (kept.length < words.length) text = `${kept.map((word) => word[0]).join("").trim()}… `;
  }
  return { text, first: lines[0], last: lines.at(-1), size };
}
