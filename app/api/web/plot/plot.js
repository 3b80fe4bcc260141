// A canvas with layers of tracks: what the map and the charts have in common.

import { h } from "../ui/dom.js";
import { colour, font, scheme } from "./colours.js";
import { Density } from "./density.js";

const MOST_STROKED = 12; // a layer of more tracks is shaded by density
const REACH_PX = 8;

export class Plot {
  layers = [];
  highlighted = null; // a track
  overlay = null; // a function that paints above the layers
  view = { left: 0, top: 0, scaleX: 1, scaleY: 1 }; // pixel = (value - left or top) * scale
  width = 0;
  height = 0;
  #density = new Density(this);
  #frame = null;

  /** `lineOf(track)` gives the [x, y, x, y, ...] to draw, or null. */
  constructor(label, lineOf) {
    this.lineOf = lineOf;
    this.canvas = h("canvas", { role: "img", "aria-label": label });
    this.context = this.canvas.getContext("2d");
    scheme.addEventListener("change", () => this.redraw());
    new ResizeObserver(([{ contentRect }]) => {
      [this.width, this.height] = [Math.round(contentRect.width), Math.round(contentRect.height)];
      this.redraw();
    }).observe(this.canvas);
  }

  get pixelRatio() {
    return Math.min(devicePixelRatio, 2);
  }

  toPixel(x, y) {
    return [(x - this.view.left) * this.view.scaleX, (y - this.view.top) * this.view.scaleY];
  }

  fromPixel(x, y) {
    return [this.view.left + x / this.view.scaleX, this.view.top + y / this.view.scaleY];
  }

  redraw() {
    this.canvas.ariaBusy = this.width > 0;
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      if (this.width && this.height) this.#draw();
    });
  }

  // A subclass sets `view` and paints the background in `paintBelow`, and may clip what follows.
  #draw() {
    const { canvas, context, pixelRatio } = this;
    const [width, height] = [Math.round(this.width * pixelRatio), Math.round(this.height * pixelRatio)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.clearRect(0, 0, width, height);
    context.save();
    context.scale(pixelRatio, pixelRatio);
    Object.assign(context, { font: font(), lineJoin: "round", textBaseline: "middle" });
    this.paintBelow();
    const dense = this.layers.filter((layer) => layer.tracks.length > MOST_STROKED);
    for (const layer of this.layers.filter(({ isVisible }) => isVisible)) {
      if (dense.includes(layer)) this.#density.paint(context, layer);
      else for (const track of layer.tracks) this.stroke(this.lineOf(track), layer.colour, 1.75);
    }
    this.overlay?.(this);
    if (this.highlighted) {
      this.stroke(this.lineOf(this.highlighted), "surface", 5);
      this.stroke(this.lineOf(this.highlighted), "ink", 2);
    }
    this.paintAbove?.();
    context.restore();
    canvas.ariaBusy = this.#density.update(dense) || this.#frame !== null;
  }

  /** Begin a path along a line of values. */
  trace(line) {
    this.context.beginPath();
    for (let i = 0; i < line.length; i += 2) this.context.lineTo(...this.toPixel(line[i], line[i + 1]));
  }

  stroke(line, colourName, lineWidth = 1, dashes = []) {
    if (!line) return;
    this.trace(line);
    Object.assign(this.context, { strokeStyle: colour(colourName), lineWidth }).setLineDash(dashes);
    this.context.stroke();
    this.context.setLineDash([]);
  }

  shade(outline, colourName, globalAlpha = 1) {
    this.trace(outline);
    Object.assign(this.context, { fillStyle: colour(colourName), globalAlpha }).fill();
    this.context.globalAlpha = 1;
  }

  /** A circle of `radius` pixels about a pair of values. */
  dot(x, y, radius, colourName, globalAlpha = 1) {
    const { context } = this;
    context.beginPath();
    context.arc(...this.toPixel(x, y), radius, 0, 2 * Math.PI);
    Object.assign(context, {
      fillStyle: colour(colourName),
      strokeStyle: colour("surface"),
      lineWidth: 1.5,
      globalAlpha,
    });
    context.fill();
    context.stroke();
    context.globalAlpha = 1;
  }

  /** Text at a pixel, with a halo that keeps it readable above tracks. */
  label(text, x, y, { align = "left", colourName = "muted", weight = 400, halo = "surface" } = {}) {
    const look = { fillStyle: colour(colourName), strokeStyle: colour(halo), lineWidth: 3 };
    Object.assign(this.context, look, { textAlign: align, font: font(weight) }).strokeText(text, x, y);
    this.context.fillText(text, x, y);
  }

  /** The nearest track within reach of a pixel, from the topmost layer that has one. */
  trackAt(x, y) {
    for (const layer of this.layers.filter(({ isVisible }) => isVisible).reverse()) {
      let [nearest, least] = [null, REACH_PX ** 2];
      for (const track of layer.tracks) {
        const squared = squaredPixelsTo(this.lineOf(track) ?? [], this.fromPixel(x, y), this.view);
        if (squared < least) [nearest, least] = [track, squared];
      }
      if (nearest) return nearest;
    }
    return null;
  }
}

function squaredPixelsTo(line, [x, y], { scaleX, scaleY }) {
  let least = Infinity;
  for (let i = 2; i < line.length; i += 2) {
    const fromX = (line[i - 2] - x) * scaleX;
    const fromY = (line[i - 1] - y) * scaleY;
    const alongX = (line[i] - x) * scaleX - fromX;
    const alongY = (line[i + 1] - y) * scaleY - fromY;
    const share = Math.min(
      1,
      Math.max(0, -(fromX * alongX + fromY * alongY) / (alongX ** 2 + alongY ** 2) || 0),
    );
    least = Math.min(least, (fromX + share * alongX) ** 2 + (fromY + share * alongY) ** 2);
  }
  return least;
}

/** [left, low, right, high] of the first lines of each layer, less the wildest of every two hundred. */
export function boundsOf(layers, lineOf) {
  const lines = layers.flatMap((layer) => layer.tracks.slice(0, 1000).map(lineOf)).filter(Boolean);
  if (!lines.length) return null;
  const boxes = lines.map((line) => (line.box ??= boxOf(line)));
  const spared = Math.floor(lines.length / 200);
  return [0, 1, 2, 3].map((side) =>
    Float64Array.from(boxes, (box) => box[side])
      .sort()
      .at(side < 2 ? spared : -1 - spared),
  );
}

function boxOf(line) {
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  for (let i = 0; i < line.length; i++) {
    box[i % 2] = Math.min(box[i % 2], line[i]);
    box[2 + (i % 2)] = Math.max(box[2 + (i % 2)], line[i]);
  }
  return box;
}

/** The least of 1, 2, 5, 10, 20, ... that is at least `step`. */
export function roundStep(step) {
  const power = 10 ** Math.floor(Math.log10(step));
  return [1, 2, 5, 10].find((factor) => factor * power >= step) * power;
}

/** The multiples of `step` from `low` to `high`. */
export function multiples(low, high, step) {
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, i) => (first + i) * step);
}
