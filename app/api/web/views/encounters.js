// Ask how likely two flights are to come too close. A finished study has an address of its own.

import { Refusal, ask, list, path, runJob } from "../api/client.js";
import { Action } from "../ui/action.js";
import { downloadAction } from "../ui/download.js";
import { moreFields, numberField, offer, row, selectField } from "../ui/fields.js";
import { datasetName } from "../ui/format.js";
import { Stage, layout } from "../ui/parts.js";
import { EncounterReport } from "./encounter-report.js";

export function encountersView() {
  let study = null;
  const report = new EncounterReport();
  const stage = new Stage(report.elements);

  const [a, b] = [selectField("Flights A", "a"), selectField("Flights B", "b")];
  const run = new Action({
    title: "Encounter study",
    hint: "An encounter is a moment at which a flight of A and one of B are within both limits.",
    label: "Run the study",
    busyText: "Flying pairs",
    isPrimary: true,
    fields: [
      a,
      b,
      row(
        numberField("B starts from, s", "from", { value: -120, required: true }),
        numberField("to, s after A", "to", { value: 120, required: true }),
      ),
      row(
        numberField("Horizontal limit, m", "horizontal_m", { value: 150, required: true }),
        numberField("Vertical limit, ft", "vertical_ft", { value: 100, placeholder: "none" }),
      ),
      moreFields(
        row(
          numberField("Relative error", "relative_error", { placeholder: "0.05" }),
          numberField("Seed", "seed", { placeholder: "fresh", min: 0, step: 1 }),
        ),
      ),
    ],
    call({ a, b, from, to, vertical_ft = null, ...rest }) {
      if (!a || !b) return null;
      const json = {
        a: JSON.parse(a),
        b: JSON.parse(b),
        offset_s: { uniform: [from, to] },
        ...rest,
        vertical_ft,
      };
      return { path: "encounters", json, isJob: true };
    },
    async run(call, work) {
      await present(await runJob(call, work), work.signal);
      if (run.isInSight) location.hash = `encounters/${study.job}`;
    },
  });
  const download = downloadAction(
    "Download the closest pairs",
    () => study?.closest.length > 0 && { path: path`encounters/${study.job}/pairs`, name: "closest-pairs" },
  );

  async function present(result, signal) {
    await report.show(result, signal);
    study = result;
    stage.show();
    download.refresh();
  }

  async function show(signal, job) {
    const [flows, datasets] = await Promise.all([list("flows", signal), list("datasets", signal)]);
    const choices = [
      ...flows.map(({ name }) => [JSON.stringify({ flow: name }), `Flow: ${name}`]),
      ...datasets.map((dataset) => [
        JSON.stringify({ dataset: dataset.id }),
        `Dataset: ${datasetName(dataset)}`,
      ]),
    ];
    offer(a, choices, a.control.value || JSON.stringify({ flow: "demo" }));
    offer(b, choices, b.control.value || JSON.stringify({ flow: "demo-departures" }));
    run.refresh();
    if (job && job !== study?.job) {
      const { result, state } = await ask({ path: path`jobs/${job}` }, signal);
      if (!result?.by_offset) throw new Refusal(`That job (${state}) is not a finished encounter study.`);
      await present({ ...result, job }, signal);
    }
    if (study) return;
    stage.showEmpty(
      "How often do two flows come too close?",
      choices.length
        ? "Choose two flows or datasets, and run the study. It gives the probability, the offsets at which the risk lies, and the closest pairs."
        : "Add a file of tracks first.",
    );
  }

  return { element: layout({ first: run.element, stage: stage.element, later: download.element }), show };
}
