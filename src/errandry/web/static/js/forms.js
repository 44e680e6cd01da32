// Sending a <form method="post"> to its action as JSON, and then refreshing the page.
//
// Fields: `a.b` nests, `a[]` gathers a list, a checkbox gives true or false, type="number" a
// number, and [data-json] its parsed value. The JSON in a field named `*` is merged in. An empty
// field is left out, except inside [data-send-empty], and so is an unchanged one inside
// [data-changes]. `{name}` in the action takes that field out of the body. A [data-secret] field
// is emptied once it has been sent, whatever the answer.
//
// On the form, or on the button that sends it:
//   data-method   the HTTP method, if it is not POST
//   data-values   JSON that the body starts from
//   data-confirm  a question to ask first
//   data-once     add an `id` that stays the same while the same body is tried again
//   data-auto     send whenever a field changes
//   data-done     words to show afterwards
//   data-then     a path to go to afterwards; `{name}` is filled from the reply
//   data-into     the id of the [data-keep] element that a reply in HTML is put in
//   data-gone     words for a 404, when another device was quicker
//
// The form gets a "sent" event, with the `body` and the `reply` in its detail. If it failed and
// has left the page meanwhile, the document gets it in an "unsent" event.

import { uploadsOf } from "./attachments.js";
import { parse, refresh } from "./refresh.js";
import { request, showProblem, toast } from "./request.js";

const REPEATABLE_SECONDS = 20;

function valueOf(field) {
  if (field.type === "checkbox" && !field.name.endsWith("[]")) return field.checked;
  if (field.hasAttribute("data-json")) return JSON.parse(field.value);
  return field.type === "number" && field.value ? field.valueAsNumber : field.value;
}

function bodyOf(form, button, body) {
  const fields = [...form.elements].filter((field) => field.matches("[name]:enabled:not(button)"));
  for (const field of button?.name ? [...fields, button] : fields) {
    const isList = field.name.endsWith("[]");
    const unticked = (field.type === "radio" || field.type === "checkbox") && !field.checked;
    if (unticked && field.type === "radio") continue;
    if (field.value === "" && !field.closest("[data-send-empty]")) continue;
    if (field.closest("[data-changes]") && field.value === field.defaultValue) continue;
    const path = field.name.replace("[]", "").split(".");
    const last = path.pop();
    const place = path.reduce((outer, key) => (outer[key] ??= {}), body);
    if (isList) place[last] = [...(place[last] ?? []), ...(unticked ? [] : [valueOf(field)])];
    else if (last === "*") Object.assign(place, JSON.parse(field.value));
    else place[last] = valueOf(field);
  }
  return body;
}

function filled(path, values) {
  return path.replace(/\{(\w+)\}/g, (_, name) => {
    const value = encodeURIComponent(values[name] ?? "");
    delete values[name];
    return value;
  });
}

// It is kept outside the page, like the unsent text, so that it outlasts a reload.
function idFor(key, body) {
  const text = JSON.stringify(body.text ?? body);
  const last = JSON.parse(sessionStorage.getItem(key));
  if (last?.text === text) return last.id;
  const letters = "abcdefghjkmnpqrstuvwxyz23456789";
  const id = [...crypto.getRandomValues(new Uint8Array(8))].map((n) => letters[n % 31]).join("");
  sessionStorage.setItem(key, JSON.stringify({ text, id }));
  return id;
}

function confirmed(question, yes) {
  const dialog = document.getElementById("confirm");
  dialog.querySelector("p").textContent = question;
  dialog.querySelector("[value=yes]").textContent = yes;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue === "yes")));
}

async function send(form, button, options) {
  await uploadsOf(form);
  const body = bodyOf(form, button, JSON.parse(options.values ?? "{}"));
  const url = filled(button?.getAttribute("formaction") ?? form.getAttribute("action"), body);
  const [once, tried] = ["once" in options, `tried ${location.pathname} ${url}`];
  if (once) body.id = idFor(tried, body);
  const reply = await request(options.method ?? "POST", url, body, once ? REPEATABLE_SECONDS : undefined);
  sessionStorage.removeItem(tried);
  form.dispatchEvent(new CustomEvent("sent", { detail: { body, reply }, bubbles: true }));
  if (options.then) return location.assign(filled(options.then, { ...reply }));
  if (options.into && typeof reply === "string") {
    document.getElementById(options.into).replaceChildren(...parse(reply).body.childNodes);
  }
  if (options.done) toast(options.done);
  await refresh();
}

async function submit(form, button) {
  const options = { ...form.dataset, ...button?.dataset };
  if (form.hasAttribute("aria-busy") || button?.hasAttribute("aria-disabled")) return;
  if (options.confirm && !(await confirmed(options.confirm, button.textContent))) return;
  form.setAttribute("aria-busy", "true");
  showProblem(form, "");
  const typed = () => JSON.stringify(bodyOf(form, null, {}));
  const switches = () => `${[...form.elements].map((field) => field.checked ?? field.value)}`;
  const [sent, set] = [typed(), switches()];
  let flipped = false;
  try {
    await send(form, button, options);
    if (options.then) return; // It stays busy until the next page has come.
    flipped = "auto" in options && switches() !== set;
    if (typed() === sent && !options.into && !flipped) form.reset();
  } catch (refusal) {
    if (refusal.status) await refresh();
    const words = (refusal.status === 404 && options.gone) || refusal.message;
    if ("auto" in options) form.reset();
    if (form.isConnected && !form.matches(".action")) showProblem(form, words);
    else toast(words);
    if (!form.isConnected) document.dispatchEvent(new CustomEvent("unsent", { detail: form }));
  }
  for (const field of form.querySelectorAll("[data-secret]")) field.value = "";
  form.removeAttribute("aria-busy");
  if (flipped && form.isConnected) form.requestSubmit(); // That change came while it was busy.
}

addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("[aria-busy]")) form.removeAttribute("aria-busy");
});
document.addEventListener("submit", (event) => {
  if (event.target.getAttribute("method") !== "post") return;
  event.preventDefault();
  submit(event.target, event.submitter);
});
document.addEventListener("change", ({ target }) => target.closest("[data-auto]")?.requestSubmit());
