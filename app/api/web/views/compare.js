// Versions of a flow side by side: a map of each, and its scores.

import { ask } from "../api/client.js";
import { browseFlows, datasetCall, samplesCall, smoothStepS } from "../api/catalogue.js";
import { TrackMap } from "../plot/map.js";
import { Layer } from "../plot/tracks.js";
import { Action } from "../ui/action.js";
import { fill, h, prose } from "../ui/dom.js";
import { checkField, offer, selectField } from "../ui/fields.js";
import { count, datasetName, methodName, number, versionName } from "../ui/format.js";
import { Stage, heading, layout, notes, simulatedBadge } from "../ui/parts.js";
import { fitAction } from "./fit.js";
import { noFlowsYet } from "./flow-report.js";
import { QUESTIONS, answerTo, caution } from "./scores.js";

const MOST_COLUMNS = 4;
const SAMPLES_DRAWN = 500;
const PAPER_MEASURES = [
  [
    "Turns a flight",
    "Runs with a radius under 10 km.",
    (s) => [number(s.turns, 1), `real flights ${number(s.reference_turns, 1)}`],
  ],
  [
    "e-distance, m",
    "How far apart the two sets of ground tracks are. Lower is closer.",
    (s) => [number(s.energy_distance)],
  ],
  [
    "Mahalanobis distance to the mean",
    "From the real flights' mean track, in their own spread.",
    (s) => [s.mahalanobis_to_mean === null ? "None" : number(s.mahalanobis_to_mean, 1)],
  ],
];

export function compareView() {
  let flow = { versions: [] };
  let shownAs = null;
  const referenceMap = new TrackMap("Map of the reference flights");
  const maps = [
    referenceMap,
    ...Array.from({ length: MOST_COLUMNS }, () => new TrackMap("Map of a version's flights")),
  ];
  const [title, sheet] = [h("div"), h("section.card.sheet")];
  const stage = new Stage(title, sheet);

  const names = selectField("Flow", null, [], {
    onchange: (event) => (location.hash = `compare/${event.target.value}`),
  });
  const ticks = h("fieldset.ticks", { onchange: () => compare.start() });
  const reference = selectField("Score against", "reference", [], { onchange: () => compare.start() });
  const ticked = () => {
    const boxes = [...ticks.elements];
    const chosen = flow.versions.filter((_, i) => boxes[i].checked);
    for (const box of boxes) box.disabled = !box.checked && chosen.length === MOST_COLUMNS;
    return chosen.reverse();
  };

  const compare = new Action({
    title: "Versions side by side",
    label: "Compare",
    busyText: "Comparing",
    isPrimary: true,
    fields: [names, ticks, reference],
    call({ reference: dataset }) {
      const calls = ticked().map(({ name, version }) =>
        dataset
          ? { path: "scores", json: { candidate: { flow: name, version }, reference: { dataset } } }
          : { path: `flows/${name}/versions/${version}` },
      );
      return calls.length ? calls : null;
    },
    async run(calls, { signal }) {
      const versions = ticked();
      const dataset =
        flow.datasets.find(({ id }) => id === reference.control.value) ??
        versions.find((version) => version.training)?.training;
      const scores = (await Promise.all(calls.map((call) => ask(call, signal)))).map(
        (reply) => reply.scores ?? reply,
      );
      fill(sheet, scoreSheet(versions, scores, dataset, maps));
      await drawMaps(versions, dataset, maps, signal);
    },
  });
  const fit = fitAction({
    title: "Fit another version",
    target: () => flow.versions.find((version) => version.training),
    addressOf: (made) => `compare/${made.name}/${made.version}`,
  });

  async function show(signal, named) {
    flow = await browseFlows(signal, named, flow.name);
    const { name, versions, datasets } = flow;
    offer(names, flow.names, name);
    offer(reference, [
      ["", "Its own held-out flights"],
      ...datasets.map((dataset) => [dataset.id, datasetName(dataset)]),
    ]);
    const state = JSON.stringify([name, versions.map(({ version }) => version)]);
    const isNew = state !== shownAs;
    shownAs = state;
    if (isNew) {
      const tick = (version, i) => checkField(versionName(version), { checked: i < 3 });
      fill(ticks, h("legend", `Versions, up to ${MOST_COLUMNS}`), versions.map(tick));
      reference.control.value = "";
    }
    for (const action of [compare, fit]) action.refresh();
    if (!name) return stage.showEmpty(...noFlowsYet());
    const facts = [
      count(versions.length, "version"),
      versions.length === 1 && "fit another, by another method, to see them side by side",
    ];
    fill(title, heading(name, facts, versions.some((version) => version.simulated) && simulatedBadge()));
    stage.show();
    if (isNew) compare.start();
  }

  return { element: layout({ first: compare.element, stage: stage.element, later: fit.element }), show };
}

function scoreSheet(versions, scores, dataset, [referenceMap, ...maps]) {
  const line = (question, reading, answer) =>
    h(
      "tr",
      h(
        "th",
        { scope: "row", "aria-label": question },
        h("details", h("summary", question), h("small", prose(reading ?? ""))),
      ),
      scores.map(answer).map(([words, figures]) => h("td", h("strong", words), h("small", figures))),
    );
  const readingOf = (name) => scores.map((score) => score.realism?.[name]?.reading).find(Boolean);
  const head = versions.map(({ name, version, settings }) =>
    h(
      "th",
      { scope: "col" },
      h("a", { href: `#flows/${name}/${version}` }, `Version ${version}`),
      h("small", methodName(settings)),
    ),
  );
  const corner = dataset
    ? h(
        "th",
        { scope: "col" },
        h("a", { href: `#tracks/${dataset.id}` }, "Reference"),
        h("small", datasetName(dataset)),
      )
    : h("td");
  return [
    h(
      "div.table",
      { tabindex: 0 },
      h(
        "table",
        { "--columns": versions.length },
        h("thead", h("tr", corner, head)),
        h(
          "tbody",
          h(
            "tr",
            h("td", dataset && referenceMap.element),
            versions.map((_, i) => h("td", maps[i].element)),
          ),
          Object.entries(QUESTIONS).map(([name, { question }]) =>
            line(question, readingOf(name), (score) => answerTo(name, score)),
          ),
          PAPER_MEASURES.map((measure) => line(...measure)),
        ),
      ),
    ),
    notes([...new Set(scores.flatMap((score) => [...score.notes, caution(score)]))]),
  ];
}

/** The reference flights on the first map and each version's samples on the next, all framed alike. */
async function drawMaps(versions, dataset, maps, signal) {
  const world = {};
  const [real, ...samples] = [
    new Layer("Real", "real", world),
    ...versions.map(() => new Layer("Synthetic", "synthetic", world)),
  ];
  [real, ...samples].forEach((layer, i) => {
    Object.assign(maps[i], { layers: [layer], framedLayers: [dataset ? real : samples[0]] }).reframe();
  });
  const redraw = () => maps.forEach((map) => map.redraw());
  const drawSamples = async (version, i) => {
    const query = { n: SAMPLES_DRAWN, seed: 0, step_s: await smoothStepS(version, signal) };
    await samples[i].stream(samplesCall(version, query), signal, redraw);
  };
  await Promise.all([
    dataset && real.stream(datasetCall(dataset.id), signal, redraw),
    ...versions.map(drawSamples),
  ]);
}
