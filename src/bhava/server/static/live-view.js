// What is shown while recording: the latest reading, and the last seconds of sound in its colours.
import { byId } from "./dom.js";
import { Overview } from "./overview.js";

const STALE_SECONDS = 3;
const BARS_A_CHUNK = 2;
const BAR_PITCH = 5; // CSS pixels
const KEPT_BARS = 400;

export class LiveView {
  #colours;
  #overview;
  #bars = []; // { time, level, colour }
  #staleAt = Infinity;

  constructor(labels, colours) {
    this.#colours = colours;
    this.#overview = new Overview("Live reading", labels, colours);
    this.#overview.showQuiet();
    byId("live-overview").replaceChildren(this.#overview.element);
    byId("live").hidden = false;
    byId("stop").focus();
    this.hear([], 0);
  }

  show(reading) {
    this.#staleAt = reading.heard + STALE_SECONDS;
    this.#overview.show(reading, reading.final ? "" : " so far");
    for (const bar of this.#bars) {
      if (bar.time >= reading.start && bar.time <= reading.end) bar.colour = this.#colours[reading.label];
    }
  }

  /** Takes the chunk of samples that ends at `seconds`. */
  hear(chunk, seconds) {
    const size = chunk.length / BARS_A_CHUNK;
    for (let start = 0; start < chunk.length; start += size) {
      const peak = chunk.subarray(start, start + size).reduce((most, one) => Math.max(most, Math.abs(one)), 0);
      this.#bars.push({ time: seconds, level: Math.sqrt(peak / 32768) });
    }
    this.#bars = this.#bars.slice(-KEPT_BARS);
    if (seconds > this.#staleAt) this.#overview.showQuiet();
    const whole = Math.floor(seconds);
    byId("live-clock").textContent = `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
    this.#draw();
  }

  close() {
    byId("live").hidden = true;
  }

  #draw() {
    const canvas = byId("live-wave");
    const { clientWidth: width, clientHeight: height } = canvas;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = canvas.getContext("2d");
    const plain = getComputedStyle(canvas).color;
    pen.scale(devicePixelRatio, devicePixelRatio);
    this.#bars.forEach(({ level, colour }, index) => {
      const tall = Math.max(level * height, 2);
      pen.fillStyle = colour ?? plain;
      pen.fillRect(width - BAR_PITCH * (this.#bars.length - index), (height - tall) / 2, BAR_PITCH - 2, tall);
    });
  }
}
