// The options form, as the query of a request.
import { byId, fromTemplate, percent } from "./dom.js";

const form = byId("options");
const boxes = () => [...byId("labels").querySelectorAll("input")];
const ticked = () => boxes().filter((box) => box.checked);

export const chosenLabels = () => ticked().map((box) => box.value);

export function setUpOptions({ labels, colours }) {
  for (const label of labels) {
    const chip = fromTemplate("chip");
    chip.style.setProperty("--emotion", colours[label]);
    chip.querySelector("input").value = chip.querySelector("span").textContent = label;
    byId("labels").append(chip);
  }
  form.addEventListener("input", refresh);
  refresh();
}

export function optionsQuery() {
  const query = new URLSearchParams();
  if (ticked().length < boxes().length) query.set("labels", chosenLabels());
  if (form.min_confidence.valueAsNumber) query.set("min_confidence", form.min_confidence.value);
  for (const name of ["per_channel", "whole"]) if (form[name].checked) query.set(name, true);
  return query;
}

function refresh() {
  const fewest = ticked().length <= 2; // a choice needs two labels
  for (const box of boxes()) box.disabled = fewest && box.checked;
  byId("threshold").textContent = percent(form.min_confidence.valueAsNumber);
  const changed = [...optionsQuery()].length;
  byId("options-state").textContent = changed ? `${changed} changed` : "defaults";
}
