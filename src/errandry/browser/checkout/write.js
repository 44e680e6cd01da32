// Make a field hold `text`, or the option at `index`, and say whether it does.
// The browser's keyboard types wherever the focus is, and another frame can take the focus at any
// time. An editing command stays in this document.
(sight, field, { text, index, slowly }) => {
  const tell = (type) => field.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  const focused = () => field.getRootNode().activeElement === field;
  const put = (value) => {
    field.value = value;
    tell("input");
    tell("change");
  };
  const strike = (type, key) => {
    const code = key.charCodeAt(0);
    const init = { key, keyCode: code, which: code, charCode: type === "keypress" ? code : 0 };
    const sent = { ...init, bubbles: true, cancelable: true, composed: true };
    return field.dispatchEvent(new KeyboardEvent(type, sent));
  };

  if (!field.isConnected || ((text || index > 0) && !sight.seen(field))) return false;
  if (field.localName === "select") {
    field.selectedIndex = index;
    tell("input");
    tell("change");
    return field.selectedIndex === index;
  }
  if (field.type === "month" || !text) {
    put(text);
    return field.value === text;
  }
  if (field.value) put("");
  field.focus();
  for (const piece of slowly ? text : [text]) {
    if (!focused()) break;
    const wanted = !slowly || (strike("keydown", piece) && strike("keypress", piece));
    if (wanted && focused()) document.execCommand("insertText", false, piece);
    strike("keyup", piece.at(-1));
  }
  const bare = (value) => value.replace(/[^\p{L}\d]/gu, "").toLowerCase();
  const holds = bare(field.value) === bare(text) && !field.validity.patternMismatch;
  field.blur();
  return holds;
}
