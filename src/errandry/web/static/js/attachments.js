// Attaching files to a message: picked, pasted or dropped. Each is uploaded at once.

import { request, showProblem } from "./request.js";

const MAX_FILES = 50;
const MAX_BYTES = 2 ** 30;
const uploads = new Map(); // each one under way, and its form

// Rejects if one of them fails, so that no message goes without a file that was meant for it.
export const uploadsOf = (form) => Promise.all([...uploads.keys()].filter((job) => uploads.get(job) === form));

const formAt = (element) => element.closest("form:has(.attached)");

async function upload(form, file, isFolder) {
  const list = form.querySelector(".attached");
  if (isFolder) throw new Error("It is a folder. Attach its files, or share it in Settings if Errandry runs on your machine.");
  if (file.size > MAX_BYTES) throw new Error("It is over 1 GB. Split it, or share its folder if Errandry runs on your machine.");
  if (list.children.length >= MAX_FILES) throw new Error(`Only ${MAX_FILES} files can go at once.`);
  const chip = document.getElementById("attachment").content.firstElementChild.cloneNode(true);
  const remove = chip.querySelector("button");
  chip.querySelector("bdi").textContent = file.name;
  remove.ariaLabel = `Remove ${file.name}`;
  remove.onclick = () => {
    chip.remove();
    (form.elements.text ?? form.querySelector("[data-attach]")).focus();
  };
  list.append(chip);
  try {
    const url = `/api/uploads?${new URLSearchParams({ name: file.name })}`;
    chip.querySelector("input").value = (await request("POST", url, file)).id;
    chip.classList.remove("uploading");
  } catch (refusal) {
    chip.remove();
    throw refusal;
  }
}

export function attach(form, files, folders = []) {
  showProblem(form, "");
  for (const file of files) {
    const job = upload(form, file, folders.includes(file.name)).catch(({ message }) => {
      throw new Error(`${file.name} was not attached. ${message}`);
    });
    uploads.set(job, form);
    job.catch(({ message }) => showProblem(form, message)).finally(() => uploads.delete(job));
  }
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-attach]")) formAt(target).querySelector("[type=file]").click();
});
document.addEventListener("change", ({ target }) => {
  if (target.type !== "file" || !formAt(target)) return;
  attach(formAt(target), [...target.files]);
  target.value = "";
});
document.addEventListener("paste", ({ target, clipboardData }) => {
  // Office programs also put a picture of copied text on the clipboard.
  if (formAt(target) && !clipboardData.getData("text/plain")) attach(formAt(target), clipboardData.files);
});
document.addEventListener("sent", ({ target, detail }) => {
  for (const input of target.querySelectorAll(".attached input")) {
    if (detail.body.files?.includes(input.value)) input.closest("li").remove();
  }
});

// A drop anywhere else on the page is for the form that has [data-drops].
function markTarget(event) {
  document.querySelector(".dragging")?.classList.remove("dragging");
  const form = formAt(event.target) ?? document.querySelector("[data-drops]");
  if (!form || !event.dataTransfer.types.includes("Files")) return null;
  event.preventDefault();
  form.classList.toggle("dragging", event.type === "dragover");
  return form;
}

addEventListener("dragover", markTarget);
addEventListener("dragleave", markTarget);
addEventListener("drop", (event) => {
  const form = markTarget(event);
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry());
  const folders = entries.filter((one) => one?.isDirectory).map((one) => one.name);
  if (form) attach(form, event.dataTransfer.files, folders);
});
