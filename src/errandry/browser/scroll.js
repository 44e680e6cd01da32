// Scrolls to the element, or within it or whatever holds it. Says whether anything has moved.
(sight, element, where) => {
  if (!where) return element.scrollIntoView({ block: "center", behavior: "instant" }), true;
  const page = document.scrollingElement ?? document.documentElement;
  const scrolls = (one) =>
    one.scrollHeight > one.clientHeight + 1 &&
    (one === page || /auto|scroll/.test(getComputedStyle(one).overflowY));
  const area = (one) => one.clientWidth * one.clientHeight;
  let box = element === document.documentElement ? page : element;
  while (box && !scrolls(box)) box = sight.parent(box);
  box ??= sight.all("*").filter(scrolls).filter(sight.seen).sort((a, b) => area(b) - area(a))[0];
  if (!box) return false;
  const [before, stride, all] = [box.scrollTop, box.clientHeight * 0.85, box.scrollHeight];
  const by = { up: -stride, down: stride, top: -all, bottom: all }[where];
  box.scrollBy({ top: by, behavior: "instant" });
  return box.scrollTop !== before;
}
