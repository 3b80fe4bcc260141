// The runways in sight, fetched when the map comes to rest.

import { ask } from "../api/client.js";
import { M_PER_NM } from "../ui/format.js";
import { latitudeOf, longitudeOf, moved, project } from "./mercator.js";

const WIDEST_NM = 500;
const REST_MS = 200;
const NAMED_BELOW_M = 45; // a pixel

/** The airports within some nautical miles of a place on the map, the largest first. */
export async function airportsNear([x, y], radiusNm, limit) {
  const place = { longitude: longitudeOf(x).toFixed(3), latitude: latitudeOf(y).toFixed(3) };
  return (
    await ask({
      path: "airports",
      query: { ...place, radius_nm: Math.min(Math.ceil(radiusNm), WIDEST_NM), limit },
    })
  ).items;
}

export class Airports {
  #inSight = [];
  #askedFor = null;
  #timer = null;

  constructor(map) {
    this.map = map;
  }

  paint() {
    const { map } = this;
    const centre = map.fromPixel(map.width / 2, map.height / 2);
    const radiusNm = ((Math.hypot(map.width, map.height) / 2) * map.metresPerPixel) / M_PER_NM;
    this.#fetchAtRest(centre, radiusNm);
    for (const airport of this.#inSight) {
      const corners = airport.runways.flatMap((runway) => this.#paintRunway(runway, centre[0]));
      const [right, top] = [Math.max(...corners.map(([x]) => x)), Math.min(...corners.map(([, y]) => y))];
      map.label(airport.icao, right + 8, top - 8, { colourName: "ink", weight: 600, halo: "land" });
    }
  }

  #paintRunway({ runway, longitude, latitude, bearing_deg: bearing, length_m: length }, near) {
    const { map } = this;
    const threshold = project([[longitude, latitude]], near);
    const end = moved(threshold, bearing, length);
    map.stroke([...threshold, ...end], "ink", Math.max(2, 55 / map.metresPerPixel));
    if (map.metresPerPixel < NAMED_BELOW_M) {
      const before = map.toPixel(...moved(threshold, bearing, -13 * map.metresPerPixel));
      map.label(runway, ...before, { align: "center", colourName: "ink", halo: "land" });
    }
    return [map.toPixel(...threshold), map.toPixel(...end)];
  }

  #fetchAtRest(centre, radiusNm) {
    const wanted = `${centre} ${radiusNm}`;
    if (wanted === this.#askedFor) return;
    this.#askedFor = wanted;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(async () => {
      // The flights are worth seeing without their runways, so a failure here goes unsaid.
      const found = await airportsNear(centre, radiusNm + 2, this.map.width < 600 ? 4 : 8).catch(() => null);
      if (!found || wanted !== this.#askedFor) return;
      this.#inSight = found;
      this.map.redraw();
    }, REST_MS);
  }
}
