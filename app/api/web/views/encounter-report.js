// One encounter study: its probability, how that depends on the offset, and its closest pairs.

import { ask, path } from "../api/client.js";
import { Chart } from "../plot/chart.js";
import { fill, h } from "../ui/dom.js";
import { datasetName, number, probability, signed, significant } from "../ui/format.js";
import { card, figure, heading, notes, simulatedBadge } from "../ui/parts.js";
import { ClosestPairs } from "./pairs.js";

const ENDINGS = {
  relative_error: "That was enough for the precision asked.",
  all_pairs: "That is every pair there is.",
  budget: "The budget ran out before the precision was reached.",
};

export class EncounterReport {
  #chart = new Chart({
    title: "Probability of an encounter at each offset",
    unit: "with its 90% interval",
    xLabel: "Start of B less start of A, s",
    yText: (value) => `${significant(100 * value)}%`,
  });
  #pairs = new ClosestPairs();
  #above = h("div.content");
  #below = h("div");
  elements = [this.#above, h("section.card", this.#chart.element), this.#pairs.element, this.#below];

  async show(result, signal) {
    const sides = await Promise.all([result.a, result.b].map(sideOf));
    await this.#pairs.load(result, signal);
    fill(this.#above, describe(result, sides), headline(result));
    fill(this.#below, card("What the figures cover", notes(remarksOn(result))));
    showOffsets(this.#chart, result.by_offset);
  }
}

/** {name, simulated} of a source, which may have been deleted since. */
async function sideOf(source) {
  if (!source) return { name: "GeoJSON" };
  const { flow, version, dataset } = source;
  const at = flow ? path`flows/${flow}/versions/${version}` : path`datasets/${dataset}`;
  const found = await ask({ path: at }).catch(() => ({ id: dataset }));
  return { name: flow ?? datasetName(found), simulated: found.simulated };
}

function describe({ settings, seed }, [a, b]) {
  const { horizontal_m: across, vertical_ft: up } = settings;
  const { uniform } = settings.offset_s;
  const facts = [
    `Within ${significant(across, 6)} m${up === null ? "" : ` and ${significant(up, 6)} ft`}`,
    uniform && `B starts ${signed(uniform[0])} to ${signed(uniform[1])} s after A`,
    `seed ${seed}`,
  ];
  return heading(`${a.name} against ${b.name}`, facts, (a.simulated || b.simulated) && simulatedBadge());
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
    for (const { from_s: left, to_s: right, probability: chance } of bins) {
      const { low, high } = chance;
      chart.shade([left, low, right, low, right, high, left, high], "real", 0.2);
    }
    chart.stroke(steps("value"), "real", 2);
  };
  chart.redraw();
}
