// The service's token: asked for when it is needed, and kept for this tab only.
import { byId } from "./dom.js";

const KEY = "bhava-token";
let asking = null;

/** The token's UTF-8 bytes, one a character, as headers and `btoa` want them. */
export function tokenBytes() {
  return String.fromCharCode(...new TextEncoder().encode(sessionStorage.getItem(KEY) ?? ""));
}

/** Resolves once a token has been entered. Requests that fail together share one question. */
export function askForToken() {
  asking ??= new Promise((resolve) => {
    const dialog = byId("token-dialog");
    if (tokenBytes()) byId("token-note").textContent = "That token was not accepted. Try again.";
    dialog.onclose = () => {
      sessionStorage.setItem(KEY, byId("token").value.trim());
      byId("token").value = "";
      asking = null;
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}
