// For how many milliseconds the document has been still. What has moved for a second without a
// pause, such as a ticker, no longer counts.
(sight, root, pause) => {
  const now = performance.now();
  const kept = Symbol.for("stillness"); // Any element's id is a global too.
  if (!globalThis[kept]) {
    const state = (globalThis[kept] = { since: now });
    const runs = new WeakMap();
    new MutationObserver((records) => {
      const at = performance.now();
      for (const { target } of records) {
        const run = runs.get(target);
        const began = run && (at - run.last < pause || run.endless) ? run.began : at;
        const endless = at - began > 1000 && at - run.last < 2000;
        runs.set(target, { began: endless || at - began <= 1000 ? began : at, last: at, endless });
        if (!endless) state.since = at;
      }
    }).observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  }
  const ending = document.getAnimations().some((one) => {
    const left = one.effect?.getComputedTiming().endTime - one.currentTime;
    return one.playState === "running" && left < 1000;
  });
  return ending || document.readyState === "loading" ? 0 : now - globalThis[kept].since;
}
