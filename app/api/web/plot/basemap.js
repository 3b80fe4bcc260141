// What a map shows without tiles: the outline of the land, and a graticule.

import { significant } from "../ui/format.js";
import { latitudeOf, longitudeOf, project, xOf, yOf } from "./mercator.js";
import { multiples } from "./plot.js";

const FINEST_COAST_M = 700; // a pixel. Closer in, so coarse an outline would put airports in the sea.
const STEPS_DEG = [0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 90];
const LEAST_GAP_PX = 130;

let coasts = null;
let loading = null;

export function paintLand(map) {
  const [left, top, right, bottom] = map.extent;
  const showsCoasts = map.metresPerPixel >= FINEST_COAST_M;
  map.shade([left, top, right, top, right, bottom, left, bottom], showsCoasts && coasts ? "sea" : "land");
  if (!showsCoasts) return;
  if (!coasts)
    return void (loading ??= loadCoasts()).then(
      () => map.redraw(),
      () => {},
    );
  for (let world = Math.floor(left) - 1; world <= right + 1; world++) {
    map.context.save();
    map.context.translate(world * map.view.scaleX, 0);
    for (const coast of coasts.filter(({ west, east }) => east + world > left && west + world < right)) {
      map.shade(coast.line, coast.isLake ? "sea" : "land");
      map.stroke(coast.line, "edge", 0.75);
    }
    map.context.restore();
  }
}

/** In TopoJSON a ring is a list of arcs, each of quantised steps; ~n is arc n backwards. */
async function loadCoasts() {
  const { arcs, transform, objects } = await (
    await fetch(new URL("../vendor/land-110m.json", import.meta.url))
  ).json();
  const pointsOf = (arc) => {
    if (arc < 0) return pointsOf(~arc).reverse();
    let at = transform.translate;
    return arcs[arc].map(
      (step) => (at = at.map((value, axis) => value + step[axis] * transform.scale[axis])),
    );
  };
  const rings = objects.land.geometries[0].arcs.flatMap((polygon) => polygon.map((ring, i) => [ring, i > 0]));
  coasts = rings.map(([ring, isLake]) => {
    const line = [...project(ring.flatMap(pointsOf), 0.5)];
    if (Math.abs(line.at(-2) - line[0]) > 0.5) line.push(line.at(-2), 1, line[0], 1); // Antarctica goes right round
    const xs = line.filter((_, i) => i % 2 === 0);
    return { line, isLake, west: Math.min(...xs), east: Math.max(...xs) };
  });
}

export function paintGraticule(map) {
  const [left, top, right, bottom] = map.extent;
  const step = STEPS_DEG.find((degrees) => (degrees / 360) * map.view.scaleX >= LEAST_GAP_PX) ?? 90;
  for (const longitude of multiples((left - 0.5) * 360, (right - 0.5) * 360, step)) {
    const x = xOf(longitude);
    map.stroke([x, top, x, bottom], "grid");
    const pixel = map.toPixel(x, top)[0];
    if (pixel < map.width - 50) map.label(degrees(longitudeOf(x), "E", "W"), pixel + 4, 11, { halo: "land" });
  }
  for (const latitude of multiples(Math.max(-80, latitudeOf(bottom)), Math.min(80, latitudeOf(top)), step)) {
    const y = map.toPixel(left, yOf(latitude))[1];
    map.stroke([left, yOf(latitude), right, yOf(latitude)], "grid");
    if (y > 34 && y < map.height - 34) map.label(degrees(latitude, "N", "S"), 6, y - 8, { halo: "land" });
  }
}

function degrees(value, positive, negative) {
  const size = Math.round(Math.abs(value) * 1000) / 1000;
  return `${significant(size, 6)}°${size % 180 === 0 ? "" : value > 0 ? positive : negative}`;
}
