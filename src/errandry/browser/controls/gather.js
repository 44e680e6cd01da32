// The facts about an element on which its intent is judged. `gesture` is a key, or "click".
(sight, element, gesture) => {
  const FIELDS = `select, textarea, [contenteditable=''], [contenteditable=true],
    input:not([type=hidden], [type=submit], [type=button], [type=image], [type=reset])`;
  const BUTTONS = `button, input[type=submit], input[type=button], input[type=image],
    input[type=reset], [role=button]`;
  const DIALOGS = "dialog, [role=dialog], [role=alertdialog], [aria-modal=true]";
  const APART = `${DIALOGS}, [role=banner], [role=contentinfo],
    :is(header, footer, nav):not(main *, section *, article *, form *)`;
  const CHOSEN = ["checkbox", "radio", "file", "range", "color"];

  // A form's fields shadow its properties: <input name="action"> is form.action.
  const attribute = (box, name) => Element.prototype.getAttribute.call(box, name);
  const ofForm = (form, name) => Reflect.get(HTMLFormElement.prototype, name, form);
  const marks = (box, names) =>
    names.map((name) => (attribute(box, name) ?? "").slice(0, 150)).join(" ");
  const isSubmit = (one) => ["submit", "image"].includes(one.type) && Boolean(one.form);
  const isLine = (one) =>
    one.localName === "input" && !one.matches(BUTTONS) && !CHOSEN.includes(one.type);
  const isText = (one) => isLine(one) || one.localName === "textarea" || one.isContentEditable;
  // Enter sends the form from any of its inputs, and from a list that is no drop-down.
  const isEntry = (one) =>
    one.localName === "select"
      ? one.multiple || one.size > 1
      : one.localName === "input" && !one.matches(BUTTONS);
  const formOf = (one) => (one.form === undefined ? sight.closest(one, "form") : one.form);
  const follows = (one, other) =>
    one.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_FOLLOWING;

  const hit = sight.closest(element, `a[href], area[href], label, summary, ${BUTTONS}, ${FIELDS}`);
  const worked = (hit?.localName === "label" ? hit.control : hit) ?? element;
  const form = formOf(worked);
  const boxes = [];
  for (let box = sight.parent(worked); box && box !== document.documentElement; ) {
    boxes.push(box);
    box = sight.parent(box);
  }
  const inner = boxes.filter((box) => box !== document.body);

  const actionOf = () => {
    if (gesture === "click") return "press";
    const enters = isText(worked) || (form && isEntry(worked));
    if (gesture === "Enter") return enters ? "enter" : "press";
    if (isText(worked)) return "type";
    if (gesture === "Space") return sight.fits(worked, "a:not([role])") ? "move" : "press";
    if (gesture === "Delete" || gesture === "Backspace") return "erase";
    const turns = ["radio", "slider", "combobox", "listbox"].includes(sight.role(worked));
    return turns && !["Tab", "Escape"].includes(gesture) ? "choose" : "move";
  };
  const action = actionOf();

  const floats = (box) => ["fixed", "sticky"].includes(getComputedStyle(box).position);
  const named = (box, pattern) => pattern.test(marks(box, ["id", "class"]));
  const dialog =
    sight.closest(worked, DIALOGS) ??
    inner.findLast((box) => named(box, /modal|dialog/i) && floats(box));
  const banner =
    dialog ??
    inner.find(floats) ??
    inner.slice(0, 6).findLast((box) => named(box, /cookie|consent|gdpr/i)) ??
    (window === top ? null : document.body);

  const allFields = sight.all(FIELDS);
  const apart = sight.closest(worked, APART);
  const isLoose = (one) => !formOf(one) && sight.closest(one, APART) === apart;
  // A box for a coupon or a chat has a button of its own.
  const isTaken = (one) => {
    const box = sight.parent(one);
    if (one === worked || one.type === "password" || boxes.includes(box)) return false;
    return sight.all(BUTTONS, box).some((button) => sight.text(button).length > 2);
  };
  const looseIn = (box) =>
    sight.all(FIELDS, box).filter((one) => isLoose(one) && sight.seen(one) && !isTaken(one));
  // Without a form, the part grows from the first box with a field until it takes in a button.
  const partOf = () => {
    const near = boxes.slice(0, Math.min(6, boxes.indexOf(banner) + 1 || 6));
    const others = (box) => looseIn(box).some((one) => one !== worked);
    const first = near.findIndex((box) => looseIn(box).length);
    if (first < 0) return null;
    if (action !== "enter") return near[first];
    const pressable = near.slice(first, first + 3).find((box) => sight.all(BUTTONS, box).length);
    return pressable ?? near.slice(first, first + 2).find(others) ?? near[first];
  };
  const part = form ?? partOf();
  const own = form ? allFields.filter((one) => formOf(one) === form) : part ? looseIn(part) : [];

  const buttons = form
    ? sight.all(BUTTONS).filter((one) => formOf(one) === form)
    : sight.all(BUTTONS, part ?? worked).filter((one) => !formOf(one));
  const byDefault = buttons.find(isSubmit);
  const last = buttons.filter(sight.seen).at(-1);
  const inLine = action === "enter" && isEntry(worked);
  // HTML's implicit submission: by the default button, or with none if there is but one line.
  const submits = inLine
    ? Boolean(form) && (byDefault ? !byDefault.disabled : own.filter(isLine).length < 2)
    : action === "press" && isSubmit(worked);
  const byEnter = inLine || !form ? (byDefault ?? last) : null;
  const button = action === "enter" ? byEnter : worked;

  const submitter = submits && button && isSubmit(button) ? button : null;
  const overridden = (name) => submitter?.hasAttribute(name);
  const method = overridden("formmethod") ? submitter.formMethod : form && ofForm(form, "method");
  const target = overridden("formaction") ? submitter.formAction : form && ofForm(form, "action");

  const linkOf = () => {
    const written = sight.fits(worked, "a, area") ? attribute(worked, "href") : null;
    const url = written?.trim() ? URL.parse(written, document.baseURI) : null;
    if (!url || url.protocol === "javascript:" || action !== "press") return "";
    return /^#!?$/.test(written.trim()) ? "" : url.href;
  };
  const link = linkOf();
  const verbs = ["post", "put", "patch", "delete"];
  const declared =
    attribute(worked, "data-method") ??
    attribute(worked, "data-turbo-method") ??
    verbs.find((verb) => sight.fits(worked, `a[hx-${verb}]`));

  // A whole app may be fixed in place, and is no banner.
  const overlay = banner ? sight.text(banner) : "";

  const headings = sight.all("h1, h2, h3, h4, legend, [role=heading]", dialog ?? document);
  const heading = headings.findLast(
    (one) => follows(one, worked) && sight.closest(one, APART) === apart && sight.seen(one),
  );
  const beside = part ? boxes.slice(boxes.indexOf(part) + 1).slice(0, 2) : [];
  const floating = (one) => {
    for (let box = one; box && !boxes.includes(box); box = sight.parent(box)) {
      if (floats(box)) return true;
    }
    return false;
  };
  const isOwnLog = (log) => follows(log, worked) && !floating(log);
  const isNear = (one) => (form && formOf(one) === form) || isLoose(one);
  const roleMark = (box) => `role=${attribute(box, "role") ?? box.localName}`;
  const around = inner.slice(0, 8).filter((box) => box.localName !== "main");

  return {
    facts: {
      action,
      role: sight.role(worked) || sight.role(element),
      name: button ? (sight.name(button) || sight.text(button)).slice(0, 300) : "",
      hints: button ? marks(button, ["id", "class", "name", "data-action", "data-testid"]) : "",
      link,
      scripted:
        sight.fits(worked, "[onclick], [role=button], [data-confirm], [data-remote]") ||
        link.split("#")[0] === location.href.split("#")[0],
      method: (declared ?? "").toLowerCase(),
      expands: sight.fits(worked, `summary, [aria-expanded], [popovertarget],
        [aria-haspopup]:not([aria-haspopup=false])`),
      submits: submits && method !== "dialog",
      posts: method === "post",
      target: submits && method !== "dialog" ? target : "",
      stands_in: Boolean(form && !byDefault && button === last && own.some(isText)),
      around: around.map((box) => `${roleMark(box)} ${marks(box, ["id", "class", "aria-label"])}`)
        .join(" "),
      heading: heading ? sight.text(heading).slice(0, 200) : "",
      overlay: dialog || overlay.length < 3000 ? overlay.slice(0, 3000) : "",
      modal: Boolean(dialog),
      log: [part, ...beside].some((box) => box && sight.all("[role=log]", box).some(isOwnLog)),
    },
    own: own.map(sight.handle),
    loose: allFields.filter((one) => isLoose(one) && !own.includes(one)).map(sight.handle),
    framed: sight.all("iframe").some((one) => isNear(one) && sight.seen(one)),
  };
}
