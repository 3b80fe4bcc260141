// Scores in plain words. Each measure of realism is a question, answered against what real flights score.

import { h } from "../ui/dom.js";
import { number, percent } from "../ui/format.js";
import { figure } from "../ui/parts.js";

const FEW_FLIGHTS = 50;

const twoPlaces = (value) => number(value, 2);

/** [grade, answer] of the first step whose bound the value is under. */
const stepped = (value, ...steps) => steps.find(([bound]) => value < bound).slice(1);

// Held-out flights are picked to be like the others, so real ones may score under 0.5: that is then the mark.
function toldApart({ value, real }) {
  if (value >= 0.93) return ["poor", "Nearly always"];
  const lead = value - Math.min(real ?? 0.5, 0.5);
  return stepped(
    lead,
    [-0.2, "poor", "They look like copies"],
    [0.15, "good", "Hardly"],
    [0.33, "fair", "Sometimes"],
    [Infinity, "poor", "Mostly"],
  );
}

export const QUESTIONS = {
  auc: {
    question: "Can they be told from real flights?",
    measure: "AUC",
    text: twoPlaces,
    answer: toldApart,
  },
  auc_lateral: { question: "By the ground track alone?", measure: "AUC", text: twoPlaces, answer: toldApart },
  novelty: {
    question: "Are they new flights?",
    measure: "Novelty",
    text: twoPlaces,
    answer: ({ value }) =>
      stepped(
        value,
        [0.4, "poor", "Close to copies"],
        [0.75, "fair", "Less new than real ones"],
        [1.5, "good", "As new as real ones"],
        [Infinity, "fair", "Further out than real ones"],
      ),
  },
  near_copies: {
    question: "Are some of them near copies?",
    measure: "Share",
    text: percent,
    answer: ({ value }) =>
      stepped(
        value,
        [0.1, "good", "As few as among real ones"],
        [0.25, "fair", "Some"],
        [Infinity, "poor", "Many"],
      ),
  },
  coverage: {
    question: "Do they cover the whole flow?",
    measure: "Gap",
    text: twoPlaces,
    answer: ({ value }) =>
      stepped(value, [1.05, "good", "Yes"], [1.5, "fair", "With gaps"], [Infinity, "poor", "No"]),
  },
  flyable: {
    question: "Could they be flown?",
    measure: "Share",
    text: percent,
    answer: ({ value, real }) =>
      stepped(
        real - value,
        [0.03, "good", "As often as real ones"],
        [0.25, "fair", "Most of them"],
        [Infinity, "poor", "Many could not"],
      ),
  },
  energy_p_value: {
    question: "Does their spread differ from the real one?",
    measure: "p",
    text: twoPlaces,
    answer: ({ value }) =>
      stepped(value, [0.01, "poor", "Yes"], [0.05, "fair", "Probably"], [Infinity, "good", "No sign of it"]),
  },
};

/** [answer, figures] for one measure of realism. */
export function answerTo(name, scores) {
  const score = scores.realism?.[name];
  if (!score) return [h("span.grade", "Not measured"), ""];
  const { measure, text, answer } = QUESTIONS[name];
  const [grade, words] = answer(score);
  const real = score.real === null ? "" : `; real flights ${text(score.real)}`;
  return [h(`span.grade.${grade}`, words), `${measure} ${text(score.value)}${real}`];
}

export const caution = ({ reference_flights: flights }) =>
  flights < FEW_FLIGHTS && "So few real flights give only rough answers, and may hide a difference.";

export function scoreFigures(scores) {
  const names = ["auc", "novelty", "coverage", "flyable"];
  return h(
    "div.figures.worded",
    names.map((name) => figure(QUESTIONS[name].question, ...answerTo(name, scores))),
  );
}
