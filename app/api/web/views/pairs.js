// A study's closest pairs on the map, with the places where its encounters happen.

import { path } from "../api/client.js";
import { Chart } from "../plot/chart.js";
import { TrackMap } from "../plot/map.js";
import { boundsOf } from "../plot/plot.js";
import { Layer } from "../plot/tracks.js";
import { fill, h } from "../ui/dom.js";
import { number, signed } from "../ui/format.js";
import { swatch, table } from "../ui/parts.js";

const COLOURS = ["real", "synthetic"]; // of A and of B
const STEP_S = 2;
const ABOUT_S = 60; // the profile shows this long before and after the closest moment

export class ClosestPairs {
  #map = new TrackMap("Map of the closest pairs");
  #chart = new Chart({
    title: "Altitude of the chosen pair",
    unit: "ft",
    xLabel: "Time from the closest moment, s",
  });
  #list = h("div");
  element = h(
    "section.card.scene.flights",
    h(
      "div.toolbar",
      h("h2", "The closest pairs"),
      h(
        "div.legend",
        swatch(COLOURS[0], "A"),
        swatch(COLOURS[1], "B"),
        swatch("poor", "Where encounters happen"),
      ),
    ),
    this.#map.element,
    h("div.charts", this.#list, this.#chart.element),
  );

  async load({ job, closest, locations }, signal) {
    const layer = new Layer("Pairs", "muted", {});
    const call = { path: path`encounters/${job}/pairs`, query: { format: "ndjson", step_s: STEP_S } };
    if (closest.length) await layer.stream(call, signal);
    this.element.hidden = !closest.length;
    if (!closest.length) return;
    this.#map.framedLayers = [layer];
    this.#map.reframe();
    const choose = (pair) => this.#show(pair, layer, locations.features);
    const rows = closest.map((pair, i) => [
      h(
        "label.check",
        h("input", { type: "radio", name: "pair", checked: i === 0, onchange: () => choose(pair) }),
        `${pair.a_id} and ${pair.b_id}`,
      ),
      signed(pair.offset_s, 1),
      number(pair.horizontal_m),
      pair.vertical_ft === null ? "" : number(pair.vertical_ft),
    ]);
    fill(this.#list, table(["A and B", "#Offset, s", "#Across, m", "#Vertical, ft"], rows));
    choose(closest[0]);
  }

  #show(pair, layer, hotspots) {
    const [map, chart] = [this.#map, this.#chart];
    const tracks = layer.tracks.slice(2 * pair.pair - 2, 2 * pair.pair); // they come as A, B, A, B, ...
    const closestS = [pair.time_s, pair.time_s - pair.offset_s]; // on each flight's own clock
    map.overlay = () => {
      layer.tracks.forEach((track, i) => map.stroke(track.path, COLOURS[i % 2], 0.4));
      for (const { geometry, properties } of hotspots) {
        map.dot(...layer.place(geometry.coordinates), 2 + 14 * Math.sqrt(properties.share), "poor", 0.5);
      }
      tracks.forEach((track, side) => map.stroke(track.path, COLOURS[side], 2.5));
      tracks.forEach((track, side) => map.dot(...placeAt(track, closestS[side]), 4.5, COLOURS[side]));
    };
    const profiles = tracks.map((track, side) => altitudeAbout(track, closestS[side]));
    const bounds = boundsOf([{ tracks: profiles }], (line) => (line.length ? line : null));
    chart.bounds = bounds && [-ABOUT_S, bounds[1], ABOUT_S, bounds[3]];
    chart.overlay = () => {
      if (bounds)
        chart.stroke(
          [0, chart.fromPixel(0, 0)[1], 0, chart.fromPixel(0, chart.height)[1]],
          "muted",
          1,
          [3, 3],
        );
      profiles.forEach((line, side) => chart.stroke(line, COLOURS[side], 2));
    };
    map.redraw();
    chart.redraw();
  }
}

function placeAt({ path, times }, timeS) {
  const steps = Math.max(0, Math.min(timeS / STEP_S, times.length - 1));
  const [before, after] = [Math.floor(steps), Math.ceil(steps)];
  return [0, 1].map(
    (axis) => path[2 * before + axis] + (steps - before) * (path[2 * after + axis] - path[2 * before + axis]),
  );
}

function altitudeAbout({ altitude, times }, timeS) {
  if (!altitude) return [];
  return [...times].flatMap((time, i) =>
    Math.abs(time - timeS) <= ABOUT_S + STEP_S ? [time - timeS, altitude[2 * i + 1]] : [],
  );
}
