// What can be clicked although it has no role that says so.

const SHAPES = new Set(["circle", "ellipse", "rect", "polygon", "text"]);

// Many pages show the hand only under the mouse, which no computed style tells beforehand.
function hoverSelector() {
  const found = [];
  for (const sheet of document.styleSheets) {
    const foreign = sheet.href && !sheet.href.startsWith(`${origin}/`);
    try {
      for (const rule of foreign ? [] : sheet.cssRules) {
        if (!rule.selectorText?.includes(":hover") || rule.style.cursor !== "pointer") continue;
        const plain = rule.selectorText.replaceAll(":hover", "");
        if (CSS.supports(`selector(:is(${plain}))`)) found.push(plain);
      }
    } catch {
      // A redirect has made it another origin's.
    }
  }
  return found.length ? `:is(${found.slice(0, 200).join(",")})` : "";
}

function isIcon(element) {
  const box = boxOf(element);
  if (box.width > 64 || box.height > 64 || !roomy(box, 6)) return false;
  if (PICTURES.has(element.localName)) return true;
  if (element.firstElementChild || element.textContent.trim()) return false;
  const style = styleOf(element);
  if (style.backgroundImage !== "none" || style.content !== "normal") return true;
  return /^("[^"]|url)/.test(getComputedStyle(element, "::before").content);
}

function isCaptioned(element) {
  const { length } = element.textContent.trim();
  return length > 0 && length <= 30 && element.firstElementChild && isIcon(element.firstElementChild);
}

// One of the few plain shapes of a drawing. Those of an icon, a logo or a map are not told apart.
function isShape(element) {
  const drawing = SHAPES.has(element.localName) && element.ownerSVGElement;
  if (!drawing || !roomy(boxOf(drawing), 65) || !roomy(boxOf(element), 4)) return false;
  return remembered("drawing", drawing, () =>
    !fits(drawing, "[role=img], [aria-hidden=true], :has(path, use)") &&
    drawing.querySelectorAll("*").length <= 150);
}

// One of a row of blank squares, such as colours to choose from or the cells of a board.
function isTile(element) {
  if (element.firstElementChild || !/^(div|span|li|td)$/.test(element.localName)) return false;
  if (element.textContent.trim()) return false;
  const [{ width, height }, style] = [boxOf(element), styleOf(element)];
  if (width < 20 || width > 100 || Math.abs(width - height) > width / 4) return false;
  const edged = style.borderWidth.split(" ").some(parseFloat);
  const alike = (other) => other.localName === element.localName &&
    Math.abs(boxOf(other).width - width) < 4 && Math.abs(boxOf(other).height - height) < 4;
  return (edged || painted(style)) && siblingsOf(element).filter(alike).length >= 3;
}

// The minus or the plus on either side of a quantity.
function isStepper(element) {
  const sign = (one) => !one.firstElementChild && one.textContent.trim().replace(/[−–]/, "-");
  const other = new Map([["+", "-"], ["-", "+"]]).get(sign(element));
  return Boolean(other) && !fits(element, "td") &&
    siblingsOf(element).some((one) => sign(one) === other);
}

function siblingsOf(element) {
  const found = [];
  let one = element.parentNode.firstElementChild;
  for (; one && found.length < 20; one = one.nextElementSibling) found.push(one);
  return found;
}

// Listeners cannot be seen from this world, so this goes by the signs that a person goes by.
// `within` is the role of the control that it is in, if any.
function isClickable(element, within) {
  if (element === document.body || element === document.documentElement) return false;
  if (element.hasAttribute("onclick") || element.hasAttribute("onmousedown")) return true;
  if (within && within !== "clickable") return false;
  if (element instanceof HTMLLabelElement && element.control && seen(element.control)) return false;
  if (element.hasAttribute("tabindex") && element.tabIndex >= 0) return true;
  if (isShape(element) || isTile(element) || isStepper(element)) return true;
  if (fits(element, "a:not([href], [name])")) return true;
  const hovered = remembered("hovered", 0, hoverSelector);
  if (hovered && fits(element, hovered)) return true;
  const parent = parentOf(element);
  if (styleOf(element).cursor === "pointer" && styleOf(parent).cursor !== "pointer") {
    return !element.closest("label")?.control;
  }
  if (within !== "clickable") return false;
  if (isCaptioned(element)) return siblingsOf(element).filter(isCaptioned).length > 1;
  return fits(element, "li") || isIcon(element);
}
