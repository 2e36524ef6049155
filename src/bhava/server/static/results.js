// A card for each recording, from waiting to its result or its failure.
import { upload } from "./api.js";
import { byId, fromTemplate, save } from "./dom.js";
import { optionsQuery } from "./options.js";
import { resultView } from "./result-view.js";
import { currentVoice, enrol } from "./voice.js";

// Uploads go in two lines, so that a hundred dropped files do not take the service's whole queue.
const lines = [Promise.resolve(), Promise.resolve()];

export function addResults(files, model, { recorded = false } = {}) {
  const cards = files.map((file) => new Card(file, model, recorded));
  byId("results").prepend(...cards.map((card) => card.element));
  cards[0].element.scrollIntoView({ block: "nearest" });
}

class Card {
  element = fromTemplate("result");
  #removal = new AbortController();
  #file;
  #model;

  constructor(file, model, recorded) {
    [this.#file, this.#model] = [file, model];
    this.#part("name").textContent = file.name;
    this.#part("remove").ariaLabel = `Remove ${file.name}`;
    this.#part("remove").onclick = () => this.#remove();
    this.#part("retry").onclick = () => this.#start();
    this.#part("audio").onclick = () => save(file.name, file);
    this.#part("baseline").onclick = () => enrol([file], true);
    this.#part("audio").hidden = !recorded; // this card holds the only copy
    this.#part("baseline").hidden = !(recorded && model.voices);
    this.#start();
  }

  #start() {
    const [query, voice] = [optionsQuery(), currentVoice()];
    this.#part("retry").hidden = true;
    this.#part("content").replaceChildren(fromTemplate("waiting"));
    lines.push(lines.shift().then(() => this.#analyse(query, voice).catch((error) => this.#fail(error))));
  }

  async #analyse(query, voice) {
    const { signal } = this.#removal;
    const limit = this.#model.limits.upload_bytes;
    if (this.#file.size > limit) throw new Error(`It is larger than the limit of ${limit / 1e6} MB.`);
    const shown = await (await upload("view", query, [this.#file], { voice, signal })).json();
    this.#part("content").replaceChildren(resultView(shown, this.#model.colours, signal));
    this.#part("actions").prepend(...shown.downloads.map((download) => this.#downloadButton(download)));
    this.#part("tag").hidden = !voice;
    byId("news").textContent = `${this.#file.name}: ${shown.record.label ?? "no speech"}`;
  }

  #downloadButton({ title, suffix, text }) {
    const button = fromTemplate("download");
    button.append(title);
    button.ariaLabel = `Download ${title}`;
    button.onclick = () => save(this.#file.name.replace(/\.[^.]*$/, "") + suffix, text);
    return button;
  }

  #fail(error) {
    this.#part("content").replaceChildren(fromTemplate("failure"));
    this.#part("cause").textContent = error.message;
    this.#part("retry").hidden = false;
  }

  #remove() {
    this.#removal.abort();
    (this.element.nextElementSibling ?? byId("choose")).focus();
    this.element.remove();
  }

  #part(name) {
    return this.element.querySelector(`.${name}`);
  }
}
