// What a field holds, and whether that is a secret.

const MASK = "•••";
const BUTTONS = new Set(["submit", "button", "reset", "image"]);
const CHOICES = new Set(["checkbox", "radio"]);
const SECRET_WORDS = [
  ["password", /pass ?(word|wort|code|phrase)|\bpass?wd\b|\bpwd\b|kennwort|mot de passe|contraseña|\bpin\b(?! ?code)/],
  ["cvc", /\b(cvc|cvv|csc|cvn)2?\b|security code|card (verification|code)|prüfnummer|cryptogramme/],
  ["card", /\b(card|cc) ?(number|num|no)\b|credit ?card$|karten ?nummer|numéro de (la )?carte|número de (la )?tarjeta/],
  ["code", /one ?time ?(code|pass)|\b(t?otp|2fa|mfa)\b|(verification|authentication|sms|login|digit) code/],
];

// These last as long as the document, so that no "show password" brings a secret to light,
// whether it changes the field's type or puts another field in its place.
const secretFields = new WeakMap();
const secretValues = new Map();

new MutationObserver((changes) => {
  for (const { target, oldValue } of changes) {
    if (oldValue?.toLowerCase() === "password") secretFields.set(target, "password");
  }
}).observe(document, { subtree: true, attributeFilter: ["type"], attributeOldValue: true });
addEventListener("input", (event) => {
  memory = new Map();
  secretOf(event.composedPath()[0]);
}, true);

const wordsOf = (text) =>
  text.replace(/([a-z])([A-Z])/g, "$1 $2").replace(/[^\p{L}\p{N}]+/gu, " ").trim().toLowerCase();

function takesText(element) {
  if (element instanceof HTMLInputElement) {
    return !BUTTONS.has(element.type) && !CHOICES.has(element.type) && element.type !== "file";
  }
  const editor = element.isContentEditable && !parentOf(element)?.isContentEditable;
  return element instanceof HTMLTextAreaElement || Boolean(editor);
}

function declaredSecret(field) {
  if (field.type === "password" || styleOf(field).webkitTextSecurity !== "none") return "password";
  const purpose = field.getAttribute("autocomplete")?.toLowerCase() ?? "";
  const kinds = {
    "-password": "password", "cc-number": "card", "cc-csc": "cvc", "one-time-code": "code",
  };
  for (const [token, kind] of Object.entries(kinds)) if (purpose.includes(token)) return kind;
  if (!(field instanceof HTMLInputElement)) return "";
  const hints = ["name", "id", "placeholder", "aria-label"].map((name) => field.getAttribute(name));
  hints.push(...[...(field.labels ?? []), ...labellers(field)].map((label) => label.textContent));
  const words = hints.filter(Boolean).map((hint) => wordsOf(hint.slice(0, 200)));
  const named = SECRET_WORDS.find(([, pattern]) => words.some((hint) => pattern.test(hint)));
  if (named) return named[0];
  const row = field.maxLength === 1 && (field.parentElement?.parentElement ?? field.getRootNode());
  return row && row.querySelectorAll("input[maxlength='1']").length >= 4 ? "code" : "";
}

const heldBy = (field) => field.value ?? field.textContent;

function secretOf(field) {
  if (!secretFields.has(field) && !takesText(field)) return "";
  const held = heldBy(field);
  const kind = secretFields.get(field) || declaredSecret(field);
  if (!kind) return secretValues.get(held)?.kind ?? "";
  secretFields.set(field, kind);
  // Only its last value: what was typed on the way to it may be any other field's too.
  for (const [value, known] of secretValues) {
    if (known.field === field && held) secretValues.delete(value);
  }
  if (held.length >= 3) secretValues.set(held, { kind, field });
  return kind;
}

// Some pages show a password as text beside its field.
const echoIn = (text) =>
  [...secretValues.keys()].find((value) => value.length >= 6 && text.includes(value));

function valueOf(element) {
  if (secretOf(element)) return heldBy(element) ? MASK : "";
  if (element instanceof HTMLSelectElement) {
    return [...element.selectedOptions].map((option) => option.label).join(", ");
  }
  if (element.type === "file") return [...element.files].map((file) => file.name).join(", ");
  if (!takesText(element)) {
    return element.getAttribute("aria-valuenow")?.slice(0, 20) ?? "";
  }
  if (element.isContentEditable) return textOf(element);
  return inked(element) ? element.value : "";
}

// Whether the words that a control draws by itself can be read.
function inked(element, style = styleOf(element)) {
  if (!shows(element) || parseFloat(style.fontSize) < LEAST_FONT) return false;
  if (parseFloat(style.textIndent) < -99 || !roomy(boxOf(element), 6)) return false;
  return legible(element, style, lookOf(element), boxOf(element));
}

function optionsOf(select) {
  const listed = (option) => styleOf(option).display !== "none" && option.label.trim();
  return [...select.options].slice(0, 1000).filter(listed)
    .map((option) => option.label.slice(0, 300) + (option.disabled ? " (disabled)" : ""));
}

function statesOf(element) {
  const says = (name) => element.getAttribute(`aria-${name}`);
  const native = element instanceof HTMLInputElement;
  const details = element.localName === "summary" ? element.parentElement : null;
  const typed = native && takesText(element) && !/^(text|search|range)$/.test(element.type);
  const states = {
    [element.type]: typed,
    checked: native && CHOICES.has(element.type) ? element.checked : says("checked") === "true",
    mixed: element.indeterminate === true || says("checked") === "mixed",
    selected: says("selected") === "true",
    pressed: says("pressed") === "true",
    current: says("current") && says("current") !== "false",
    expanded: details ? details.open : says("expanded") === "true",
    collapsed: details ? !details.open : says("expanded") === "false",
    disabled: fits(element, ":disabled") || says("disabled") === "true",
    readonly: element.readOnly === true,
    required: element.required === true || says("required") === "true",
    invalid: says("invalid") === "true" ||
      fits(element, ":is(input, select, textarea):user-invalid"),
    multiple: element.multiple === true,
  };
  return Object.keys(states).filter((state) => states[state]);
}
