// One estimate: the hidden parameters with their intervals, the profile by phase, the KPIs and the deltas.

import { Chart } from "../plot/chart.js";
import { TrackMap } from "../plot/map.js";
import { boundsOf, roundStep } from "../plot/plot.js";
import { fill, h } from "../ui/dom.js";
import { duration, number, percent, sentence, signed } from "../ui/format.js";
import { card, figure, heading, notes, table } from "../ui/parts.js";

const FITS = {
  close: ["good", "The engine explains this plan closely."],
  loose: ["fair", "The engine explains this plan about as well as it explains real flights."],
  poor: ["poor", "The engine explains this plan poorly, so the intervals are widened."],
  not_cost_index: [
    "poor",
    "This flight was not flown to a cost index. The figures are only what airlines usually fly.",
  ],
};
const PHASES = ["climb", "cruise", "descent"];
const KPIS = [
  // name, label, and the API's unit over the label's
  ["fuel_kg", "Fuel, kg", 1],
  ["co2_kg", "CO₂, kg", 1],
  ["flight_time_s", "Flight time, min", 60],
  ["gate_to_gate_s", "Gate to gate, min", 60],
  ["distance_nm", "Distance, NM", 1],
];

export class EstimateReport {
  #map = new TrackMap("Map of the flight");
  #chart = new Chart({
    title: "Altitude",
    unit: "ft",
    xLabel: "Distance flown, NM",
    lineOf: (track) => track.altitude,
  });
  #above = h("div.content");
  #phases = h("div");
  #below = h("div.content");
  elements = [
    this.#above,
    h("section.card.flight", h("div", this.#chart.element, this.#phases), this.#map.element),
    this.#below,
  ];

  /** `truth` holds the values that the flight was made with, where they are known. */
  show(estimate, track, aircraft, truth) {
    const { origin, destination } = track.labels;
    const facts = [
      origin && destination && `${track.id}`,
      aircraft.name,
      duration(estimate.kpis.flight_time_s),
      `${number(estimate.kpis.distance_nm)} NM`,
    ];
    fill(
      this.#above,
      heading(
        origin && destination ? `${origin} to ${destination}` : `${track.id}`,
        facts,
        truth && h("span.badge", "Computed, not a real flight"),
      ),
      parameters(estimate, aircraft, truth),
    );
    const phaseRow = ([name, phase]) => [
      sentence(name),
      duration(phase.time_s),
      number(phase.distance_nm),
      number(phase.fuel_kg),
      number(phase.co2_kg),
    ];
    fill(
      this.#phases,
      table(
        ["Phase", "#Time", "#Distance, NM", "#Fuel, kg", "#CO₂, kg"],
        Object.entries(estimate.phases).map(phaseRow),
      ),
    );
    fill(this.#below, kpiTable(estimate), card("What was assumed", notes(estimate.assumptions)));

    const layers = [{ tracks: [track], colour: "real", isVisible: true }];
    const [left, low, right, high] = boundsOf(layers, this.#chart.lineOf);
    Object.assign(this.#map, { layers, overlay: (map) => paintEnds(map, track) }).reframe();
    Object.assign(this.#chart, { layers, bounds: [left, Math.min(low, 0), right, high] });
    this.#chart.overlay = (chart) => paintPhases(chart, track, estimate);
    this.#chart.redraw();
  }
}

function parameters(estimate, aircraft, truth) {
  const { cost_index_kg_min: costIndex, takeoff_mass_kg: mass, baseline, stated } = estimate;
  const tonnes = (kg, digits = 0) => number(kg / 1000, digits + 1);
  // A planner's cost index is in its maker's own unit, so it is told but not marked on the scale.
  const known = truth ?? {
    payload_fraction: stated.payload_kg / aircraft.max_payload_kg,
    takeoff_mass_kg: stated.takeoff_mass_kg,
  };
  const parameter = (label, name, text, unit, [from, to], aside) => {
    const { value, low, high } = estimate[name];
    const at = (place) => `${(100 * (Math.min(Math.max(place, from), to) - from)) / (to - from)}%`;
    const digits = high - low < (to - from) / 20 ? 1 : 0; // more, for a narrow interval
    const isKnown = Number.isFinite(known[name]);
    return figure(
      label,
      [text(value, digits), h("small", unit)],
      h("div", `90% interval ${text(low, digits)} to ${text(high, digits)}`),
      h(
        "div.interval",
        { "aria-hidden": "true" },
        h("span.band", { "--at": at(low), "--to": at(high) }),
        h("span.value", { "--at": at(value) }),
        h("span.baseline", { "--at": at(baseline[name]) }),
        isKnown && h("span.known", { "--at": at(known[name]) }),
        h("small", text(from)),
        h("small", text(to)),
      ),
      h(
        "div.marks",
        h("span", h("span.baseline"), `Baseline ${text(baseline[name])}`),
        isKnown &&
          h("span", h("span.known"), `${truth ? "Flown with" : "The file says"} ${text(known[name])}`),
        aside,
      ),
    );
  };
  const [grade, verdict] = FITS[estimate.fit] ?? [];
  const widestCostIndex = roundStep(
    Math.max(100, costIndex.high, baseline.cost_index_kg_min, known.cost_index_kg_min ?? 0),
  );
  const statedCostIndex =
    "cost_index" in stated && h("span", `The file says ${number(stated.cost_index)}, in its own unit`);
  return h(
    "section.card",
    h(
      "div.figures",
      parameter("Cost index", "cost_index_kg_min", number, "kg/min", [0, widestCostIndex], statedCostIndex),
      parameter("Payload", "payload_fraction", percent, `of ${tonnes(aircraft.max_payload_kg)} t`, [0, 1]),
      parameter("Take-off mass", "takeoff_mass_kg", tonnes, "t", [
        aircraft.empty_mass_kg,
        Math.max(aircraft.max_takeoff_mass_kg, mass.high),
      ]),
    ),
    verdict && h(`p.grade.${grade}`, verdict),
  );
}

function kpiTable({ kpi_intervals: estimated, baseline, deltas }) {
  const rows = KPIS.map(([name, label, unit]) => {
    const cell = (interval, text) => {
      const [value, low, high] = [interval.value, interval.low, interval.high].map((part) =>
        text(part / unit, unit === 1 ? 0 : 1),
      );
      return [value, low !== high && h("small", `${low} to ${high}`)];
    };
    return [
      label,
      cell(estimated[name], number),
      cell(baseline.kpi_intervals[name], number),
      cell(deltas.as_filed[name], signed),
      cell(deltas.reoptimised[name], signed),
    ];
  });
  return card(
    `Against a baseline of cost index ${number(baseline.cost_index_kg_min)} and ${percent(baseline.payload_fraction)} payload`,
    table(["KPI", "#Estimated", "#Baseline", "#Delta, as filed", "#Delta, reoptimised"], rows),
    h(
      "p.hint",
      "A delta is the estimate less the baseline. As filed, both fly this same plan; reoptimised, each flies its own optimum. Ranges are 90% intervals.",
    ),
  );
}

function paintPhases(chart, { altitude, lengthNm }, { phases, kpis }) {
  const floor = chart.fromPixel(0, chart.height)[1];
  chart.shade([0, floor, ...altitude, lengthNm, floor], "real", 0.08);
  let fromNm = (lengthNm - kpis.distance_nm) / 2; // the phases leave out the taxiing at both ends
  for (const name of PHASES) {
    const toNm = fromNm + phases[name].distance_nm;
    const [left, right] = [fromNm, toNm].map((nm) => chart.toPixel(nm, 0)[0]);
    if (name !== PHASES[0])
      chart.stroke([fromNm, floor, fromNm, chart.fromPixel(0, 10)[1]], "muted", 1, [3, 3]);
    if (right - left > 30)
      chart.label(sentence(name), (left + right) / 2, chart.toPixel(0, 0)[1] - 11, {
        align: "center",
        colourName: "ink",
      });
    fromNm = toNm;
  }
}

function paintEnds(map, { path, labels }) {
  for (const [code, place] of [
    [labels.origin, path.slice(0, 2)],
    [labels.destination, path.slice(-2)],
  ]) {
    const [x, y] = map.toPixel(...place);
    map.dot(...place, 4, "real");
    if (code && !map.showsAirports)
      map.label(code, x, y + 15, { align: "center", colourName: "ink", weight: 600 });
  }
}
