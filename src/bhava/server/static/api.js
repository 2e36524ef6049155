// Calls to the service. Paths are relative, so the page also works under a proxy's prefix.
import { askForToken, tokenBytes } from "./token.js";

/** The response, or an Error with the service's own message. It waits while the service is busy. */
export async function call(path, init = {}) {
  for (;;) {
    const headers = tokenBytes() ? { Authorization: `Bearer ${tokenBytes()}` } : {};
    const response = await fetch(path, { ...init, headers }).catch(() => {
      throw new Error("The service cannot be reached, or the file can no longer be read.");
    });
    if (response.ok) return response;
    const wait = Number(response.headers.get("Retry-After"));
    if (response.status === 401) await askForToken();
    else if (response.status === 503 && wait) await new Promise((done) => setTimeout(done, 1000 * wait));
    else throw new Error(await cause(response));
  }
}

async function cause(response) {
  const body = await response.json().catch(() => ({})); // a proxy's errors are not JSON
  return body.error ?? `The service answered with status ${response.status}.`;
}

export function upload(route, query, files, { voice, signal } = {}) {
  const body = new FormData();
  for (const file of files) body.append("file", file);
  if (voice) body.append("voice", new Blob([voice]), "voice");
  return call(`${route}?${query}`, { method: "POST", body, signal });
}

export function openStream(query) {
  const url = new URL(`v1/stream?${query}`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const token = btoa(tokenBytes()).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  return new WebSocket(url, token ? ["bhava", `bearer.${token}`] : ["bhava"]);
}
