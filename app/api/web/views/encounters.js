// An encounter study: how likely two flights are to come too close, and how that depends on their offset.

import { ask, list, path, runJob } from "../api/client.js";
import { Chart } from "../plot/chart.js";
import { Action } from "../ui/action.js";
import { fill, h } from "../ui/dom.js";
import { downloadAction } from "../ui/download.js";
import { moreFields, numberField, offer, row, selectField } from "../ui/fields.js";
import { datasetName, number, probability, signed, significant } from "../ui/format.js";
import { Stage, card, figure, heading, layout, notes, simulatedBadge } from "../ui/parts.js";
import { ClosestPairs } from "./pairs.js";

const ENDINGS = {
  relative_error: "That was enough for the precision asked.",
  all_pairs: "That is every pair there is.",
  budget: "The budget ran out before the precision was reached.",
};

export function encountersView() {
  let study = null;
  let datasets = [];
  const [title, summary, remarks] = [h("div"), h("div"), h("div")];
  const chart = new Chart({
    title: "Probability of an encounter at each offset",
    unit: "with its 90% interval",
    xLabel: "Start of B less start of A, s",
    yText: (value) => `${significant(100 * value)}%`,
  });
  const pairs = new ClosestPairs();
  const stage = new Stage(title, summary, h("section.card", chart.element), pairs.element, remarks);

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
      const result = await runJob(call, work);
      const [sides] = await Promise.all([
        Promise.all([result.a, result.b].map((source) => sideOf(source, datasets))),
        pairs.load(result, work.signal),
      ]);
      study = result;
      fill(title, describe(call.json, result, sides));
      fill(summary, headline(result));
      fill(remarks, card("What the figures cover", notes(remarksOn(result))));
      showOffsets(chart, result.by_offset);
      stage.show();
      download.refresh();
    },
  });
  const download = downloadAction(
    "Download the closest pairs",
    () => study?.closest.length > 0 && { path: path`encounters/${study.job}/pairs`, name: "closest-pairs" },
  );

  async function show(signal) {
    const flows = await list("flows", signal);
    datasets = await list("datasets", signal);
    const choices = [
      ...flows.map(({ name }) => [JSON.stringify({ flow: name }), `Flow: ${name}`]),
      ...datasets.map((dataset) => [
        JSON.stringify({ dataset: dataset.id }),
        `Dataset: ${datasetName(dataset)}`,
      ]),
    ];
    offer(a, choices, a.control.value || JSON.stringify({ flow: "demo" }));
    offer(b, choices, b.control.value || JSON.stringify({ flow: "demo-departures" }));
    for (const action of [run, download]) action.refresh();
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

async function sideOf({ flow, version, dataset: id }, datasets) {
  if (flow)
    return {
      name: flow,
      isSimulated: (await ask({ path: path`flows/${flow}/versions/${version}` })).simulated,
    };
  const dataset = datasets.find((other) => other.id === id);
  return { name: datasetName(dataset), isSimulated: dataset.format === "simulated" };
}

function describe({ horizontal_m: across, vertical_ft: up, offset_s: { uniform } }, result, [a, b]) {
  const facts = [
    `Within ${significant(across, 6)} m${up === null ? "" : ` and ${significant(up, 6)} ft`}`,
    `B starts ${signed(uniform[0])} to ${signed(uniform[1])} s after A`,
    `seed ${result.seed}`,
  ];
  return heading(`${a.name} against ${b.name}`, facts, (a.isSimulated || b.isSimulated) && simulatedBadge());
}

function headline(result) {
  const range = ({ low, high }) => `${probability(low)} to ${probability(high)}`;
  const {
    probability: chance,
    probability_with_few_flights: wider,
    observed,
    encounter_offsets_s: span,
  } = result;
  const worst = result.by_offset.reduce((a, b) => (b.probability.value > a.probability.value ? b : a));
  return h(
    "section.card.figures",
    figure(
      "Probability of an encounter",
      chance.value ? probability(chance.value) : `under ${probability(chance.high)}`,
      h(
        "div",
        chance.value
          ? `1 in ${significant(1 / chance.value, 2)}; 90% interval ${range(chance)}`
          : "No pair had one",
      ),
      wider && h("div", `Allowing for few flights, ${range(wider)}`),
    ),
    observed &&
      figure(
        "Among the training flights",
        probability(observed.probability.value),
        `90% interval ${range(observed.probability)}`,
      ),
    figure(
      "Offsets with an encounter",
      span ? `${signed(span[0])} to ${signed(span[1])} s` : "None",
      span &&
        `Most likely from ${signed(worst.from_s)} to ${signed(worst.to_s)} s: ${probability(worst.probability.value)}`,
    ),
    figure(
      "Pairs flown",
      number(result.pairs),
      `${number(result.risky_pairs)} meet at some offset. ${ENDINGS[result.stopped_by]}`,
    ),
  );
}

function remarksOn({ covers, probability_with_few_flights: wider, vertical_datum: datum, notes }) {
  return [
    covers.probability,
    wider && `Allowing for few flights: ${covers.probability_with_few_flights}`,
    datum?.explanation,
    ...notes,
  ];
}

function showOffsets(chart, bins) {
  const steps = (bound) =>
    bins.flatMap((bin) => [bin.from_s, bin.probability[bound], bin.to_s, bin.probability[bound]]);
  const [from, to] = [bins[0].from_s, bins.at(-1).to_s];
  chart.bounds = [from, 0, to, Math.max(...bins.map((bin) => bin.probability.high))];
  chart.overlay = () => {
    for (const {
      from_s: left,
      to_s: right,
      probability: { low, high },
    } of bins) {
      chart.shade([left, low, right, low, right, high, left, high], "real", 0.2);
    }
    chart.stroke(steps("value"), "real", 2);
  };
  chart.redraw();
}
