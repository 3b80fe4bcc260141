"""From a file's rows to flights: order, drop, split, check and mend. The rules are in docs/formats.md."""
