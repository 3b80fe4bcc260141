// Datasets: add a file, see its flights and what was left out, extract movements, fit a flow.

import { ask, list, path } from "../api/client.js";
import { datasetCall } from "../api/catalogue.js";
import { Scene } from "../plot/scene.js";
import { Layer } from "../plot/tracks.js";
import { Action } from "../ui/action.js";
import { fill, h } from "../ui/dom.js";
import { downloadAction } from "../ui/download.js";
import { moreFields, offer, row, selectField, textField } from "../ui/fields.js";
import { count, datasetName, duration, number, sentence, utc, words } from "../ui/format.js";
import { Stage, card, heading, layout, notes, simulatedBadge, table } from "../ui/parts.js";
import { upload } from "../ui/upload.js";
import { extraction } from "./extraction.js";
import { fitAction } from "./fit.js";

export function tracksView() {
  let dataset = null;
  const scene = new Scene();
  const [title, report] = [h("div"), h("div")];
  const extractor = extraction(() => dataset, scene);
  const stage = new Stage(title, scene.element, extractor.findings, report);

  const file = upload({
    title: "Add tracks",
    invitation: "Drop or choose a file",
    formats: "CSV, Parquet, JSON, GeoJSON, SO6, ALLFT+",
    fields: readingOptions(),
    onAdded: ({ id }) => (location.hash = `tracks/${id}`),
  });

  const picker = selectField("Dataset", null, [], {
    onchange: (event) => (location.hash = `tracks/${event.target.value}`),
  });
  const draw = new Action({
    label: "Redraw",
    busyText: "Loading",
    fields: picker,
    call: () => dataset && datasetCall(dataset.id),
    async run(call, work) {
      const layer = new Layer(dataset.simulated ? "Simulated flights" : "Flights", "real", {});
      scene.show([layer]);
      scene.map.reframe();
      await layer.stream(call, work.signal, () => {
        scene.update();
        work.progress(layer.tracks.length / dataset.flights);
      });
      scene.list(layer.tracks);
      extractor.suggestAirport(layer.tracks);
      const drawn = layer.tracks.length;
      return (
        drawn < dataset.flights &&
        `Showing the first ${count(drawn, "flight")}. Fits and downloads use them all.`
      );
    },
  });
  const fit = fitAction({
    title: "Fit a flow",
    asksName: true,
    target: () => dataset && { dataset: dataset.id },
    addressOf: (made) => `flows/${made.name}/${made.version}`,
  });
  const download = downloadAction(
    "Download the flights",
    () => dataset && { path: path`datasets/${dataset.id}/trajectories`, name: dataset.id },
  );
  const later = [extractor.action, fit, download];

  async function show(signal, id) {
    const datasets = await list("datasets", signal);
    const previous = dataset;
    dataset = id
      ? await ask({ path: path`datasets/${id}` }, signal)
      : (datasets.find((other) => other.id === previous?.id) ?? datasets[0]);
    offer(
      picker,
      datasets.map((other) => [other.id, `${datasetName(other)} (${number(other.flights)})`]),
      dataset?.id,
    );
    for (const action of [draw, ...later]) action.refresh();
    if (!dataset)
      return stage.showEmpty(
        "No tracks yet",
        "Drop a file anywhere on this page. Its format is recognised by its content.",
      );
    stage.show();
    if (dataset.id === previous?.id) return;
    fill(title, describe(dataset));
    fill(report, readingReport(dataset));
    extractor.showFindings();
    draw.start();
  }

  const element = layout({
    first: [file.action.element, draw.element],
    stage: stage.element,
    later: later.map((action) => action.element),
  });
  return { element, show, takeFile: file.takeFile };
}

function readingOptions() {
  const column = (label, name) => textField(`${label} column`, `${name}_column`, { placeholder: "detected" });
  const detected = ["", "Detected"];
  return moreFields(
    row(
      selectField("Altitude", "altitude", [detected, ["pressure", "Pressure"], ["geometric", "Geometric"]]),
      selectField("Altitude unit", "altitude_unit", [
        detected,
        ["ft", "Feet"],
        ["m", "Metres"],
        ["fl", "Flight levels"],
      ]),
    ),
    row(
      selectField("Dates", "date_order", [
        detected,
        ["day_first", "Day first"],
        ["month_first", "Month first"],
      ]),
      selectField("Cleaning", "clean", [
        ["", "On"],
        ["false", "Off"],
      ]),
    ),
    row(column("Latitude", "latitude"), column("Longitude", "longitude")),
    row(column("Time", "time"), column("Altitude", "altitude")),
    column("Flight id", "id"),
  );
}

function describe(dataset) {
  const facts = [
    count(dataset.flights, "flight"),
    count(dataset.points, "point"),
    `${dataset.dimensions}D`,
    dataset.altitude_reference !== "unknown" && `${dataset.altitude_reference} altitude`,
    dataset.source ?? `read as ${dataset.format} on ${utc(dataset.created_at)}`,
  ];
  return heading(datasetName(dataset), facts, dataset.simulated && simulatedBadge());
}

function readingReport(dataset) {
  if (dataset.source) return null;
  const tally = (what, counts) =>
    Object.entries(counts).map(([reason, many]) => [what, sentence(words(reason)), number(many)]);
  const changes = [...tally("Rows left out", dataset.dropped), ...tally("Values mended", dataset.mended)];
  const units = Object.entries(dataset.units).map(([quantity, unit]) => `${words(quantity)} in ${unit}`);
  const lines = [
    units.length > 0 && `Read ${units.join(", ")}.`,
    dataset.unused_columns.length > 0 && `Columns not read: ${dataset.unused_columns.join(", ")}.`,
    dataset.long_gaps > 0 &&
      `${count(dataset.long_gaps, "long gap")} in the tracks, of up to ${duration(dataset.longest_gap_s)}. No point was invented.`,
  ];
  return card(
    "What was left out",
    !changes.length &&
      !dataset.skipped_flights &&
      h("p", "Nothing: every flight and every point was kept as it was."),
    dataset.skipped_flights > 0 && [
      h("h3", `${count(dataset.skipped_flights, "flight")} left out`),
      table(
        ["Flight", "Why"],
        dataset.skipped.map(({ flight, reason }) => [flight, reason]),
      ),
    ],
    changes.length > 0 && table(["Change", "Why", "#How many"], changes),
    notes(lines),
  );
}
