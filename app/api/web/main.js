// Shows the view that the address names: #flows/demo/1 calls the flows view's show(signal, "demo", "1").
// A view is {element, show, takeFile?}. It stays in the page, so its jobs go on while another is shown.

import { explain } from "./api/client.js";
import { fill, prose } from "./ui/dom.js";
import { compareView } from "./views/compare.js";
import { encountersView } from "./views/encounters.js";
import { estimatesView } from "./views/estimates.js";
import { flowsView } from "./views/flows.js";
import { tracksView } from "./views/tracks.js";

const VIEWS = new Map([
  ["flows", flowsView()],
  ["tracks", tracksView()],
  ["compare", compareView()],
  ["encounters", encountersView()],
  ["estimates", estimatesView()],
]);
const failure = document.querySelector("#failure");
let shown = null;
let visit = new AbortController();

async function route() {
  const [asked, ...choices] = location.hash.slice(1).split("/");
  const name = VIEWS.has(asked) ? asked : "flows";
  if (shown !== VIEWS.get(name)) scrollTo(0, 0);
  shown = VIEWS.get(name);
  for (const view of VIEWS.values()) view.element.hidden = view !== shown;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · Flightloom`;
  }
  failure.hidden = true;
  visit.abort();
  const { signal } = (visit = new AbortController());
  try {
    await shown.show(signal, ...choices);
  } catch (error) {
    if (signal.aborted) return;
    failure.hidden = false;
    fill(failure.firstElementChild, prose(explain(error)));
  }
}

// A file dropped anywhere goes to the view in sight, or else to the tracks.
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  const [file] = event.dataTransfer.files;
  if (!file) return;
  event.preventDefault();
  document.body.classList.remove("dragging");
  if (!shown.takeFile) location.hash = "tracks";
  (shown.takeFile ?? VIEWS.get("tracks").takeFile)(file);
});

fill(
  document.querySelector("main"),
  [...VIEWS.values()].map((view) => view.element),
);
failure.querySelector("button").onclick = route;
addEventListener("hashchange", route);
route();
