// The entry to these scripts, which share one scope in a world that the page cannot reach.

const DOCUMENT = crypto.getRandomValues(new Uint32Array(2)).join("-");
const handles = new WeakMap();
const handled = [null];

function handleOf(node) {
  if (!handles.has(node)) handles.set(node, handled.push(new WeakRef(node)) - 1);
  return handles.get(node);
}

function elementOf(handle) {
  const node = handled[handle]?.deref();
  if (!node?.isConnected) return null;
  return node instanceof Element ? node : parentOf(node);
}

const sight = Object.freeze({
  seen, all, closest, fits, outline, exposed, markup,
  document: DOCUMENT,
  role: (element) => roleOf(element) || (isClickable(element) ? "clickable" : ""),
  name: nameOf,
  text: textOf,
  value: valueOf,
  secret: secretOf,
  parent: parentOf,
  children: childrenOf,
  handle: handleOf,
  element: elementOf,
  mark: (field) => void secretFields.set(field, secretOf(field) || "marked"),
});

globalThis.answer = (question) => {
  memory = new Map();
  const { handle, script } = question;
  const foreign = question.document && question.document !== DOCUMENT;
  const element = handle ? !foreign && elementOf(handle) : document.documentElement;
  if (!script) return element ? [question.surface && surfaceOf(element) || element] : [];
  if (handle && !element) return { gone: true };
  try {
    for (const field of document.querySelectorAll("input[type=password]")) secretOf(field);
    const result = (0, eval)(script)(sight, element, question.argument) ?? null;
    const sound = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
    return { result: JSON.stringify(result, sound) };
  } catch (error) {
    return { error: String(error?.stack ?? error).toWellFormed() };
  }
};
