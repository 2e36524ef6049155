// Small helpers for the document.

export const byId = (id) => document.getElementById(id);
export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);
export const make = (tag, textContent = "", className = "") =>
  Object.assign(document.createElement(tag), { textContent, className });
export const percent = (share) => `${Math.round(100 * share)}%`;

/** Show a message, or hide its element when there is none. */
export function tell(element, message = "") {
  element.textContent = message;
  element.hidden = !message;
}

export function save(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(make("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Make a button open a hidden file input. */
export function onFiles(button, input, take) {
  button.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    const files = [...input.files];
    input.value = ""; // or the same file could not be chosen twice
    if (files.length) take(files);
  });
}
