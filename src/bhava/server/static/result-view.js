// One recording's result. The drawing, and `attachExplanation`, which plays it, are the report's own.
import { fromTemplate, make } from "./dom.js";
import { Overview } from "./overview.js";

/** `removed` is a signal that the view is no longer shown. */
export function resultView({ record, drawing, sound, voices }, colours, removed) {
  const view = make("div");
  view.append(...(record.status === "ok" ? overviews(record, colours) : [fromTemplate("no-speech")]));
  view.append(...record.warnings.map(({ message }) => make("p", message, "warning")));
  if (sound) view.append(timeline(drawing, sound, record.status === "ok", removed));
  view.append(...voices.filter(({ observations }) => observations.length).map(voiceInWords));
  return view;
}

function overviews(record, colours) {
  const channels = Object.entries(record.channels).map(([name, one]) => [`Channel ${name}`, one]);
  const ranked = Object.keys(record.scores).sort((a, b) => record.scores[b] - record.scores[a]);
  return (channels.length > 1 ? channels : [["The voice", record]]).map(([whose, summary]) => {
    const title = summary.label === "uncertain" ? `${whose}: no label is sure enough` : `${whose} expresses`;
    const overview = new Overview(title, ranked, colours);
    overview.show(summary);
    return overview.element;
  });
}

function timeline(drawing, sound, hasSpeech, removed) {
  const section = fromTemplate("timeline");
  const audio = section.querySelector("audio");
  section.querySelector(".drawing").innerHTML = drawing; // the service has escaped all text in it
  section.querySelector(".hint").hidden = !hasSpeech;
  // Browsers limit the length of a data URL, and seek poorly in one.
  const text = atob(sound.split(",")[1]);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  audio.src = URL.createObjectURL(new Blob([bytes], { type: "audio/mpeg" }));
  removed.addEventListener("abort", () => URL.revokeObjectURL(audio.src));
  audio.addEventListener("play", () => {
    for (const other of document.querySelectorAll("audio")) if (other !== audio) other.pause();
  });
  attachExplanation(section, audio);
  return section;
}

function voiceInWords({ channel, against, observations }) {
  const section = fromTemplate("measures");
  section.querySelector("h3").textContent = channel === null ? "The voice" : `The voice on channel ${channel}`;
  section.querySelector(".against").textContent = against;
  section.querySelector("ul").append(...observations.map(({ text, verdict }) => make("li", text, verdict)));
  return section;
}
