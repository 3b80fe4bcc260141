"""Uploads, from the first byte to a stored dataset, beside pyarrow reading and sorting the file."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.harness import Row, compare
from tests.formats.made_tracks import state_vectors
from tests.server import Server

_SIZES = [(10, 1_000), (500, 2_000), (5_000, 2_000)]  # aircraft, seconds
_AS_TEXT = pyarrow.csv.ConvertOptions(column_types={"icao24": pa.string()})
_FORMATS = {
    "Parquet": (pyarrow.parquet.write_table, pyarrow.parquet.read_table),
    "CSV": (pyarrow.csv.write_csv, partial(pyarrow.csv.read_csv, convert_options=_AS_TEXT)),
}


def measure(server: Server) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "state_vectors"
        for aircraft, seconds in _SIZES:
            table = state_vectors(aircraft, seconds)
            for name, (write, read) in _FORMATS.items():
                write(table, path)
                stored: list[str] = []
                yield compare(
                    server,
                    f"upload OpenSky {name}",
                    f"{len(table):,} rows",
                    partial(_upload, server, path, stored),
                    "pyarrow reads and sorts",
                    partial(_read_and_sort, read, path),
                    target=0.5 if (aircraft, seconds) == _SIZES[-1] else None,
                    note="ours also receives, cleans and stores",
                )
                for id in stored:
                    server.http.delete(f"/v1/datasets/{id}")


def _upload(server: Server, path: Path, stored: list[str]) -> None:
    with path.open("rb") as file:
        stored.append(server.upload(iter(partial(file.read, 1 << 20), b""))["id"])


def _read_and_sort(read: Callable[[Path], pa.Table], path: Path) -> None:
    read(path).sort_by([("icao24", "ascending"), ("time", "ascending")])
