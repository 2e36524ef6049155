// A recording from start to stop. The stream gives only the live reading: if it fails, recording goes on.
import { openStream } from "./api.js";
import { byId, tell } from "./dom.js";
import { LiveView } from "./live-view.js";
import { openMicrophone, wavFile } from "./microphone.js";
import { chosenLabels, optionsQuery } from "./options.js";
import { currentVoice } from "./voice.js";

export function setUpRecorder(model, onRecorded) {
  const button = byId("record");
  button.addEventListener("click", async () => {
    button.disabled = true;
    tell(byId("trouble"));
    try {
      onRecorded(await record(await openMicrophone(), model));
    } catch (error) {
      tell(byId("trouble"), error.message);
    }
    button.disabled = false;
    button.focus({ preventScroll: true });
  });
}

async function record(microphone, { colours, limits }) {
  const { rate } = microphone;
  const view = new LiveView(chosenLabels(), colours);
  const stream = liveStream(`rate=${rate}&${optionsQuery()}`, (reading) => view.show(reading));
  const longest = 0.99 * Math.min(limits.audio_seconds, limits.upload_bytes / (2 * rate)) - 0.2;
  const chunks = [];
  await new Promise((stop) => {
    byId("stop").onclick = stop;
    microphone.listen((chunk) => {
      const seconds = (chunks.push(chunk) * chunk.length) / rate;
      stream.send(chunk);
      view.hear(chunk, seconds);
      if (seconds < longest) return;
      tell(byId("trouble"), "The recording stopped at the longest that this service takes.");
      stop();
    }, stop);
  });
  for (const part of [microphone, stream, view]) part.close();
  const time = new Date().toTimeString().slice(0, 8).replaceAll(":", ".");
  return wavFile(`Recording ${time}.wav`, chunks, rate);
}

function liveStream(query, onReading) {
  const socket = openStream(query);
  const early = currentVoice() ? [`{"type": "voice", "voice": ${currentVoice()}}`] : [];
  let cause = "";
  socket.onopen = () => early.splice(0).forEach((message) => socket.send(message));
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.error) cause = message.error;
    else onReading(message);
  };
  socket.onclose = () => tell(byId("trouble"), `The live reading has stopped, but recording goes on. ${cause}`);
  return {
    send(chunk) {
      if (socket.readyState === WebSocket.CONNECTING) early.push(chunk);
      else if (socket.readyState === WebSocket.OPEN) socket.send(chunk);
    },
    close() {
      if (socket.readyState === WebSocket.CLOSED) tell(byId("trouble"));
      socket.onclose = socket.onmessage = null;
      socket.close();
    },
  };
}
