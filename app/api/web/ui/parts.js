// The pieces that views are laid out with.

import { fill, h, prose } from "./dom.js";
import { number } from "./format.js";

const MOST_ROWS = 500;

/** On a narrow screen `first` comes before the stage and `later` after it; on a wide one they share a column. */
export const layout = ({ first, stage, later }) =>
  h("div.view", h("div.side.first", first), h("div.stage", stage), h("div.side.later", later));

export const card = (title, ...content) => h("section.card", h("h2", title), content);

const empty = (title, ...text) => h("div.empty", h("h1", title), h("p", text));

export const simulatedBadge = () => h("span.badge", "Simulated, not real flights");

export const heading = (title, facts, badge) =>
  h("header.heading", h("h1", title), badge, h("p", facts.filter(Boolean).join(" · ")));

export const notes = (lines) =>
  lines.some(Boolean) &&
  h(
    "ul.notes",
    lines.filter(Boolean).map((line) => h("li", prose(line))),
  );

export const figure = (label, value, ...detail) =>
  h("div.figure", h("span.label", label), h("strong", value), h("div.detail", detail));

export const flightButton = (name, onclick) =>
  h("button.link", { type: "button", title: "Show on the map", onclick }, name);

/** A column whose title starts with "#" holds numbers. */
export function table(columns, rows) {
  const cell = (tag, index) => (columns[index].startsWith("#") ? `${tag}.number` : tag);
  const head = columns.map((title, i) => h(cell("th", i), { scope: "col" }, title.replace(/^#/, "")));
  const body = rows.slice(0, MOST_ROWS).map((cells) =>
    h(
      "tr",
      cells.map((value, i) => h(cell("td", i), value)),
    ),
  );
  return h(
    "div.table",
    { tabindex: 0 },
    h("table", h("thead", h("tr", head)), h("tbody", body)),
    rows.length > MOST_ROWS &&
      h("p.hint", `The first ${MOST_ROWS} of ${number(rows.length)}. The API lists more.`),
  );
}

/** A stage that shows either its content or, where there is none, why. */
export class Stage {
  constructor(...content) {
    this.content = h("div.content", { hidden: true }, content);
    this.placeholder = h("div", h("div.empty.loading", h("p", "Loading…")));
    this.element = [this.placeholder, this.content];
  }

  show() {
    this.placeholder.hidden = true;
    this.content.hidden = false;
  }

  showEmpty(title, ...text) {
    fill(this.placeholder, empty(title, text)).hidden = false;
    this.content.hidden = true;
  }
}

export const swatch = (colourName, label) => h("span.swatch", { "--tint": `var(--${colourName})` }, label);
