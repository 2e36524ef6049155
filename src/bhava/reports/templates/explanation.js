"use strict";

// Makes the drawing inside `container` playable through the <audio> element `audio`, and lets it zoom.
// Any other element there with data-start and data-end plays too. Call it again for each new drawing.
function attachExplanation(container, audio) {
  container.explanationListeners?.abort();
  const { signal } = (container.explanationListeners = new AbortController());
  const on = (target, event, listener) => target.addEventListener(event, listener, { signal });
  const svg = container.querySelector("svg.explanation");
  const duration = Number(svg.dataset.duration);
  const stretches = [...svg.querySelectorAll(".stretch")];
  const { view, zoomIn, zoomOut } = frameExplanation(svg);
  const playhead = document.createElementNS(svg.namespaceURI, "rect");
  const widest = Math.min(duration * 150, 120000); // pixels
  let playing = null;
  let timer = 0;
  let zoom = 1;

  function play(start, element) {
    forget();
    playing = element;
    playing?.classList.add("playing");
    audio.currentTime = start;
    audio.play().catch(forget);
  }

  function forget() {
    playing?.classList.remove("playing");
    playing = null;
  }

  function toggle(element) {
    if (element === playing) audio.pause();
    else play(Number(element.dataset.start), element);
  }

  // A timer, since "timeupdate" comes too seldom to stop on a word's end and a hidden tab draws no frames.
  function follow() {
    clearTimeout(timer);
    if (playing && audio.currentTime >= Number(playing.dataset.end)) audio.pause();
    const share = audio.currentTime / duration;
    playhead.setAttribute("x", `${100 * share}%`);
    playhead.setAttribute("width", audio.currentTime ? 2 : 0);
    if (audio.paused || signal.aborted) return;
    const offset = share * view.scrollWidth - view.scrollLeft;
    if (offset < 0 || offset > view.clientWidth) view.scrollLeft += offset - view.clientWidth / 10;
    timer = setTimeout(follow, 20);
  }

  function setZoom(next) {
    const head = (audio.currentTime / duration) * view.scrollWidth - view.scrollLeft;
    const anchor = audio.currentTime && head >= 0 && head <= view.clientWidth ? head : view.clientWidth / 2;
    const share = (view.scrollLeft + anchor) / view.scrollWidth;
    zoom = next;
    svg.style.width = `${100 * zoom}%`;
    view.scrollLeft = share * view.scrollWidth - anchor;
  }

  function fit() {
    const width = svg.getBoundingClientRect().width;
    for (const caption of svg.querySelectorAll("[data-least]")) {
      const fits = width >= Number(caption.dataset.least) && width < Number(caption.dataset.most ?? Infinity);
      caption.setAttribute("display", fits ? "inline" : "none");
    }
    zoomIn.disabled = width >= widest;
    zoomOut.disabled = zoom === 1;
  }

  // The timeline is one stop for the Tab key, and the arrow keys move within it.
  function onKey(event) {
    const at = stretches.indexOf(event.target);
    const moves = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: stretches.length - 1 };
    if (at < 0 || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter" || event.key === " ") toggle(event.target);
    else if (event.key in moves) stretches[moves[event.key]]?.focus();
    else return;
    event.preventDefault();
  }

  function onClick(event) {
    const element = event.target.closest("[data-start]");
    const box = svg.getBoundingClientRect();
    if (element) toggle(element);
    else if (svg.contains(event.target)) play(((event.clientX - box.left) / box.width) * duration, null);
  }

  function onSeek() {
    const { start, end } = playing?.dataset ?? {};
    if (audio.currentTime < start - 0.05 || audio.currentTime > end) forget();
    follow();
  }

  function setTabStop(chosen) {
    for (const stretch of stretches) stretch.setAttribute("tabindex", stretch === chosen ? 0 : -1);
  }

  for (const stretch of stretches) stretch.setAttribute("role", "button");
  setTabStop(stretches[0]);
  playhead.setAttribute("class", "playhead");
  playhead.setAttribute("height", "100%");
  svg.append(playhead);
  on(container, "click", onClick);
  on(container, "keydown", onKey);
  on(container, "focusin", ({ target }) => stretches.includes(target) && setTabStop(target));
  on(audio, "play", follow);
  on(audio, "seeking", onSeek);
  on(audio, "pause", () => audio.paused && forget());
  on(zoomIn, "click", () => setZoom(zoom * 3));
  on(zoomOut, "click", () => setZoom(zoom / 3));
  on(view, "scroll", () => svg.querySelector(".pinned").setAttribute("transform", `translate(${view.scrollLeft})`));
  new ResizeObserver(fit).observe(svg);
}

// Puts the drawing in a view that scrolls, with zoom buttons and a legend that wraps on a narrow screen.
function frameExplanation(svg) {
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const view = make("div", { className: "explanation-view" });
  const tools = make("div", { className: "explanation-tools" });
  const zoom = make("span", { className: "zoom" });
  const zoomOut = make("button", { type: "button", textContent: "Zoom out" });
  const zoomIn = make("button", { type: "button", textContent: "Zoom in" });
  tools.append(svg.querySelector(".legend > text")?.textContent ?? "");
  for (const entry of svg.querySelectorAll(".legend > svg")) {
    const key = make("span", { className: "key", textContent: entry.textContent });
    key.style.setProperty("--colour", entry.querySelector("rect").getAttribute("fill"));
    tools.append(key);
  }
  zoom.append(zoomOut, zoomIn);
  tools.append(zoom);
  svg.setAttribute("height", svg.querySelector(".legend").dataset.top);
  svg.replaceWith(view, tools);
  view.append(svg);
  return { view, zoomIn, zoomOut };
}
