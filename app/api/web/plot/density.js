// The page's side of `density-worker.js`: it holds each layer's last image, which a moving view
// shifts and stretches until the next one is ready.

import { colour } from "./colours.js";

const LINES_A_MESSAGE = 2000;

export class Density {
  #worker = null;
  #images = new WeakMap(); // layer -> {image, view, width, height, sent, look}
  #isBusy = false;

  /** `plot` gives the view and the size, and `plot.lineOf(track)` a track's line. */
  constructor(plot) {
    this.plot = plot;
  }

  paint(context, layer) {
    const held = this.#images.get(layer);
    if (!held) return;
    const [x, y] = this.plot.toPixel(held.view.left, held.view.top);
    const { scaleX, scaleY } = this.plot.view;
    const [width, height] = [
      (held.width * scaleX) / held.view.scaleX,
      (held.height * scaleY) / held.view.scaleY,
    ];
    context.drawImage(held.image, x, y, width, height);
  }

  /** Ask for the images that are out of date, and say whether any are. */
  update(layers) {
    const { view, width, height, pixelRatio } = this.plot;
    const lookOf = (layer) => JSON.stringify([view, width, height, pixelRatio, colour(layer.colour)]);
    const stale = layers.filter((layer) => {
      const held = this.#images.get(layer);
      return layer.isVisible && (held?.sent !== layer.tracks.length || held.look !== lookOf(layer));
    });
    if (this.#isBusy || !stale.length) return this.#isBusy;

    const asked = stale.map((layer) => {
      const from = this.#images.get(layer)?.sent ?? 0;
      const lines = layer.tracks.slice(from, from + LINES_A_MESSAGE).map(this.plot.lineOf);
      const rgb = colour(layer.colour)
        .match(/\w\w/g)
        .map((hex) => parseInt(hex, 16));
      const update = { id: layer.id, lines, rgb, opacity: layer.opacity };
      return { layer, update, held: { view, width, height, sent: from + lines.length, look: lookOf(layer) } };
    });
    this.#worker ??= new Worker(new URL("density-worker.js", import.meta.url));
    this.#worker.onmessage = ({ data: images }) => {
      asked.forEach(({ layer, held }, i) => {
        this.#images.get(layer)?.image.close();
        this.#images.set(layer, { ...held, image: images[i] });
      });
      this.#isBusy = false;
      this.plot.redraw();
    };
    this.#worker.postMessage({
      ids: layers.map((layer) => layer.id),
      updates: asked.map(({ update }) => update),
      view: { ...view, scaleX: view.scaleX * pixelRatio, scaleY: view.scaleY * pixelRatio },
      width: Math.round(width * pixelRatio),
      height: Math.round(height * pixelRatio),
      pixelRatio,
    });
    return (this.#isBusy = true);
  }
}
