// The live view of a task's browser. While the owner has it, their inputs go there in order.

import { readKeys } from "./browser-keys.js";
import { readPointer } from "./browser-pointer.js";
import { refresh } from "./refresh.js";
import { request, toast } from "./request.js";

const RETRY_MS = 1500;
const BACKLOG = 5; // Past this, a move of the mouse replaces the one before.
const MOST_INPUTS = 200;
const MOST_CHARS = 10_000;

const byId = (id) => document.getElementById(id);
const is = (state) => state in byId("browser").dataset;
const { api } = byId("browser").dataset;
const [canvas, keys] = byId("screen").children;

let waiting = [];
let sending = null;

function give(input) {
  if (!is("taken")) return;
  if (input.text?.length > MOST_CHARS) return toast("Paste at most 10,000 characters at a time.");
  const last = waiting.at(-1);
  if (last?.kind === "wheel" && input.kind === "wheel") last.by += input.by;
  else if (last?.kind === "move" && input.kind === "move" && waiting.length > BACKLOG) Object.assign(last, input);
  else waiting.push(input);
  sending ??= send().finally(() => (sending = null));
}

function nextBatch() {
  let chars = 0;
  const over = waiting.findIndex(({ text = "" }, at) => at === MOST_INPUTS || (chars += text.length) > MOST_CHARS);
  return waiting.splice(0, over < 0 ? waiting.length : over);
}

// Nothing is sent twice, and nothing after a loss: it might land in another field than was meant.
async function send() {
  try {
    while (waiting.length) await request("POST", `${api}/inputs`, { inputs: nextBatch() }, 60);
  } catch ({ message }) {
    waiting = [];
    keys.blur();
    toast(message);
    refresh();
  }
}

function showAddress(url) {
  const [origin, rest] = byId("address").children;
  const parts = /^https?:/.test(url) ? new URL(url) : null;
  origin.textContent = parts?.origin ?? "";
  rest.textContent = parts ? parts.pathname + parts.search + parts.hash : url;
}

let tabs = [];

// A dialog is in no picture, so its words stand in place of its tab's title.
function showTabs() {
  const place = byId("remote-tabs");
  place.hidden = !tabs.length;
  while (place.children.length > tabs.length) place.lastChild.remove();
  tabs.forEach(({ number, title, shown }, at) => {
    const button = place.children[at] ?? place.appendChild(document.createElement("button"));
    Object.assign(button, { className: "button quiet small", disabled: !is("taken"), ariaCurrent: shown ? "true" : null });
    Object.assign(button.dataset, { input: "tab", text: number });
    const words = title || `Tab ${number}`;
    if (button.textContent !== words) button.textContent = words;
  });
}

let drawing = Promise.resolve();

// The address changes with the picture, so that no page is seen under another's name.
async function draw(frame) {
  const bytes = Uint8Array.from(atob(frame.picture), (letter) => letter.charCodeAt(0));
  const picture = await createImageBitmap(new Blob([bytes], { type: "image/jpeg" }));
  canvas.getContext("2d").drawImage(picture, 0, 0, canvas.width, canvas.height);
  picture.close();
  tabs = frame.tabs;
  showAddress(frame.url);
  showTabs();
}

let stream, timer;

function connect() {
  stream?.close();
  clearTimeout(timer);
  if (document.hidden) return;
  stream = new EventSource(`${api}/frames`);
  stream.addEventListener("frame", ({ data }) => {
    drawing = drawing.then(() => draw(JSON.parse(data))).catch(() => {});
  });
  stream.addEventListener("browser", ({ data }) => {
    const now = JSON.parse(data);
    if (["used", "live", "taken"].some((state) => now[state] !== is(state))) refresh();
  });
  stream.addEventListener("error", () => {
    stream.close();
    timer = setTimeout(connect, RETRY_MS);
    refresh(); // It finds out whether this device was signed out.
  });
}

function follow() {
  keys.disabled = !is("taken");
  showTabs();
}

// The last keys must arrive before the browser is handed back.
function handBackLast(event) {
  if (!sending || event.target.id !== "hand-back") return;
  event.preventDefault();
  event.stopPropagation();
  sending.then(() => event.target.requestSubmit());
}

readKeys(keys, give, () => byId("keyboard").focus());
readPointer(canvas, keys, give, () => is("taken"));
document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-input]");
  if (button) give({ kind: button.dataset.input, text: button.dataset.text });
  if (target.closest("#keyboard")) keys.focus();
});
addEventListener("submit", handBackLast, true);
document.addEventListener("morphed", follow);
document.addEventListener("visibilitychange", connect);
addEventListener("pagehide", () => stream?.close());
addEventListener("pageshow", ({ persisted }) => persisted && connect());
follow();
connect();
