// Add a file as a dataset.

import { ask } from "../api/client.js";
import { Action } from "./action.js";
import { h } from "./dom.js";
import { count } from "./format.js";

/** Gives {action, takeFile}. `fields` are options for reading, and `onAdded(dataset, signal)` may be async. */
export function upload({ title, invitation, formats, fields, onAdded }) {
  let file = null;
  const input = h("input", {
    type: "file",
    "aria-label": invitation,
    onchange: () => input.files.length && takeFile(input.files[0]),
  });
  const action = new Action({
    title,
    label: "Read it again",
    busyText: "Reading",
    fields: [h("label.drop", input, h("strong", invitation), h("span", formats)), fields],
    call: (options) => file && { path: "datasets", query: { name: file.name, ...options }, file },
    async run(call, { signal }) {
      const dataset = await ask(call, signal);
      await onAdded(dataset, signal);
      return `Read ${count(dataset.flights, "flight")} from ${call.file.name}.`;
    },
  });

  function takeFile(next) {
    file = next;
    input.value = ""; // so that the same file can be chosen again
    action.start();
  }

  return { action, takeFile };
}
