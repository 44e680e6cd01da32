// Fetching this page again and taking on its changes. The document gets "beforemorph" and "morphed".

import { morph } from "./morph.js";

const GAP_MS = 200;
const PATIENCE_MS = 20_000;

export const parse = (html) => new DOMParser().parseFromString(html, "text/html");
export const position = () => Number(document.getElementById("app").dataset.position);

let running = Promise.resolve();
let queued = null;

// Resolves, to whether it worked, once a fetch that began after this call has been shown.
export function refresh() {
  queued ??= running.then(() => {
    queued = null;
    const attempt = fetchAndShow().catch(() => false);
    running = attempt.then(() => new Promise((done) => setTimeout(done, GAP_MS)));
    return attempt;
  });
  return queued;
}

async function fetchAndShow() {
  const reply = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
  const page = parse(await reply.text());
  const version = page.documentElement.dataset.version;
  const upgraded = version && version !== document.documentElement.dataset.version;
  const ownError = !reply.ok && version; // A proxy's error page is a lost connection.
  const shutOut = reply.status === 401 || reply.status === 403; // Signed out, or suspended.
  if (shutOut || ownError || reply.redirected || upgraded) {
    location.reload();
    return true;
  }
  if (!reply.ok) return false;
  show(page);
  return true;
}

function show(page) {
  const news = () => [...document.querySelectorAll("[data-say]")];
  const said = new Set(news().map((element) => element.getAttribute("id")));
  const around = [];
  for (let at = document.activeElement; at; at = at.parentElement) around.push(at);
  document.dispatchEvent(new Event("beforemorph"));
  document.title = page.title;
  morph(document.getElementById("app"), page.getElementById("app"));
  document.dispatchEvent(new Event("morphed"));

  if (!around[0].isConnected) {
    const nearest = around.find((element) => element.isConnected);
    nearest.tabIndex = -1;
    nearest.focus({ preventScroll: true });
  }
  const fresh = news().filter((element) => !said.has(element.getAttribute("id")));
  const words = fresh.map((element) => element.dataset.say || element.textContent);
  if (words.length) document.getElementById("spoken").textContent = words.join(". ");
}
