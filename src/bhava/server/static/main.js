// Starts the page, once the service has said which model it runs.
import { call } from "./api.js";
import { byId, onFiles, tell } from "./dom.js";
import { onDrop } from "./drop.js";
import { setUpOptions } from "./options.js";
import { setUpRecorder } from "./recorder.js";
import { addResults } from "./results.js";
import { tokenBytes } from "./token.js";
import { setUpVoice } from "./voice.js";

const starting = call("v1/model").then((response) => response.json());
const analyse = async (files, settings) => addResults(files, await starting, settings);
onDrop(analyse);
onFiles(byId("choose"), byId("files"), analyse);

try {
  const model = await starting;
  byId("model").textContent = model.model;
  byId("size-limit").textContent = `, up to ${model.limits.upload_bytes / 1e6} MB each`;
  byId("reference").hidden = Boolean(tokenBytes()); // a link cannot carry the token
  setUpOptions(model);
  setUpVoice(model);
  setUpRecorder(model, (file) => analyse([file], { recorded: true }));
  byId("choose").disabled = byId("record").disabled = false;
} catch (error) {
  tell(byId("trouble"), error.message);
}
