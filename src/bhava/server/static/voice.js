// The enrolled voice. It lives in this tab, and is sent with each request.
import { upload } from "./api.js";
import { byId, onFiles, save, tell } from "./dom.js";

let voice = null; // the text of the voice file

export const currentVoice = () => voice;

export function setUpVoice({ voices }) {
  byId("voice").hidden = !voices;
  onFiles(byId("enrol"), byId("enrol-files"), (files) => enrol(files, byId("neutral").checked));
  onFiles(byId("voice-open"), byId("voice-file"), ([file]) => attempt(async () => use(await file.text())));
  byId("voice-save").addEventListener("click", () => save("person.voice", voice));
  byId("voice-forget").addEventListener("click", () => {
    use(null);
    byId("enrol").focus();
  });
}

export function enrol(files, neutral) {
  byId("voice").open = true;
  byId("voice").scrollIntoView({ block: "nearest" });
  return attempt(async () => {
    byId("voice-state").textContent = "enrolling…";
    const response = await upload("v1/enroll", `neutral=${neutral}`, files);
    use(await response.text());
    const warnings = JSON.parse(response.headers.get("Bhava-Warnings") ?? "[]");
    tell(byId("voice-trouble"), warnings.map((warning) => warning.message).join(" "));
  });
}

/** If the change fails, the voice in use stays. */
async function attempt(change) {
  tell(byId("voice-trouble"));
  try {
    await change();
  } catch (error) {
    use(voice);
    tell(byId("voice-trouble"), error.message);
  }
}

function use(text) {
  byId("voice-state").textContent = text === null ? "none enrolled" : `in use: ${summary(text)}`;
  voice = text;
  byId("voice-save").hidden = byId("voice-forget").hidden = text === null;
}

function summary(text) {
  try {
    const { seconds, kind } = JSON.parse(text);
    return `${seconds.toFixed(0)} s of ${kind} speech`;
  } catch {
    throw new Error("That is not a voice file. To make one, choose “Enrol from recordings”.");
  }
}
