// The normal lines of a version that has them, each drawn as far as the flights spread along it.

import { metresPerUnit, moved } from "./mercator.js";

const MEASURED_TRACKS = 300;
const SPARED_SHARE = 0.03; // of the flights, at each end of a line
const MARGIN_M = 400;

/** A map overlay of the API's `normal_lines`, across the tracks that `layer` holds now. */
export function normalLinesOverlay(lines, layer) {
  const centres = lines.map((line) => layer.place([line.longitude_deg, line.latitude_deg]));
  const tracks = layer.tracks.slice(0, MEASURED_TRACKS);
  const segments = lines.map(({ bearing_deg: bearing }, i) => {
    const [before, after] = [centres[i - 1] ?? centres[i], centres[i + 1] ?? centres[i]];
    const onward = [after[0] - before[0], after[1] - before[1]];
    const crossings = tracks.map(({ path }) => crossingM(path, centres[i], bearing, onward));
    const sorted = Float64Array.from([0, ...crossings.filter(Number.isFinite)]).sort();
    const spared = Math.floor(SPARED_SHARE * sorted.length);
    return [sorted[spared] - MARGIN_M, sorted.at(-1 - spared) + MARGIN_M].flatMap((metres) =>
      moved(centres[i], bearing, metres),
    );
  });
  return (map) => segments.forEach((segment) => map.stroke(segment, "gate", 1.25));
}

/** How far along the line from its centre a path crosses it onward; the nearest such crossing. */
function crossingM(path, [x, y], bearingDeg, onward) {
  const [alongX, alongY] = [Math.sin((bearingDeg * Math.PI) / 180), -Math.cos((bearingDeg * Math.PI) / 180)];
  const side = Math.sign(onward[0] * alongY - onward[1] * alongX);
  const past = (i) => side * ((path[i] - x) * alongY - (path[i + 1] - y) * alongX);
  let nearest = Infinity;
  for (let i = 2; i < path.length; i += 2) {
    const along = (path[i] - x) * alongX + (path[i + 1] - y) * alongY;
    if (past(i - 2) <= 0 && past(i) > 0 && Math.abs(along) < Math.abs(nearest)) nearest = along;
  }
  return nearest * metresPerUnit(y);
}
