// The microphone as chunks of 16-bit mono samples, and those chunks as a WAV file.

// The browser's clean-up for calls would flatten the loudness and timbre that carry emotion.
const UNTOUCHED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const CAUSES = {
  NotAllowedError: "The browser did not allow the microphone. Allow it for this page, then try again.",
  NotFoundError: "No microphone was found.",
};

/** Resolves to `{ rate, listen(onChunk, onLost), close() }`. */
export async function openMicrophone() {
  if (!navigator.mediaDevices) throw new Error("Browsers allow recording only on localhost or over HTTPS.");
  const media = await navigator.mediaDevices.getUserMedia({ audio: UNTOUCHED }).catch((error) => {
    throw new Error(CAUSES[error.name] ?? `The microphone cannot be used: ${error.message}`);
  });
  const [track] = media.getAudioTracks();
  const context = new AudioContext();
  await context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
  const mono = { channelCount: 1, channelCountMode: "explicit", numberOfOutputs: 0 };
  const capture = new AudioWorkletNode(context, "capture", mono);
  return {
    rate: context.sampleRate,
    listen(onChunk, onLost) {
      capture.port.onmessage = ({ data }) => onChunk(data);
      track.onended = onLost;
      context.createMediaStreamSource(media).connect(capture);
    },
    close() {
      capture.port.onmessage = null;
      track.stop();
      context.close();
    },
  };
}

export function wavFile(name, chunks, rate) {
  const size = chunks.reduce((total, chunk) => total + chunk.byteLength, 0);
  const [int16, int32] = [Uint16Array, Uint32Array].map((type) => (...values) => type.from(values));
  const format = ["fmt ", int32(16), int16(1, 1), int32(rate, 2 * rate), int16(2, 16)];
  const parts = ["RIFF", int32(36 + size), "WAVE", ...format, "data", int32(size), ...chunks];
  return new File(parts, name, { type: "audio/wav" });
}
