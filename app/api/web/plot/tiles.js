// Raster tiles, where the server has been given a tile URL.

import { ask } from "../api/client.js";
import { fill, h } from "../ui/dom.js";

const TILE_PX = 256;
const DEEPEST_ZOOM = 18;
const MOST_KEPT = 400;
const OPACITY = 0.55; // so that the tracks stand out

let source = null;

export class Tiles {
  credit = h("small.credit");
  #template = null;
  #images = new Map();

  constructor(map) {
    this.map = map;
  }

  paint() {
    if (this.#template === null) this.#learnSource();
    if (!this.#template) return;
    const { context, view, extent } = this.map;
    const zoom = Math.max(0, Math.min(DEEPEST_ZOOM, Math.round(Math.log2(view.scaleX / TILE_PX))));
    const across = 2 ** zoom;
    const [left, top, right, bottom] = extent.map((side) => Math.floor(side * across));
    context.globalAlpha = OPACITY;
    for (let x = left; x <= right; x++) {
      for (let y = Math.max(top, 0); y <= Math.min(bottom, across - 1); y++) {
        const image = this.#image(zoom, ((x % across) + across) % across, y);
        const [fromX, fromY] = this.map.toPixel(x / across, y / across).map(Math.round);
        const [toX, toY] = this.map.toPixel((x + 1) / across, (y + 1) / across).map(Math.round);
        if (image.complete && image.naturalWidth)
          context.drawImage(image, fromX, fromY, toX - fromX, toY - fromY);
      }
    }
    context.globalAlpha = 1;
  }

  async #learnSource() {
    this.#template = "";
    const { url, attribution } = await (source ??= ask({ path: "tiles" }).catch(() => ({})));
    if (!url) return;
    this.#template = url;
    fill(this.credit, attribution);
    this.map.redraw();
  }

  #image(z, x, y) {
    const src = this.#template.replace(/\{([xyz])\}/g, (_, name) => ({ x, y, z })[name]);
    const image = this.#images.get(src) ?? h("img", { src, onload: () => this.map.redraw() });
    this.#images.delete(src); // the oldest entry is then the least recently used
    this.#images.set(src, image);
    if (this.#images.size > MOST_KEPT) this.#images.delete(this.#images.keys().next().value);
    return image;
  }
}
