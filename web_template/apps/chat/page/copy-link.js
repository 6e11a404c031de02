/**
 * Copies a field's link, or else selects it. Gives what to tell the person.
 * @param {HTMLInputElement} field
 * @param {Promise<string>} address Safari allows the write only while the click is being handled, so it is promised.
 */
export async function copyLink(field, address) {
  const blob = address.then((text) => new Blob([text], { type: "text/plain" }));
  try {
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
    return "Copied.";
  } catch {
    // A frame has the clipboard only if its parent allows it.
    field.value = await address;
    field.select();
    return "This page may not use the clipboard. The link is selected: copy it yourself.";
  }
}
