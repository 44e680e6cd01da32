// Whether a text stands out from what is behind it, and lies under nothing.

// As [red, green, blue, alpha]. A canvas knows every notation.
function colourOf(text) {
  return remembered("colour", text, () => {
    if (/^rgba?\(/.test(text)) {
      return [...text.match(/[\d.]+(?:e-\d+)?/g).map(Number), 1].slice(0, 4);
    }
    const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    pen.fillStyle = text === "none" ? "transparent" : text;
    pen.fillRect(0, 0, 1, 1);
    const [red, green, blue, alpha] = pen.getImageData(0, 0, 1, 1).data;
    return [red, green, blue, alpha / 255];
  });
}

const blend = (ink, paper, alpha = ink[3]) =>
  paper.slice(0, 3).map((part, at) => part + (ink[at] - part) * alpha);

// The ratio of WCAG 2.
function contrast(one, other) {
  const linear = (part) => (part <= 10 ? part / 3294 : ((part / 255 + 0.055) / 1.055) ** 2.4);
  const light = ([red, green, blue]) =>
    0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue) + 0.05;
  return Math.max(light(one) / light(other), light(other) / light(one));
}

function paperOf(style, behind) {
  const image = style.backgroundImage;
  if (image !== "none") {
    const stops = new Set(image.match(/rgba?\([^)]*\)/g));
    const plain = stops.size === 1 && !image.includes("url(") && behind;
    return plain ? blend(colourOf([...stops][0]), behind) : null;
  }
  const colour = colourOf(style.backgroundColor);
  if (colour[3] > 0.95) return colour;
  return behind && colour[3] ? blend(colour, behind) : behind;
}

function standsOut(ink, paper, opacity) {
  const alpha = ink[3] * opacity;
  if (alpha < FAINT || !paper) return alpha >= FAINT;
  const mixed = blend(ink, paper, alpha);
  const apart = mixed.some((part, at) => Math.abs(part - paper[at]) > 80);
  return apart || contrast(mixed, paper) >= LEAST_CONTRAST;
}

const painted = (style) =>
  style.backgroundImage !== "none" || colourOf(style.backgroundColor)[3] > 0;

// White words may lie on a photograph or a panel that is no ancestor of theirs.
function onBackdrop(element, ink, rect) {
  const differs = (style) => painted(style) && standsOut(ink, paperOf(style, ink), 1);
  for (let near = element, steps = 0; near && steps < 4; near = parentOf(near), steps++) {
    const layers = ["::before", "::after"].map((part) => getComputedStyle(near, part));
    const isLayer = (style) => style.content !== "none" && style.position === "absolute";
    if (layers.some((style) => isLayer(style) && differs(style))) return true;
  }
  const panels = remembered("panels", 0, () =>
    all("body *").filter((one) =>
      (PICTURES.has(one.localName) || painted(styleOf(one))) && shows(one)));
  const [x, y] = [(rect.left + rect.right) / 2, (rect.top + rect.bottom) / 2];
  const middle = { left: x, right: x, top: y, bottom: y };
  const under = (one) => holds(boxOf(one), middle) && !one.contains(element);
  const together = (one) => !lookOf(one).pinned || lookOf(element).pinned;
  return panels.some((one) =>
    under(one) && together(one) && (PICTURES.has(one.localName) || differs(styleOf(one))));
}

function legible(element, style, look, rect) {
  if (look.inked) return true;
  const drawing = element instanceof SVGElement;
  const ink = colourOf(drawing ? style.fill : style.webkitTextFillColor);
  const opacity = look.opacity * (drawing ? style.fillOpacity : 1);
  if (standsOut(ink, look.paper, opacity)) return true;
  const edges = style.textShadow.match(/rgba?\([^)]*\)/g) ?? [];
  if (parseFloat(style.webkitTextStrokeWidth)) edges.push(style.webkitTextStrokeColor);
  if (edges.some((edge) => standsOut(colourOf(edge), look.paper, opacity))) return true;
  return ink[3] * opacity >= FAINT && onBackdrop(element, ink, rect);
}

// Under a blank, opaque box that scrolls with it. Only what is in the viewport can be asked.
function covered(element, rect) {
  if (!holds(viewport(), rect)) return false;
  const root = element.getRootNode();
  const [x, y] = [(rect.left + rect.right) / 2, (rect.top + rect.bottom) / 2];
  const top = root.elementFromPoint(x, y);
  if (!top || top === element || !shows(top)) return false;
  const look = lookOf(top);
  const opaque = colourOf(styleOf(top).backgroundColor)[3] * look.opacity > 0.95;
  if (!opaque || look.pinned || !holds(boxOf(top), rect)) return false;
  const blank = !top.children.length && !top.textContent.trim() && !fits(top, WORKABLE);
  const page = top === document.documentElement || top === document.body;
  return !page && (blank || top.contains(element)) &&
    root.elementsFromPoint(x, y).includes(element);
}
