// Labelled form controls, named as the API names their values.

import { fill, h } from "./dom.js";

const labelled = (label, control) => h("label.field", h("span", label), control);

export const textField = (label, name, attributes) =>
  labelled(label, h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes }));

export const numberField = (label, name, attributes) =>
  textField(label, name, { type: "number", step: "any", ...attributes });

/** A choice is a [value, text] pair, or a string that is both. */
export function selectField(label, name, choices = [], attributes = {}) {
  const field = labelled(label, h("select", { name, ...attributes }));
  offer(field, choices);
  return field;
}

export const checkField = (label, attributes) =>
  h("label.check", h("input", { type: "checkbox", ...attributes }), label);

export const row = (...fields) => h("div.row", fields);

export const moreFields = (...fields) =>
  h("details.more", h("summary", "More options"), h("div.fields", fields));

/** Replace a select field's choices, and keep or set the chosen one where it is among them. */
export function offer({ control }, choices, chosen = control.value) {
  const option = ([value, text = value]) =>
    h("option", { value, selected: `${value}` === `${chosen}` }, text);
  fill(
    control,
    choices.map((choice) => option([choice].flat())),
  );
}

/** What a form's named controls hold. Empty ones are left out, so that the server's defaults apply. */
export function valuesOf(form) {
  const given = [...form.elements].filter(
    (control) => control.name && !control.disabled && control.value.trim(),
  );
  return Object.fromEntries(
    given.map(({ name, type, value }) => [name, type === "number" ? Number(value) : value.trim()]),
  );
}
