"""Run under BlueSky's own Python: `fly_scenario.py SCENARIO.scn LOG.json` flies it headless and logs it."""

import json
import sys
from pathlib import Path

import bluesky as bs
from bluesky.stack import simstack
from bluesky.stack.stackbase import Stack

TICKS_A_RECORD = 7  # not a divisor of a second, so every moment between two commands is seen

scenario, log = map(Path, sys.argv[1:])
bs.init(mode="sim", detached=True, workdir=str(scenario.parent))
errors, rows, types = [], [], {}
simstack.echo = lambda text="", flags=0, **_: errors.append(text) if flags else None
bs.stack.stack(f"IC {scenario}")
bs.sim.step()
bs.sim.fastforward()
tick = 0
while Stack.scencmd:
    bs.sim.step()
    tick += 1
    if tick % TICKS_A_RECORD == 0:
        traffic = bs.traf
        types.update(zip(traffic.id, map(str, traffic.perf.actype), strict=True))
        states = zip(traffic.id, traffic.lon, traffic.lat, traffic.alt, strict=True)
        rows += [(name, bs.sim.simt, *state) for name, *state in states]
log.write_text(json.dumps({"rows": rows, "errors": errors, "types": types, "left": bs.traf.ntraf}))
