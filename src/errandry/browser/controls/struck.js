// The other controls that a click on the element would work: those within it where the pointer
// comes down, and the one that it is a part of. Null if there is no telling.
(sight, element) => {
  const ROLES = /^(button|link|checkbox|radio|switch|tab|menuitem.*|option|clickable|frame)$/;
  const BUTTONS = "button, [role=button]";
  const works = (one) => one.localName === "label" || ROLES.test(sight.role(one));

  const box = element.getClientRects()[0] ?? element.getBoundingClientRect();
  const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
  // The pointer goes to the middle of what is in the viewport, so scrolling decides where that is.
  const vast = box.height > innerHeight || box.width > innerWidth;
  const holds = ({ left, top, right, bottom }) => left <= x && x < right && top <= y && y < bottom;
  const beneath = (one) => vast || sight.fits(one, ":hover") || [...one.getClientRects()].some(holds);
  const within = sight.all("*", element).filter((one) => beneath(one) && works(one));
  if ((vast && within.length) || [element, ...within].some((one) => sight.role(one) === "frame")) {
    return null;
  }

  let around = sight.parent(element);
  if (works(element)) around = sight.closest(around, BUTTONS);
  while (around && !works(around)) around = sight.parent(around);
  return [...within.slice(-3), around].filter(Boolean).map(sight.handle);
}
