// Extract go-arounds, arrivals or departures from a dataset, and list what was found and set aside.

import { path, runJob } from "../api/client.js";
import { airportsNear } from "../plot/airports.js";
import { metresPerUnit } from "../plot/mercator.js";
import { Action } from "../ui/action.js";
import { fill, h } from "../ui/dom.js";
import { moreFields, numberField, row, selectField, textField } from "../ui/fields.js";
import { M_PER_NM, count, number, utc } from "../ui/format.js";
import { card, flightButton, table } from "../ui/parts.js";

const KINDS = { go_around: "go-around", arrival: "arrival", departure: "departure" };
const AIRPORT_WITHIN_NM = 6;

/** `current()` gives the dataset in sight, and `scene` shows it. */
export function extraction(current, scene) {
  const findings = h("div");
  const airport = textField("Airport", "airport", { required: true, placeholder: "ICAO or IATA" });
  let last = null; // {source, kind, result}

  const action = new Action({
    title: "Extract",
    hint: "Find one kind of movement, and cut each to a common start and end.",
    label: "Extract",
    busyText: "Searching",
    fields: [
      selectField("Movement", "kind", [
        ["go_around", "Go-arounds"],
        ["arrival", "Arrivals"],
        ["departure", "Departures"],
      ]),
      row(airport, textField("Runway", "runway", { placeholder: "all" })),
      moreFields(
        row(
          numberField("Start, NM", "start_nm", { placeholder: "chosen" }),
          numberField("End, NM", "end_nm", { placeholder: "chosen" }),
        ),
      ),
    ],
    call: (json) => current() && { path: path`datasets/${current().id}/extractions`, json, isJob: true },
    async run(call, work) {
      const [source, kind] = [current().id, KINDS[call.json.kind]];
      const result = await runJob(call, work);
      last = { source, kind, result };
      showFindings();
      if (!result.id) return `No ${kind} was extracted.`;
      if (action.isInSight) location.hash = `tracks/${result.id}`;
      return h("a", { href: `#tracks/${result.id}` }, `Extracted ${count(result.flights, kind)}.`);
    },
  });

  /** The findings belong with the dataset that was searched and with the one that was made. */
  function showFindings() {
    const id = current()?.id;
    fill(
      findings,
      last && [last.source, last.result.id].includes(id) && describe(last, id === last.source, scene),
    );
  }

  /** Offer the airport at which most of the tracks are lowest. */
  async function suggestAirport(tracks) {
    const lowest = tracks
      .slice(0, 300)
      .filter((track) => track.altitude)
      .map(lowestPlace);
    const near = ([x, y]) =>
      lowest.filter((other) => Math.hypot(other[0] - x, other[1] - y) * metresPerUnit(y) < 2 * M_PER_NM);
    const [busiest] = lowest.map(near).sort((a, b) => b.length - a.length);
    const [found] = busiest ? await airportsNear(busiest[0], AIRPORT_WITHIN_NM, 1).catch(() => []) : [];
    airport.control.defaultValue = found?.icao ?? ""; // what the user has typed stays
    action.refresh();
  }

  return { action, findings, showFindings, suggestAirport };
}

function lowestPlace({ path, altitude }) {
  let at = 0;
  for (let i = 0; i < altitude.length; i += 2) if (altitude[i + 1] < altitude[at + 1]) at = i;
  return [path[at], path[at + 1]];
}

function describe({ kind, result }, isSource, scene) {
  const flight = (name, id) => (id ? flightButton(name, () => scene.pick(id)) : name);
  const when = (time) => (time ? utc(time) : "");
  const rate = result.go_arounds_per_1000_approaches;
  const isGoAround = kind === KINDS.go_around;
  const events = result.events.map((event) => [
    flight(event.flight, isSource ? event.flight : event.extracted_as),
    event.runway,
    when(event.time),
    ...(isGoAround ? [event.outcome, event.height_ft === null ? "" : number(event.height_ft)] : []),
  ]);
  const aside = result.set_aside.map((pass) => [
    flight(pass.flight, isSource && pass.flight),
    pass.runway,
    when(pass.time),
    pass.detail,
  ]);
  return card(
    `${count(events.length, kind)} found`,
    isGoAround &&
      rate &&
      h(
        "p",
        `In ${number(result.approaches)} approaches: ${number(rate.value, 1)} in 1,000, `,
        `with a 90% interval from ${number(rate.low, 1)} to ${number(rate.high, 1)}.`,
      ),
    events.length > 0 &&
      table(["Flight", "Runway", "Time", ...(isGoAround ? ["Outcome", "#Lowest height, ft"] : [])], events),
    aside.length > 0 && [
      h("h3", `${number(aside.length)} set aside`),
      table(["Flight", "Runway", "Time", "Why"], aside),
    ],
    !events.length &&
      !aside.length &&
      h("p", "Check the airport and the runway, or try another kind of movement."),
  );
}
