// The page's words for whoever must take the secrets out: by their place on screen, and as HTML.

const VOID = /^(area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr)$/;
const KEPT = /^(class|id|href|src|rel|type|name|lang|content|property|item\w+|typeof|role|disabled|selected|checked|for|datetime|colspan|rowspan|data-.*|aria-disabled)$/;
const FACTS =
  "title, meta, link[itemprop], link[rel=canonical], script[type='application/ld+json' i]";

const sides = (box) => [box.left, box.top, box.right, box.bottom];

// All that may be drawn in the viewport, however faintly, with a margin for a secret that is cut.
function exposed() {
  const [pieces, fields, frames] = [[], [], []];
  const wide = { left: -300, top: -300, right: innerWidth + 300, bottom: innerHeight + 300 };
  const around = (box) => roomy(overlap(box, wide), 0.5);
  const stack = [document.documentElement];
  for (let node; (node = stack.pop()); ) {
    if (node instanceof Text && /\S/.test(node.data)) {
      const boxes = rectsOf(node).filter(around).map(sides);
      if (boxes.length) pieces.push({ text: node.data, boxes, secret: Boolean(echoIn(node.data)) });
    }
    if (!(node instanceof Element) || styleOf(node).display === "none") continue;
    const children = childrenOf(node);
    for (let at = children.length; at--; ) stack.push(children[at]);
    const box = boxOf(node);
    if (!around(box)) continue;
    const boxes = [sides(box)];
    if (fits(node, "iframe, frame, object, embed") && inView(box)) {
      const style = styleOf(node);
      const wider = box.width / node.offsetWidth;
      const scale = Math.abs(wider - box.height / node.offsetHeight) < 0.02 ? wider : NaN;
      const left = box.left + (node.clientLeft + parseFloat(style.paddingLeft)) * scale;
      const top = box.top + (node.clientTop + parseFloat(style.paddingTop)) * scale;
      if (node.checkVisibility({ visibilityProperty: true, opacityProperty: true })) {
        frames.push({ handle: handleOf(node), box: sides(box), left, top, scale });
      }
    }
    if (secretOf(node) && heldBy(node)) fields.push({ text: "", boxes, secret: true });
    else if (fits(node, "select")) fields.push({ text: node.innerText, boxes });
    else if (fits(node, "input, textarea, img")) {
      fields.push({ text: node.value || node.placeholder || node.alt || "", boxes });
    }
    for (const part of ["::before", "::after"]) {
      const { content } = getComputedStyle(node, part);
      if (content.startsWith('"')) fields.push({ text: content, boxes });
    }
  }
  return { pieces, fields, frames };
}

// A list of [kind, text], where a kind is "raw", "value", "text" or "data".
function markup() {
  const parts = [];
  let [nodes, size] = [0, 0];
  const put = (kind, text) => {
    size += text.length;
    if (size < 4 * MOST_CHARACTERS) parts.push([kind, text]);
  };
  const open = (element) => {
    put("raw", `<${element.localName}`);
    const kept = [...element.attributes].filter(({ name, value }) =>
      KEPT.test(name) && /^[\w-]+$/.test(name) && value.length <= 2000);
    const values = kept.map(({ name, value }) => [name, value]);
    if (fits(element, "input")) {
      values.push(["value", BUTTONS.has(element.type) ? seenName(element) : valueOf(element)]);
    }
    if (lookOf(element).struck) values.push(["style", "text-decoration: line-through"]);
    for (const [name, value] of values) {
      put("raw", ` ${name}="`);
      put("value", value);
      put("raw", '"');
    }
    put("raw", ">");
  };
  const visit = (node) => {
    if (++nodes > 2 * MOST_NODES) return;
    if (node instanceof Text) {
      return put("text", /\S/.test(node.data) ? readable(node)?.text ?? "" : " ");
    }
    if (!(node instanceof Element) || !/^[a-z][\w-]*$/i.test(node.localName)) return;
    const fact = fits(node, FACTS) && !node.ownerSVGElement;
    const hidden = fits(node, `${WORKABLE}, img`) ? !seen(node) : lookOf(node).gone;
    if (!fact && node !== document.head && (hidden || UNREAD.has(node.localName))) {
      // What is written for machines counts wherever it stands.
      return node.querySelectorAll("meta, script[type='application/ld+json' i]").forEach(visit);
    }
    open(node);
    if (fact) put(node.localName === "script" ? "data" : "text", node.textContent);
    else if (fits(node, "select")) put("text", valueOf(node));
    else if (!fits(node, CLOSED) && !secretOf(node)) [...childrenOf(node)].forEach(visit);
    if (!VOID.test(node.localName)) put("raw", `</${node.localName}>`);
  };
  if (document.documentElement) visit(document.documentElement);
  return parts;
}
