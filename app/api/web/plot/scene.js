// Layers of flights on a map, above their altitude and speed profiles. A flight under the pointer, or
// chosen from the list, lights up in all three.

import { fill, h } from "../ui/dom.js";
import { checkField, offer, selectField } from "../ui/fields.js";
import { duration, number, utc } from "../ui/format.js";
import { Chart } from "./chart.js";
import { TrackMap } from "./map.js";

const MOST_LISTED = 1000;
const REST_MS = 40;

export class Scene {
  map = new TrackMap("Map of the flights");
  layers = [];
  #plots = [
    this.map,
    profile("Altitude", "ft", (track) => track.altitude, "These flights have no altitudes"),
    profile("Ground speed", "kt", (track) => track.speed, "These flights have no times"),
  ];
  #legend = h("div.legend");
  #counts = new Map();
  #picker = selectField("Highlight", null, [], { onchange: () => this.#highlight(this.#picked) });
  #listed = [];
  #caption = h("p.caption", { "aria-live": "polite" });

  constructor() {
    const [, ...charts] = this.#plots;
    this.map.element.append(this.#caption);
    this.element = h(
      "section.card.scene.flights",
      h("div.toolbar", this.#legend, this.#picker),
      this.map.element,
      h(
        "div.charts",
        charts.map((chart) => chart.element),
      ),
    );
    for (const plot of this.#plots) this.#followPointer(plot);
  }

  /** Show these layers, the last on top. `extra` joins the legend. */
  show(layers, extra) {
    this.layers = layers;
    for (const plot of this.#plots) plot.layers = layers;
    this.#counts = new Map(layers.map((layer) => [layer, h("span.count")]));
    const entries = layers.map((layer) =>
      legendSwitch([layer.label, this.#counts.get(layer)], layer.colour, layer.isVisible, (isVisible) => {
        layer.isVisible = isVisible;
        this.update();
      }),
    );
    fill(this.#legend, entries.reverse(), extra);
    this.list([]);
  }

  /** Draw what the layers hold now. */
  update() {
    for (const [layer, element] of this.#counts) fill(element, number(layer.tracks.length));
    for (const plot of this.#plots) plot.redraw();
  }

  /** Offer these tracks for highlighting by keyboard. */
  list(tracks) {
    this.#listed = tracks.slice(0, MOST_LISTED);
    offer(this.#picker, [["", "No flight"], ...this.#listed.map((track, i) => [i, `${track.id}`])], "");
    this.#highlight(null);
  }

  /** Highlight a listed flight by its id, and bring the map into sight. */
  pick(id) {
    this.#picker.control.selectedIndex = 1 + this.#listed.findIndex((track) => `${track.id}` === id);
    this.#highlight(this.#picked);
    this.element.scrollIntoView({ block: "nearest" });
  }

  get #picked() {
    return this.#listed[this.#picker.control.value] ?? null;
  }

  #highlight(track) {
    for (const plot of this.#plots) plot.highlighted = track;
    fill(this.#caption, track && describe(track));
    this.update();
  }

  #followPointer(plot) {
    let timer = null;
    const rest = (find) => {
      clearTimeout(timer);
      timer = setTimeout(() => this.#highlight(find() ?? this.#picked), REST_MS);
    };
    const onPointer = ({ buttons, offsetX, offsetY }) =>
      buttons || rest(() => plot.trackAt(offsetX, offsetY));
    plot.canvas.addEventListener("pointermove", onPointer);
    plot.canvas.addEventListener("click", onPointer); // a tap
    plot.canvas.addEventListener("pointerleave", () => rest(() => null));
  }
}

export function legendSwitch(label, colourName, checked, onSwitch) {
  return checkField(label, {
    checked,
    "--tint": `var(--${colourName})`,
    onchange: (event) => onSwitch(event.target.checked),
  });
}

function profile(title, unit, lineOf, missing) {
  return new Chart({ title, unit, lineOf, missing, xLabel: "Distance flown, NM" });
}

function describe({ id, layer, labels, times, lengthNm }) {
  const facts = [
    layer.label,
    labels.callsign !== id && labels.callsign,
    labels.aircraft,
    labels.origin && labels.destination && `${labels.origin} to ${labels.destination}`,
    labels.start && utc(labels.start),
    times && duration(times.at(-1) - times[0]),
    `${number(lengthNm, 1)} NM`,
  ];
  return [h("strong", `${id}`), " ", facts.filter(Boolean).join(" · ")];
}
