// Every request of the page. A call is {path, method?, query?, json?, file?, isJob?, saveAs?}, which
// `curl.js` can also write as a command.

import { askForKey, authorization } from "./key.js";

const POLL_S = 0.3;
const LONGEST_TURN_MS = 8; // of parsing, before the page gets a turn to draw

/** A failure whose message is meant for the user. Any other error is a fault of the page. */
export class Refusal extends Error {}

/** What to tell the user of an error. A fault also goes to the console. */
export function explain(error) {
  if (error instanceof Refusal) return error.message;
  reportError(error);
  return `The page hit a fault: ${error.message}. Reload it, and try again.`;
}

export function urlOf({ path, query = {} }) {
  const url = new URL(`v1/${path}`, document.baseURI);
  for (const [name, value] of Object.entries(query)) if (value != null) url.searchParams.set(name, value);
  return url;
}

/** A tag for paths: path`flows/${name}` keeps a name to one segment. */
export const path = (parts, ...names) => String.raw(parts, ...names.map(encodeURIComponent));

const methodOf = (call) => call.method ?? (call.json || call.file ? "POST" : "GET");

/** The reply to a call that succeeds. Any other throws the server's explanation. */
export async function send(call, signal) {
  const headers = authorization();
  const body = call.file ?? JSON.stringify(call.json);
  const reply = await fetch(urlOf(call), { method: methodOf(call), headers, body, signal }).catch(() => {
    signal?.throwIfAborted();
    throw new Refusal("The server does not answer. Check that it is running, and try again.");
  });
  if (reply.ok) return reply;
  const problem = await reply.json().catch(() => ({}));
  if (reply.status === 401 && (await askForKey(headers))) return send(call, signal);
  throw new Refusal(problem.detail ?? `The server answered ${reply.status} ${reply.statusText}.`);
}

export const ask = async (call, signal) => (await send(call, signal)).json();

/** Every item of a paged list. */
export async function list(path, signal) {
  const items = [];
  for (let offset = 0; offset !== null;) {
    const page = await ask({ path, query: { limit: 500, offset } }, signal);
    items.push(...page.items);
    offset = page.next_offset;
  }
  return items;
}

/** Start a job, follow it and give its result. Aborting the work cancels the job on the server. */
export async function runJob(call, work) {
  let job = await ask(call); // never aborted: a job whose id was not heard could not be cancelled
  while (job.state === "queued" || job.state === "running") {
    const at = path`jobs/${job.id}`;
    if (job.state === "queued") work.progress(null, "Waiting for a worker");
    else work.progress(job.progress);
    job = await ask(
      work.signal.aborted ? { method: "DELETE", path: at } : { path: at, query: { wait: POLL_S } },
    );
  }
  if (job.state === "succeeded") return { ...job.result, job: job.id };
  throw job.error ? new Refusal(job.error.detail) : new DOMException("Cancelled.", "AbortError");
}

/** The features of an ndjson reply, a few milliseconds' worth at a time. */
export async function* features(reply, signal) {
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  try {
    for (let chunk; !(chunk = await reader.read()).done;) {
      const lines = chunk.value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop();
      for (let next = 0; next < lines.length;) {
        const batch = [];
        const until = performance.now() + LONGEST_TURN_MS;
        while (next < lines.length && performance.now() < until) batch.push(JSON.parse(lines[next++]));
        signal.throwIfAborted();
        yield batch;
        await nextTurn();
      }
    }
  } catch (error) {
    signal.throwIfAborted();
    throw new Refusal("The stream broke off before its end. Try again.", { cause: error });
  } finally {
    reader.cancel().catch(() => {});
  }
}

// Unlike a timer, a message is not slowed down in a hidden tab.
function nextTurn() {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(null);
  return new Promise((resolve) => (port1.onmessage = resolve)).finally(() => port1.close());
}
