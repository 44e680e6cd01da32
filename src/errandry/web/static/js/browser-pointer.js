// The owner's mouse, wheel and finger on the picture, in the pixels of a frame.
//
// A tap clicks, and a swipe up or down scrolls. A finger that is held still, or goes sideways,
// holds the button down, as sliders need. Two fingers are left to the phone, for zooming.

const HOLD_MS = 400;
const SLACK = 8;
const MOVE_MS = 30;
const PIXELS_PER_UNIT = [1, 40, 700]; // of a wheel's deltaMode: pixels, lines and pages

export function readPointer(canvas, keys, give, taken) {
  let pressed = null; // Its `use` is "drag", "scroll", or "" while that is not known.
  let movedAt = 0;
  let lastMove;

  function point({ clientX, clientY }) {
    const box = canvas.getBoundingClientRect();
    const within = (share, size) => Math.min(Math.max(Math.round(share * size), 0), size - 1);
    return { x: within((clientX - box.left) / box.width, canvas.width), y: within((clientY - box.top) / box.height, canvas.height) };
  }

  function send(kind, event, more) {
    clearTimeout(lastMove);
    give({ kind, ...point(event), ...more });
  }

  function move(event) {
    clearTimeout(lastMove);
    if (event.timeStamp - movedAt < MOVE_MS) return (lastMove = setTimeout(send, MOVE_MS, "move", event));
    movedAt = event.timeStamp;
    send("move", event);
  }

  function drag() {
    pressed.use = "drag";
    send("down", pressed.first);
  }

  function release(event, clicks) {
    if (pressed?.first.pointerId !== event.pointerId) return;
    clearTimeout(pressed.timer);
    if (!pressed.use && clicks) drag();
    if (pressed.use === "drag") send("up", pressed.last);
    pressed = null;
  }

  canvas.addEventListener("pointerdown", (event) => {
    if (pressed) return release(pressed.first, false);
    if (!taken() || event.button !== 0 || !event.isPrimary) return;
    canvas.setPointerCapture(event.pointerId);
    pressed = { first: event, last: event, use: "" };
    // A phone scrolls to the field when its keyboard opens, so the field goes where the finger was.
    Object.assign(keys.style, { left: `${event.offsetX}px`, top: `${event.offsetY}px` });
    if (event.pointerType === "touch") return (pressed.timer = setTimeout(drag, HOLD_MS));
    keys.focus({ preventScroll: true });
    drag();
  });

  canvas.addEventListener("pointermove", (event) => {
    if (!pressed) return event.pointerType !== "touch" && move(event);
    const [across, down] = [event.clientX - pressed.last.clientX, event.clientY - pressed.last.clientY];
    if (!pressed.use) {
      if (Math.hypot(across, down) < SLACK) return;
      clearTimeout(pressed.timer);
      if (Math.abs(across) > Math.abs(down)) drag();
      else pressed.use = "scroll";
    }
    pressed.last = event;
    if (pressed.use === "drag") move(event);
    else send("wheel", pressed.first, { by: (-down * canvas.height) / canvas.clientHeight });
  });

  canvas.addEventListener("pointerup", (event) => release(event, true));
  canvas.addEventListener("pointercancel", (event) => release(event, false));

  function turn(event) {
    if (!taken() || event.ctrlKey) return;
    event.preventDefault();
    send("wheel", event, { by: event.deltaY * PIXELS_PER_UNIT[event.deltaMode] });
  }

  canvas.addEventListener("wheel", turn, { passive: false });
  // The first would take the focus from the keys, and the second comes with a held finger.
  for (const name of ["mousedown", "contextmenu"]) {
    canvas.addEventListener(name, (event) => taken() && event.preventDefault());
  }
}
