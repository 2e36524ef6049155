// A label with its confidence, beside a bar for each score. For results and the live reading alike.
import { fromTemplate, percent } from "./dom.js";

const SURE = 0.5; // below this, the label is more likely wrong than right

export class Overview {
  element = fromTemplate("overview");
  #colours;
  #meters = new Map();

  constructor(title, labels, colours) {
    this.#colours = colours;
    for (const label of labels) {
      const meter = fromTemplate("meter");
      meter.style.setProperty("--emotion", colours[label]);
      meter.firstChild.textContent = label;
      this.#meters.set(label, meter);
    }
    this.#part("eyebrow").textContent = title;
    this.#part("meters").append(...this.#meters.values());
  }

  /** Takes a record, a summary or a reading. */
  show({ label, confidence, scores }, note = "") {
    const unsure = label === "uncertain" || confidence < SURE;
    const detail = `${unsure ? "Low confidence" : "Confidence"}: ${percent(confidence)}`;
    this.#set(label, this.#colours[label], unsure ? "unsure" : "sure", `${detail}${note}`, scores);
  }

  showQuiet() {
    this.#set("Listening…", this.#colours.uncertain, "quiet", "No speech just now", null);
  }

  #set(label, colour, state, detail, scores) {
    this.element.dataset.state = state;
    this.element.style.setProperty("--emotion", colour);
    // Rewriting the same word would make a screen reader repeat it each second.
    if (this.#part("label").textContent !== label) this.#part("label").textContent = label;
    this.#part("detail").textContent = detail;
    for (const [name, meter] of this.#meters) {
      meter.style.setProperty("--score", scores?.[name] ?? 0);
      meter.lastChild.textContent = scores ? percent(scores[name]) : "";
    }
  }

  #part(name) {
    return this.element.querySelector(`.${name}`);
  }
}
