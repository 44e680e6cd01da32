// What a person can read in a document, as boxes in boxes. Struck text is left out.
(sight) => {
  const MOST_CHARS = 200000;
  const DEEPEST = 100;
  const KINDS = {
    control: "button, [role=button], label, select, [role=alert], [role=timer]",
    edge: "nav, footer, body > header, [role=banner], [role=navigation], [role=contentinfo]",
    heading: "h1, h2, h3, h4, h5, h6, legend, caption, summary, [role=heading]",
  };
  let room = MOST_CHARS;

  const isRow = (style) =>
    style.display === "table-row" ||
    (style.display.endsWith("flex") && style.flexDirection.startsWith("row")) ||
    (style.display.endsWith("grid") && style.gridTemplateColumns.includes(" "));
  const isPassedOver = (box, style) =>
    style.display === "none" ||
    style.textDecorationLine.includes("line-through") ||
    sight.fits(box, "script, style, textarea, iframe, svg") ||
    (box.localName === "label" && box.control?.checked === false && box.control.type === "radio");

  // `line` gathers inline text until a block parts it.
  const write = (node, line) => {
    const written = node.textContent;
    const read = node.data?.trim() === "" ? "" : sight.text(node);
    line.text += `${/^\s/.test(written) ? " " : ""}${read}${/\s$/.test(written) ? " " : ""}`;
    room -= read.length;
  };
  const fill = (box, into, line, depth) => {
    // Read as a whole, a leaf has what its style adds, such as a currency sign.
    if (!box.firstElementChild && sight.children(box) === box.childNodes) return write(box, line);
    if (depth > DEEPEST) room = 0;
    for (const node of sight.children(box)) {
      if (room <= 0) return;
      if (node instanceof Text) write(node, line);
      else if (node instanceof Element) add(node, into, line, depth + 1);
    }
  };
  const end = (into, line) => {
    if (line.text.trim()) into.push({ text: line.text.replace(/\s+/g, " ").trim() });
    line.text = "";
  };
  const add = (box, into, line, depth) => {
    const style = getComputedStyle(box);
    if (isPassedOver(box, style)) return;
    if (box.localName === "br") return end(into, line);
    if (sight.fits(box, "input, select")) {
      const counts = box.type === "number" || /qty|quantity/i.test(box.name);
      if (counts && sight.seen(box) && !sight.secret(box)) line.text += ` ×${sight.value(box)} `;
      return;
    }
    const kind = Object.keys(KINDS).find((one) => sight.fits(box, KINDS[one])) ?? "";
    if (!kind && /^(inline|inline-block|contents)$/.test(style.display)) {
      const raised = box.localName === "sup" || style.verticalAlign === "super";
      if (raised && /\d$/.test(line.text) && /^\d\d$/.test(box.textContent)) line.text += ".";
      return fill(box, into, line, depth);
    }
    end(into, line);
    const boxes = [];
    fill(box, boxes, line, depth);
    end(boxes, line);
    if (boxes.length === 1 && !kind) into.push(boxes[0]);
    else if (boxes.length) into.push({ boxes, kind, row: isRow(style) });
  };

  const boxes = [];
  if (document.body) add(document.body, boxes, { text: "" }, 0);
  const links = sight.all("a[href]").slice(0, 2000).filter((one) => sight.seen(one));
  return {
    box: { boxes },
    title: document.title.slice(0, 200),
    links: links.map((one) => [sight.name(one).slice(0, 100), String(one.href).slice(0, 2000)]),
    whole: room > 0,
  };
}
