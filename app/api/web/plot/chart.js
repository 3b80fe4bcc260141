// A plot with two axes.

import { h } from "../ui/dom.js";
import { significant } from "../ui/format.js";
import { Plot, boundsOf, multiples, roundStep } from "./plot.js";

const MARGIN = { top: 10, right: 16, bottom: 38 };
const TICK_GAP_PX = { x: 70, y: 30 };
const plain = (value) => significant(value, 6);

export class Chart extends Plot {
  bounds = null; // [left, low, right, high]; by default the layers'

  constructor({ title, unit, xLabel, lineOf, yText = plain, missing = "Nothing to show" }) {
    super(`${title} against ${xLabel.toLowerCase()}`, lineOf);
    Object.assign(this, { xLabel, yText, missing });
    this.element = h("figure.chart", h("figcaption", title, unit && h("span", unit)), this.canvas);
  }

  paintBelow() {
    const { context, width, height } = this;
    const bounds = this.bounds ?? boundsOf(this.layers, this.lineOf);
    if (!bounds) {
      const hasTracks = this.layers.some((layer) => layer.tracks.length);
      return this.label(hasTracks ? this.missing : "", width / 2, height / 2, { align: "center" });
    }
    const innerHeight = height - MARGIN.top - MARGIN.bottom;
    const stepY = roundStep(((bounds[3] - bounds[1] || 1) * TICK_GAP_PX.y) / innerHeight);
    const low = Math.floor(bounds[1] / stepY + 0.15) * stepY; // a slight dip below a tick is not worth another
    const high = Math.max(Math.ceil(bounds[3] / stepY) * stepY, low + stepY);
    const ticksY = multiples(low, high, stepY);

    const marginLeft =
      10 + Math.ceil(Math.max(...ticksY.map((y) => context.measureText(this.yText(y)).width)));
    const innerWidth = width - marginLeft - MARGIN.right;
    const [left, right] = [bounds[0], bounds[2] > bounds[0] ? bounds[2] : bounds[0] + 1];
    const [scaleX, scaleY] = [innerWidth / (right - left), -innerHeight / (high - low)];
    this.view = { left: left - marginLeft / scaleX, top: high - MARGIN.top / scaleY, scaleX, scaleY };

    for (const y of ticksY) {
      this.stroke([left, y, right, y], "grid");
      this.label(this.yText(y), marginLeft - 8, this.toPixel(left, y)[1], { align: "right" });
    }
    for (const x of multiples(left, right, roundStep(TICK_GAP_PX.x / scaleX))) {
      this.stroke([x, low, x, low + 4 / scaleY], "edge");
      this.label(plain(x), this.toPixel(x, low)[0], height - MARGIN.bottom + 14, { align: "center" });
    }
    this.label(this.xLabel, marginLeft + innerWidth / 2, height - 7, { align: "center" });
    context.beginPath();
    context.rect(marginLeft, 0, innerWidth + 2, MARGIN.top + innerHeight + 4);
    context.clip();
  }
}
