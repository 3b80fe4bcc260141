// One version of a flow: its samples as they stream in, over the flights that it learnt from.

import { ask, path } from "../api/client.js";
import { browseFlows, datasetCall, isSameVersion, samplesCall, smoothStepS } from "../api/catalogue.js";
import { normalLinesOverlay } from "../plot/normal-lines.js";
import { Scene, legendSwitch } from "../plot/scene.js";
import { Layer, MOST_TRACKS } from "../plot/tracks.js";
import { Action } from "../ui/action.js";
import { fill, h } from "../ui/dom.js";
import { downloadAction } from "../ui/download.js";
import { numberField, offer, row, selectField } from "../ui/fields.js";
import { count, versionName } from "../ui/format.js";
import { Stage, layout } from "../ui/parts.js";
import { fitAction } from "./fit.js";
import { fitReport, flowHeading, noFlowsYet } from "./flow-report.js";

const REAL_OPACITY = 0.7; // the synthetic flights show through

const seedOf = (layer) => layer?.headers?.get("Flightloom-Seed");

export function flowsView() {
  let version = null;
  let stepS = null;
  let real = null; // the layer of its training flights, kept from one draw to the next
  let samples = null; // the layer of the synthetic ones
  const scene = new Scene();
  const [title, report] = [h("div"), h("div.content")];
  const stage = new Stage(title, scene.element, report);

  const names = selectField("Flow", null, [], {
    onchange: (event) => (location.hash = `flows/${event.target.value}`),
  });
  const numbers = selectField("Version", null, [], {
    onchange: (event) => (location.hash = `flows/${names.control.value}/${event.target.value}`),
  });
  const draw = new Action({
    title: "Synthetic flights",
    label: "Draw",
    busyText: "Drawing",
    isPrimary: true,
    fields: [
      names,
      numbers,
      row(
        numberField("Flights", "n", { value: 2000, min: 1, max: MOST_TRACKS, step: 1, required: true }),
        numberField("Seed", "seed", { placeholder: "fresh", min: 0, step: 1 }),
      ),
    ],
    call: (query) => version && samplesCall(version, { ...query, step_s: stepS }),
    async run(call, { signal, progress }) {
      const training =
        real ??
        new Layer(version.simulated ? "Simulated training flights" : "Real", "real", {}, REAL_OPACITY);
      const drawn = (samples = new Layer("Synthetic", "synthetic", training.world));
      const lines = version.normal_lines;
      const linesSwitch = lines && legendSwitch("Normal lines", "gate", true, showLines);
      function showLines() {
        scene.map.overlay = linesSwitch?.control.checked ? normalLinesOverlay(lines, drawn) : null;
        scene.update();
      }
      scene.show(version.training ? [drawn, training] : [drawn], linesSwitch);
      scene.map.overlay = null;
      await Promise.all([
        drawn.stream(call, signal, () => {
          progress(drawn.tracks.length / call.query.n);
          download.refresh();
          scene.update();
        }),
        !real &&
          version.training &&
          training.stream(datasetCall(version.dataset, { step_s: stepS }), signal, () => scene.update()),
      ]);
      real = training;
      scene.list(real.tracks);
      showLines();
      return `${count(drawn.tracks.length, "flight")}, seed ${seedOf(drawn)}.`;
    },
  });
  const download = downloadAction(
    "Download these flights",
    () =>
      version && {
        path: samplesCall(version).path,
        query: { version: version.version, n: samples?.tracks.length || null, seed: seedOf(samples) },
        name: `${version.name}-v${version.version}`,
        exportPath: path`flows/${version.name}/versions/${version.version}/export`,
      },
    true,
  );
  const fit = fitAction({
    title: "Fit another version",
    target: () => version?.training && version,
    addressOf: (made) => `flows/${made.name}/${made.version}`,
  });

  async function show(signal, named, numbered) {
    const flow = await browseFlows(signal, named, version?.name);
    const isSameFlow = !named && flow.name === version?.name;
    const wanted = isSameFlow ? version?.version : Number(numbered);
    const chosen = flow.versions.find((other) => other.version === wanted) ?? flow.versions[0];
    const numberChoices = flow.versions.map((other) => [other.version, versionName(other)]);
    offer(names, flow.names, flow.name);
    offer(numbers, numberChoices, chosen?.version);
    if (numbered && chosen.version !== wanted) {
      await ask({ path: path`flows/${named}/versions/${numbered}` }, signal); // the server says why not
    }
    const isNew = !isSameVersion(chosen, version);
    if (chosen && isNew) [stepS, real, samples] = [await smoothStepS(chosen, signal), null, null];
    version = chosen;
    for (const action of [draw, download, fit]) action.refresh();
    if (!version) return stage.showEmpty(...noFlowsYet());
    stage.show();
    if (!isNew) return;
    fill(title, flowHeading(version));
    fill(report, fitReport(version, scene));
    scene.map.reframe();
    draw.start();
  }

  return {
    element: layout({ first: draw.element, stage: stage.element, later: [download.element, fit.element] }),
    show,
  };
}
