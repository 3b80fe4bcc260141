// From GeoJSON features to the lines that plots draw.

import { features, send } from "../api/client.js";
import { M_PER_FT, M_PER_NM } from "../ui/format.js";
import { metresBetween, project, xOf } from "./mercator.js";

export const MOST_TRACKS = 20_000;
const MOST_POINTS = 4_000_000; // of a layer: some 400 MB, with the workers' copies
const SPEED_OVER_S = 20; // recorded positions are too noisy for a speed from one to the next
let layersMade = 0;

/** Tracks that share a colour and an entry in the legend. */
export class Layer {
  id = ++layersMade;
  tracks = [];
  points = 0;
  isVisible = true;
  headers = null; // of the reply that the tracks came in

  /** Layers that share `world` stay on one side of the antimeridian: that of their first point. */
  constructor(label, colour, world, opacity = 1) {
    Object.assign(this, { label, colour, world, opacity });
  }

  add({ id, geometry, properties = {} }) {
    const points = geometry.type === "Point" ? [geometry.coordinates] : geometry.coordinates;
    this.world.x ??= xOf(points[0][0]);
    const flownNm = new Float64Array(points.length);
    for (let i = 1; i < points.length; i++)
      flownNm[i] = flownNm[i - 1] + metresBetween(points[i - 1], points[i]) / M_PER_NM;
    const {
      time_s: times,
      ground_speed_ms: recorded,
      callsign,
      aircraft,
      start_time: start,
      origin,
      destination,
    } = properties;
    const knotsAt = (i) =>
      recorded?.[i] == null ? knotsAbout(i, flownNm, times) : (3600 * recorded[i]) / M_PER_NM;
    const track = {
      layer: this,
      id,
      labels: { callsign, aircraft, start, origin, destination },
      times: times && Float32Array.from(times),
      lengthNm: flownNm.at(-1),
      path: project(points, this.world.x),
      altitude: points[0].length > 2 ? against(flownNm, (i) => points[i][2] / M_PER_FT) : null,
      speed: times && points.length > 1 ? against(flownNm, knotsAt) : null,
    };
    this.tracks.push(track);
    this.points += points.length;
    return track;
  }

  /** Where a [longitude, latitude] lies among this layer's paths. */
  place(point) {
    return project([point], this.world.x ?? xOf(point[0]));
  }

  /** Add the flights of a call as they stream in, up to what a page can hold. */
  async stream(call, signal, onBatch = () => {}) {
    const reply = await send(call, signal);
    this.headers = reply.headers;
    for await (const batch of features(reply, signal)) {
      for (const feature of batch.slice(0, MOST_TRACKS - this.tracks.length)) this.add(feature);
      onBatch();
      if (this.points > MOST_POINTS || this.tracks.length >= MOST_TRACKS) break;
    }
    signal.throwIfAborted();
  }
}

function against(xs, valueAt) {
  const line = new Float32Array(2 * xs.length);
  for (let i = 0; i < xs.length; i++) {
    line[2 * i] = xs[i];
    line[2 * i + 1] = valueAt(i);
  }
  return line;
}

function knotsAbout(i, flownNm, times) {
  let from = i;
  let to = i;
  while (times[to] - times[from] < SPEED_OVER_S && to - from < times.length - 1) {
    from = Math.max(from - 1, 0);
    to = Math.min(to + 1, times.length - 1);
  }
  return (3600 * (flownNm[to] - flownNm[from])) / (times[to] - times[from]) || 0;
}
