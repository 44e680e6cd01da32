// Makes the field hold the text. The keyboard would type wherever the focus is, and another site's
// frame can take that at any moment. An editing command stays in this document.
(sight, field, text) => {
  if (text) {
    field.focus();
    field.select();
    const own = field.getRootNode().activeElement === field;
    if (own && document.execCommand("insertText", false, text)) return true;
  }
  if (field.value === text) return false;
  field.value = text;
  // This makes a page's own copy of the value follow.
  field.dispatchEvent(new InputEvent("input", { bubbles: true, composed: true }));
  return true;
}
