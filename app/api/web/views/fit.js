// Fit a version of a flow.

import { path, runJob } from "../api/client.js";
import { Action } from "../ui/action.js";
import { h } from "../ui/dom.js";
import { moreFields, numberField, row, selectField, textField } from "../ui/fields.js";
import { METHODS, methodName } from "../ui/format.js";

const CHOSEN = ["", "Chosen"];
const DEFAULT_NAME = "my-flow";

/**
 * `target()` gives {dataset, name?}, or nothing while there is nothing to fit on.
 * `addressOf(version)` is where the new version is shown.
 */
export function fitAction({ title, target, addressOf, asksName = false }) {
  const name = textField("Flow name", "name", {
    value: DEFAULT_NAME,
    required: true,
    pattern: "[A-Za-z0-9][A-Za-z0-9_.\\-]{0,79}",
    title: "Letters, digits, dots, dashes and underscores",
  });
  const method = selectField("Method", "method", [["", "Best of all"], ...Object.entries(METHODS)]);
  const action = new Action({
    title,
    label: "Fit",
    busyText: "Fitting",
    fields: [
      asksName ? row(name, method) : method,
      moreFields(
        row(
          selectField("Representation", "representation", [
            CHOSEN,
            ["gates", "Normal lines"],
            ["points", "Points"],
          ]),
          selectField("Outliers", "outliers", [
            ["", "Keep"],
            ["remove", "Remove"],
          ]),
        ),
        row(
          selectField("Dimensions", "dimensions", [CHOSEN, [4, "4D"], [2, "2D"]]),
          numberField("Points a track", "points", { placeholder: "chosen", step: 1 }),
        ),
      ),
    ],
    call({ name = DEFAULT_NAME, dimensions, ...settings }) {
      const on = target();
      const json = { dataset: on?.dataset, ...settings, dimensions: dimensions && Number(dimensions) };
      return on && { path: path`flows/${on.name ?? name}/versions`, json, isJob: true };
    },
    async run(call, work) {
      const made = await runJob(call, work);
      if (action.isInSight) location.hash = addressOf(made);
      return h(
        "a",
        { href: `#${addressOf(made)}` },
        `Fitted ${made.name}, version ${made.version}: ${methodName(made.settings)}.`,
      );
    },
  });
  return action;
}
