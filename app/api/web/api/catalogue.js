// The calls on flows and datasets that several views make.

import { roundStep } from "../plot/plot.js";
import { ask, list, path } from "./client.js";

const POINTS_A_TRACK = 200; // at most: enough for a curve to look like one

/** Every flow's name and, for the named one or else the first, its versions, newest first. */
export async function browseFlows(signal, named, remembered) {
  const names = (await list("flows", signal)).map((flow) => flow.name);
  const name = named ?? [remembered, "demo", names[0]].find((other) => names.includes(other));
  const [versions, datasets] = await Promise.all([
    name ? list(path`flows/${name}/versions`, signal) : [],
    list("datasets", signal),
  ]);
  // The dataset may have been deleted, or the version imported from another server.
  const withDataset = (version) => ({
    ...version,
    training: datasets.find(({ id }) => id === version.dataset),
  });
  return { names, name, datasets, versions: versions.map(withDataset) };
}

export const isSameVersion = (a, b) => ["name", "version", "sha256"].every((key) => a?.[key] === b?.[key]);

/** A time step that draws a version's flights as smooth curves, or null where they have no times. */
export async function smoothStepS({ name, version, settings }, signal) {
  if (settings.dimensions !== 4) return null;
  const { features } = await ask(
    { path: path`flows/${name}/samples`, query: { version, n: 1, seed: 0 } },
    signal,
  );
  return Math.max(1, roundStep(features[0].properties.time_s.at(-1) / POINTS_A_TRACK));
}

export const samplesCall = ({ name, version }, query) => ({
  path: path`flows/${name}/samples`,
  query: { version, ...query, format: "ndjson" },
});

export const datasetCall = (id, query) => ({
  path: path`datasets/${id}/trajectories`,
  query: { ...query, format: "ndjson" },
});
