"""Print a Markdown table of each call's speed beside its peer: `python -m benchmarks [AREA ...]`."""

import argparse
import importlib
import pkgutil
import tempfile
from pathlib import Path

from benchmarks import speed
from benchmarks.harness import Row
from tests.server import Server

AREAS = [module.name for module in pkgutil.iter_modules(speed.__path__)]


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def line(row: Row) -> str:
    target = (
        ""
        if row.target is None
        else f"{round(row.target, 2):g}x" + ("" if row.ratio >= row.target else ", missed")
    )
    ratio = f"{row.ratio:,.0f}x" if row.ratio >= 10 else f"{row.ratio:.2g}x"
    peak = f"{row.peak_mb:.0f}" if row.peak_mb else ""
    cells = [
        row.call,
        row.size,
        duration(row.ours_s),
        row.peer,
        duration(row.peer_s),
        ratio,
        target,
        peak,
        row.note,
    ]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", default=AREAS, help=", ".join(AREAS))
    print("| call | input | time | peer | its time | ratio | target | peak MB | note |\n" + "|---" * 9 + "|")
    for area in parser.parse_args().areas:
        with tempfile.TemporaryDirectory() as folder, Server(Path(folder) / "store") as server:
            for row in importlib.import_module(f"benchmarks.speed.{area}").measure(server):
                print(line(row), flush=True)
