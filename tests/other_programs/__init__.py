"""Check our output in the programs that users open it with. Each needs a Python of its own."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from app.core import curves
from app.core.geodesy import distance_and_bearing
from app.core.units import M_PER_FT
from app.formats.writing import OutputOptions, write


def run(variable, script, *arguments):
    """Run a script under the Python that the environment variable names, in a home of its own."""
    if not (python := os.environ.get(variable)):
        pytest.skip(f"set {variable} to a Python that has the program installed")
    with tempfile.TemporaryDirectory() as home:
        folders = dict.fromkeys(["HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"], home)
        command = [python, Path(__file__).parent / script, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | folders)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def fly_in_bluesky(flights, folder, spacing_s=2, **options):
    """Each flight's mean and largest error across the ground, its largest vertical error, and the log."""
    options = OutputOptions(format="bluesky", spacing_s=spacing_s, callsigns="TST", **options)
    (folder / "flights.scn").write_bytes(b"".join(write([flights], options).chunks))
    run("BLUESKY_PYTHON", "fly_scenario.py", folder / "flights.scn", folder / "log.json")
    log = json.loads((folder / "log.json").read_text())
    assert (log["errors"], log["left"]) == ([], 0)
    errors = []
    for name, rows in pd.DataFrame(
        log["rows"], columns=["name", "time_s", "lon", "lat", "altitude_m"]
    ).groupby("name"):
        i = int(name.removeprefix("TST"))
        time_s = rows.time_s.to_numpy() - spacing_s * i
        rows, time_s = (values[time_s <= curves.durations_s(flights)[i]] for values in (rows, time_s))
        meant = curves.at_times(flights.take(slice(i, i + 1)), np.array([0, len(rows)]), time_s)
        off_m = distance_and_bearing(rows.lon, rows.lat, meant.longitude_deg, meant.latitude_deg)[0]
        errors.append((off_m.mean(), off_m.max(), abs(rows.altitude_m - meant.altitude_m).max() / M_PER_FT))
    assert len(errors) == len(flights)
    return pd.DataFrame(errors, columns=["mean_m", "max_m", "max_ft"]), log
