// A map of tracks, which frames them until the user moves it.

import { h } from "../ui/dom.js";
import { M_PER_NM, significant } from "../ui/format.js";
import { Airports } from "./airports.js";
import { paintGraticule, paintLand } from "./basemap.js";
import { addGestures } from "./gestures.js";
import { metresPerUnit } from "./mercator.js";
import { Plot, boundsOf, roundStep } from "./plot.js";
import { Tiles } from "./tiles.js";

const SCALES = [256, 2 ** 27]; // pixels across the world
const LEAST_FRAMED_M = 4000;
const COARSEST_RUNWAY_M = 700; // a pixel
const FRAMED_SHARE = 0.84;
const WORLD = { x: 0.5, y: 0.5, scale: 1024 };

export class TrackMap extends Plot {
  framedLayers = null; // by default all
  #chosen = null; // {x, y, scale}, once the user has moved the map
  #airports = new Airports(this);
  #tiles = new Tiles(this);

  constructor(label) {
    super(`${label}. Arrow keys pan, plus and minus zoom, and 0 shows all flights.`, (track) => track.path);
    Object.assign(this.canvas, { tabIndex: 0, role: "application" });
    const button = (text, label, onclick) =>
      h("button", { type: "button", "aria-label": label, title: label, onclick }, text);
    this.element = h(
      "div.map",
      this.canvas,
      h(
        "div.map-buttons",
        button("+", "Zoom in", () => this.zoom(2)),
        button("−", "Zoom out", () => this.zoom(0.5)),
        button(h("span.frame-icon"), "Show all flights", () => this.reframe()),
      ),
      this.#tiles.credit,
    );
    addGestures(this);
  }

  /** [left, top, right, bottom] of what is in sight. */
  get extent() {
    return [...this.fromPixel(0, 0), ...this.fromPixel(this.width, this.height)];
  }

  get metresPerPixel() {
    return metresPerUnit(this.fromPixel(0, this.height / 2)[1]) / this.view.scaleX;
  }

  get showsAirports() {
    return this.metresPerPixel < COARSEST_RUNWAY_M;
  }

  reframe() {
    this.#chosen = null;
    this.redraw();
  }

  pan(right, down) {
    const { x, y, scale } = this.#camera() ?? WORLD;
    this.#moveTo(x - right / scale, y - down / scale, scale);
  }

  zoom(factor, aboutX = this.width / 2, aboutY = this.height / 2) {
    const { x, y, scale } = this.#camera() ?? WORLD;
    const next = Math.max(SCALES[0], Math.min(SCALES[1], scale * factor));
    const shift = 1 / scale - 1 / next;
    this.#moveTo(x + (aboutX - this.width / 2) * shift, y + (aboutY - this.height / 2) * shift, next);
  }

  #moveTo(x, y, scale) {
    this.#chosen = { x, y: Math.max(0, Math.min(1, y)), scale };
    this.redraw();
  }

  #camera() {
    if (this.#chosen) return this.#chosen;
    const bounds = boundsOf(this.framedLayers ?? this.layers, this.lineOf);
    if (!bounds) return null;
    const [left, top, right, bottom] = bounds;
    const least = LEAST_FRAMED_M / metresPerUnit(top);
    const scale = Math.min(
      this.width / Math.max(right - left, least),
      this.height / Math.max(bottom - top, least),
    );
    return { x: (left + right) / 2, y: (top + bottom) / 2, scale: FRAMED_SHARE * scale };
  }

  paintBelow() {
    const camera = this.#camera();
    if (!camera) return;
    const { x, y, scale } = camera;
    this.view = {
      left: x - this.width / 2 / scale,
      top: y - this.height / 2 / scale,
      scaleX: scale,
      scaleY: scale,
    };
    paintLand(this);
    this.#tiles.paint();
    paintGraticule(this);
  }

  paintAbove() {
    if (!this.#camera()) return;
    if (this.showsAirports) this.#airports.paint();
    const lengthNm = roundStep((50 * this.metresPerPixel) / M_PER_NM);
    const [left, right, y] = [12, 12 + (lengthNm * M_PER_NM) / this.metresPerPixel, this.height - 14];
    const corners = [
      [left, y - 5],
      [left, y],
      [right, y],
      [right, y - 5],
    ];
    this.stroke(
      corners.flatMap((corner) => this.fromPixel(...corner)),
      "ink",
      1.25,
    );
    this.label(`${significant(lengthNm)} NM`, (left + right) / 2, y - 9, {
      align: "center",
      colourName: "ink",
    });
  }
}
