// Web Mercator, as map tiles have it: the world is the square from (0, 0) in the north-west to (1, 1).
// A line runs on past 0 or 1 where it crosses the antimeridian.

const EQUATOR_M = 40_075_017;
const RADIANS = Math.PI / 180;
const LAST_LATITUDE = 85.0511;

export const xOf = (longitude) => longitude / 360 + 0.5;

export function yOf(latitude) {
  const clamped = Math.max(-LAST_LATITUDE, Math.min(LAST_LATITUDE, latitude));
  return 0.5 - Math.atanh(Math.sin(clamped * RADIANS)) / (2 * Math.PI);
}

export const longitudeOf = (x) => (x - Math.floor(x) - 0.5) * 360;
export const latitudeOf = (y) => Math.atan(Math.sinh((0.5 - y) * 2 * Math.PI)) / RADIANS;
export const metresPerUnit = (y) => EQUATOR_M / Math.cosh((0.5 - y) * 2 * Math.PI);

/** The copy of `x`, in worlds side by side, that is nearest to `near`. */
export const beside = (x, near) => x - Math.round(x - near);

/** [x, y, x, y, ...] of [longitude, latitude] points, unbroken and starting in the world of `near`. */
export function project(coordinates, near) {
  const line = new Float64Array(2 * coordinates.length);
  for (let i = 0; i < coordinates.length; i++) {
    line[2 * i] = near = beside(xOf(coordinates[i][0]), near);
    line[2 * i + 1] = yOf(coordinates[i][1]);
  }
  return line;
}

/** The place `metres` along a bearing from another, for short distances. */
export function moved([x, y], bearingDeg, metres) {
  const units = metres / metresPerUnit(y);
  return [x + units * Math.sin(bearingDeg * RADIANS), y - units * Math.cos(bearingDeg * RADIANS)];
}

/** The great-circle distance between two [longitude, latitude] points. */
export function metresBetween(from, to) {
  const north = Math.sin(((to[1] - from[1]) * RADIANS) / 2) ** 2;
  const east =
    Math.sin(((to[0] - from[0]) * RADIANS) / 2) ** 2 *
    Math.cos(from[1] * RADIANS) *
    Math.cos(to[1] * RADIANS);
  return 2 * 6_371_009 * Math.asin(Math.min(1, Math.sqrt(north + east)));
}
