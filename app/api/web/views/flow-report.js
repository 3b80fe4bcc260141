// What a version says of itself: where it comes from, how it scores, and which flights stood out.

import { h } from "../ui/dom.js";
import { count, datasetName, methodName, number } from "../ui/format.js";
import { card, flightButton, heading, simulatedBadge, table } from "../ui/parts.js";
import { caution, scoreFigures } from "./scores.js";

export const noFlowsYet = () => [
  "No flows yet",
  "Add ",
  h("a", { href: "#tracks" }, "a file of tracks"),
  ", and fit a flow on it.",
];

export function flowHeading({
  name,
  version,
  settings,
  flights,
  training,
  simulated,
  altitude_reference: altitude,
}) {
  const source = training ? `of ${datasetName(training)}` : "that this server does not have";
  const facts = [
    `Version ${version}`,
    methodName(settings),
    `fitted on ${count(flights, "flight")} ${source}`,
    `${settings.dimensions}D`,
    altitude !== "unknown" && `${altitude} altitude`,
  ];
  return heading(name, facts, simulated && simulatedBadge());
}

export function fitReport({ name, scores, left_out: leftOut, outliers, candidates, settings }, scene) {
  const flights = (title, listed) =>
    listed.length > 0 &&
    card(
      title,
      table(
        ["Flight", "Why"],
        listed.map(({ flight, reason }) => [flightButton(flight, () => scene.pick(flight)), reason]),
      ),
    );
  const tried = candidates.map((candidate) => [
    methodName(candidate.settings) +
      (candidate.settings.components ? `, ${count(candidate.settings.components, "component")}` : ""),
    number(candidate.auc, 2),
    number(candidate.novelty, 2),
    number(candidate.loss, 2),
  ]);
  return [
    card(
      `How it does on ${count(scores.reference_flights, "flight")} that it had not seen`,
      scoreFigures(scores),
      caution(scores) && h("p.hint", caution(scores)),
      h("a", { href: `#compare/${name}` }, "All scores, beside the other versions"),
    ),
    flights(`${count(leftOut.length, "flight")} left out of the fit`, leftOut),
    settings.outliers === "keep" &&
      flights(`${count(outliers.length, "atypical flight")}, kept in the fit`, outliers),
    tried.length > 0 &&
      card(
        "What the fit tried",
        table(["Method", "#Classifier AUC", "#Novelty", "#Loss (lower is better)"], tried),
      ),
  ];
}
