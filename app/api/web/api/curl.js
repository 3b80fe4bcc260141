// A call as a command for a POSIX shell. The key appears only as the name of a variable.

import { urlOf } from "./client.js";
import { hasKey } from "./key.js";

const WAIT_S = 600;

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function curl(call) {
  const url = urlOf({ path: call.path, query: { ...call.query, wait: call.isJob ? WAIT_S : null } });
  return [
    `curl ${call.method ? `-X ${call.method} ` : ""}${quoted(url.href)}`,
    hasKey() && '-H "Authorization: Bearer $FLIGHTLOOM_API_KEY"',
    call.json && `-d ${quoted(JSON.stringify(call.json))}`,
    call.file && `--data-binary ${quoted(`@./${call.file.name}`)}`,
    call.saveAs && `-o ${quoted(call.saveAs)}`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");
}
