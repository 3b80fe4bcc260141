// Cost index and payload of one flight: a dropped plan, or the optimal flight between two airports.

import { ask, list } from "../api/client.js";
import { datasetCall } from "../api/catalogue.js";
import { Layer } from "../plot/tracks.js";
import { Action } from "../ui/action.js";
import { prose } from "../ui/dom.js";
import { moreFields, numberField, offer, row, selectField, textField } from "../ui/fields.js";
import { M_PER_FT } from "../ui/format.js";
import { Stage, layout } from "../ui/parts.js";
import { upload } from "../ui/upload.js";
import { EstimateReport } from "./estimate-report.js";

const shareOf = (percent) => (percent === undefined ? undefined : percent / 100);

export function estimatesView() {
  // {source, tracks, truth?}: `source` is the part of an estimate's request that names the flights.
  let plan = null;
  let types = null;
  const report = new EstimateReport();
  const stage = new Stage(report.elements);

  const file = upload({
    title: "A plan from a file",
    invitation: "Drop or choose a plan",
    formats: "SimBrief, ALLFT+, SO6, JSON, or a recorded track",
    async onAdded({ id }, signal) {
      optimise.reset();
      const layer = new Layer("Plans", "real", {});
      await layer.stream(datasetCall(id), signal);
      adopt({ source: { dataset: id }, tracks: layer.tracks }, "operational");
    },
  });

  const aircraft = selectField("Aircraft", "aircraft");
  const optimise = new Action({
    title: "Or a city pair",
    hint: "Fly it at its optimum, then see what an estimate finds from the path alone.",
    label: "Fly it",
    busyText: "Optimising",
    isPrimary: true,
    fields: [
      row(
        textField("From", "origin", { value: "LFPG", required: true }),
        textField("To", "destination", { value: "LTBA", required: true }),
      ),
      aircraft,
      row(
        numberField("Cost index, kg/min", "cost_index_kg_min", { value: 55, required: true }),
        numberField("Payload, %", "payload", { value: 85, min: 0, max: 100, required: true }),
      ),
      moreFields(
        textField("Take-off, UTC", "departure_time", {
          type: "datetime-local",
          value: "2026-06-01T06:00",
          required: true,
        }),
      ),
    ],
    call: ({ payload, ...given }) =>
      given.aircraft && {
        path: "trajectories",
        json: { ...given, payload_fraction: shareOf(payload), weather: weather.control.value || undefined },
      },
    async run(call, { signal }) {
      file.action.reset();
      const { flight_plan, takeoff_mass_kg } = await ask(call, signal);
      const track = new Layer("Plan", "real", {}).add(featureOf(flight_plan));
      adopt({ source: { flight_plan }, tracks: [track], truth: { ...call.json, takeoff_mass_kg } }, "econ");
    },
  });

  const flight = selectField("Flight", "flight", [], { onchange: () => estimate.start() });
  const type = selectField("Aircraft", "aircraft");
  const assume = selectField("Assume that it was flown", "assume", [
    ["operational", "As airlines do, within limits"],
    ["econ", "At its optimum"],
  ]);
  const weather = selectField("Weather", "weather", [], { onchange: () => optimise.refresh() });
  const estimator = selectField("Estimator", "estimator");
  for (const field of [flight, weather, estimator]) field.hidden = true; // until there is a choice
  const estimate = new Action({
    title: "Estimate",
    label: "Estimate",
    busyText: "Estimating",
    fields: [
      flight,
      type,
      assume,
      weather,
      estimator,
      row(
        numberField("Baseline CI, kg/min", "cost_index_kg_min", { placeholder: "typical" }),
        numberField("Its payload, %", "payload", { placeholder: "typical", min: 0, max: 100 }),
      ),
    ],
    call({ cost_index_kg_min, payload, ...options }) {
      const isGiven = cost_index_kg_min !== undefined || payload !== undefined;
      const baseline = isGiven ? { cost_index_kg_min, payload_fraction: shareOf(payload) } : undefined;
      return plan && { path: "estimates", json: { ...options, baseline, ...plan.source } };
    },
    async run(call, { signal }) {
      const track = plan.tracks[Math.max(0, flight.control.selectedIndex)];
      const found = await ask(call, signal).catch((error) => {
        if (!signal.aborted) stage.showEmpty(`No estimate for ${track.id}`, prose(error.message));
        throw error;
      });
      types ??= await list("aircraft", signal);
      report.show(
        found,
        track,
        types.find(({ code }) => code === found.aircraft),
        plan.truth,
      );
      stage.show();
    },
  });

  function adopt(next, assumed) {
    plan = next;
    flight.hidden = plan.tracks.length === 1;
    offer(flight, flight.hidden ? [] : plan.tracks.map((track) => `${track.id}`));
    type.control.value = "";
    assume.control.value = assumed;
    estimate.start();
  }

  async function show(signal) {
    const [files, trained] = await Promise.all([list("weather", signal), list("estimators", signal)]);
    offer(weather, [
      ["", "The plan's own, or none"],
      ...files.map(({ id, periods }) => [id, `${periods[0].start.slice(0, 10)} (${id})`]),
    ]);
    offer(estimator, [["", "The engine, inverted"], ...trained.map(({ name }) => name)]);
    [weather.hidden, estimator.hidden] = [!files.length, !trained.length];
    if (aircraft.control.length) return;
    types ??= await list("aircraft", signal);
    const choices = types.map(({ code, name }) => [code, `${code}: ${name}`]);
    offer(aircraft, choices, "A320");
    offer(type, [["", "The plan's own"], ...choices]);
    const hasFile = Boolean(file.action.refresh());
    if (hasFile) optimise.refresh();
    else optimise.start();
  }

  const element = layout({
    first: [file.action.element, optimise.element],
    stage: stage.element,
    later: estimate.element,
  });
  return { element, show, takeFile: file.takeFile };
}

function featureOf({ aircraft, origin, destination, points }) {
  const secondsOf = (point) => Date.parse(point.time) / 1000;
  return {
    id: "Optimal flight",
    geometry: {
      coordinates: points.map((point) => [point.longitude, point.latitude, point.altitude_ft * M_PER_FT]),
    },
    properties: {
      aircraft,
      origin,
      destination,
      time_s: points.map((point) => secondsOf(point) - secondsOf(points[0])),
    },
  };
}
