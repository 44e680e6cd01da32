// The owner's keys, from an unseen field. A phone's keyboard and an input method name no keys, so
// what they type is read from how the field changes. The field keeps none of it.

const NAMED = /^(Enter|Tab|Escape|Backspace|Delete|Home|End|Page(Up|Down)|Arrow\w+)$/;
const PLAIN = /^[ -~]$/;
const RESTING = " "; // In an empty field, a phone's Backspace would have nothing to report.

function nameOf(event) {
  const { key, shiftKey } = event;
  const command = event.ctrlKey || event.metaKey; // The browser at the other end runs on Linux.
  if (NAMED.test(key)) return `${command ? "Control+" : ""}${shiftKey ? "Shift+" : ""}${key}`;
  if (event.altKey || event.getModifierState("AltGraph")) return "";
  if (command) return /^[ayz]$/i.test(key) ? `Control+${shiftKey ? "Shift+" : ""}${key.toLowerCase()}` : "";
  return PLAIN.test(key) ? key : "";
}

// Two presses of Escape in a row call `leave`.
export function readKeys(field, give, leave) {
  let held, escaped;
  const press = (text) => give({ kind: "key", text });
  const rest = () => {
    field.value = held = RESTING;
    field.setSelectionRange(1, 1);
  };

  field.addEventListener("keydown", (event) => {
    const name = event.isComposing || event.keyCode === 229 ? "" : nameOf(event);
    const leaving = escaped && name === "Escape";
    escaped = name === "Escape";
    if (!name) return;
    event.preventDefault();
    if (leaving) leave();
    else press(name);
  });

  field.addEventListener("input", ({ isComposing }) => {
    const [before, after] = [[...held], [...field.value]];
    let same = 0;
    while (same < before.length && before[same] === after[same]) same += 1;
    before.slice(same).forEach(() => press("Backspace"));
    const text = after.slice(same).join("");
    if (text === "\n") press("Enter");
    else if (PLAIN.test(text)) press(text);
    else if (text) give({ kind: "text", text });
    if (isComposing) held = field.value;
    else rest();
  });

  field.addEventListener("paste", (event) => {
    event.preventDefault();
    const text = event.clipboardData.getData("text/plain");
    if (text) give({ kind: "text", text });
  });

  field.addEventListener("compositionend", () => setTimeout(() => field.value === held && rest()));
  field.addEventListener("focus", rest);
  field.addEventListener("blur", () => {
    escaped = false;
    rest();
  });
}
