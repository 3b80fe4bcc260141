// Save flights in any output format. A plain link could carry no key and show no error.

import { send } from "../api/client.js";
import { Action } from "./action.js";
import { h } from "./dom.js";
import { numberField, row, selectField } from "./fields.js";

const FORMATS = {
  geojson: ["GeoJSON", "geojson"],
  geojsonseq: ["GeoJSON sequence", "geojsons"],
  ndjson: ["NDJSON", "ndjson"],
  kepler: ["kepler.gl trips", "geojson"],
  csv: ["CSV", "csv"],
  parquet: ["Parquet", "parquet"],
  bluesky: ["BlueSky scenario", "scn"],
};
const KEPT_MS = 60_000; // the browser reads the file after the click

/** `source()` gives {path, query?, name, exportPath?}, or nothing. `canExport` also offers the model itself. */
export function downloadAction(title, source, canExport = false) {
  const choices = Object.entries(FORMATS).map(([format, [text]]) => [format, text]);
  return new Action({
    title,
    label: "Download",
    busyText: "Downloading",
    fields: row(
      selectField("Format", "format", canExport ? [...choices, ["model", "The model itself"]] : choices),
      numberField("Time step, s", "step_s", { placeholder: "own points" }),
    ),
    call(options) {
      const from = source();
      if (!from) return null;
      if (options.format === "model") return { path: from.exportPath, saveAs: `${from.name}.zip` };
      const saveAs = `${from.name}.${FORMATS[options.format][1]}`;
      return { path: from.path, query: { ...from.query, ...options }, saveAs };
    },
    async run(call, work) {
      const href = URL.createObjectURL(await (await send(call, work.signal)).blob());
      h("a", { href, download: call.saveAs }).click();
      setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
      return `Saved ${call.saveAs}.`;
    },
  });
}
