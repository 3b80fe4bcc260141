"""Whatever a file holds, it gives sound flights or a `FlightloomError`, in bounded memory."""

import copy
import gzip
import random
import subprocess
import sys

import numpy as np
import orjson
import pyarrow as pa
import pytest

from app.core.errors import FlightloomError
from tests.formats.readers.samples import DOCUMENTS, FILES, as_parquet, as_zip
from tests.server import ROOT

ROUNDS = 150
ODD_TEXTS = [
    b"",
    b"NaN",
    b"1e999",
    b"-",
    b'"',
    b"\n",
    b",",
    b";",
    b" ",
    b"\0",
    b"\xff",
    b"9" * 30,
    b"0",
    b"\r",
]
ODD_VALUES = [None, True, "", "x", "²", -1, 0, 1e308, 2**63, [], {}, [[]], [None], [1, "a"], {"a": {}}]


def check(read, content):
    try:
        flights = read(content).flights
    except FlightloomError:
        return
    assert (flights.point_counts >= 2).all() and len(set(flights.ids)) == len(flights)
    assert (np.abs(flights.longitude_deg) <= 180).all() and (np.abs(flights.latitude_deg) <= 90).all()
    assert flights.altitude_m is None or np.isfinite(flights.altitude_m).all()
    if flights.time_s is not None:
        assert (np.diff(flights.time_s)[np.diff(flights.flight_of_point) == 0] > 0).all()
    assert all(len(values) == flights.offsets[-1] for values in flights.channels.values())


def spoilt_bytes(content, chance):
    for _ in range(chance.randint(1, 3)):
        at, other = chance.randrange(len(content)), chance.randrange(len(content))
        patch = chance.choice([*ODD_TEXTS, chance.randbytes(1), content[other : other + 30]])
        content = content[:at] + patch + content[at + chance.choice([0, 1, len(patch), 20]) :]
    return content


def spoilt_document(document, chance):
    document = copy.deepcopy(document)
    places, nodes = [], [document]
    for node in nodes:
        for key in node if isinstance(node, dict) else range(len(node)):
            places.append((node, key))
            nodes += [node[key]] if isinstance(node[key], dict | list) else []
    for node, key in chance.sample(places, chance.randint(1, 4)):
        node[key] = chance.choice(ODD_VALUES)
    return orjson.dumps(document)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # pyarrow, on a row of no text
@pytest.mark.parametrize("name", FILES)
def test_fuzz(read, name):
    chance = random.Random(name)
    for _ in range(ROUNDS):
        check(read, spoilt_bytes(FILES[name], chance))
        if name in DOCUMENTS:
            check(read, spoilt_document(DOCUMENTS[name], chance))


@pytest.mark.parametrize("name", FILES)
def test_a_truncated_file_is_refused(refusal, name):
    content = FILES[name]
    assert "truncated" in refusal(content[:-25])
    assert "truncated" in refusal(gzip.compress(content)[:-25])


def entity_bomb():
    entities = "".join(f'<!ENTITY e{i} "{f"&e{i - 1};" * 10}">' for i in range(1, 12))
    return f'<?xml version="1.0"?><!DOCTYPE OFP [<!ENTITY e0 "ha">{entities}]><OFP>&e11;</OFP>'.encode()


def constant_parquet():
    column = pa.chunked_array([np.ones(1_000_000, np.int8)] * 20)
    return as_parquet(pa.table({"latitude": column, "longitude": column}), compression="zstd")


BOMBS = {
    "gzip": (
        lambda: gzip.compress(b"lat,lon\n") + gzip.compress(b"1,1\n" * 2**20) * 2000,
        "compression bomb",
    ),
    "zip": (lambda: as_zip(b"0" * 2**26), "compression bomb"),
    "gzip in gzip": (lambda: gzip.compress(gzip.compress(b"0" * 2**20) * 1000), "gzipped once"),
    "parquet": (constant_parquet, "compression bomb"),
    "entities": (entity_bomb, "entities"),
    "outside entity": (lambda: b'<!DOCTYPE OFP [<!ENTITY e SYSTEM "plan.txt">]><OFP>&e;</OFP>', "entities"),
    "deep xml": (lambda: b"<OFP>" * 100_000 + b"</OFP>" * 100_000, "no navlog"),
    "deeper xml": (lambda: b"<a>" * 3_000_000, "elements"),
    "deep list": (lambda: b"[" * 100_000 + b"]" * 100_000, "nesting"),
    "deeper list": (lambda: b"[" * 20_000_000, "nesting"),
    "deep object": (lambda: b'{"a":' * 100_000 + b"1" + b"}" * 100_000, "nesting"),
    "many lists": (lambda: b'{"trace":[' + b"[]," * 9_000_000 + b"[]]}", "nested lists"),
    "endless line": (lambda: b"lat,lon\n1,1\n" + b"1" * 30_000_000, "line of over"),
    "many columns": (lambda: orjson.dumps([{f"c{i}": 1} for i in range(100_000)]), "columns"),
    "many bad features": (lambda: b'{"features":[' + b"{}," * 5_000_000 + b"{}]}", "cannot be used"),
    "pickle": (lambda: b"\x80\x04cos\nsystem\n.", "pickle"),
}

CAPPED_READER = """
import pathlib, resource, sys
import psutil
from app.core.errors import FlightloomError
from app.formats.reading import read_flights

warm_up, *bombs = map(pathlib.Path, sys.argv[1:])
read_flights(warm_up)
cap = psutil.Process().memory_info().data + 500 * 2**20
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
for path in bombs:
    try:
        print(read_flights(path).report)
    except FlightloomError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_bombs_are_refused_under_a_memory_cap(tmp_path):
    (tmp_path / "warm-up").write_bytes(FILES["csv"])
    for name, (make, _) in BOMBS.items():
        (tmp_path / name).write_bytes(make())
    command = [sys.executable, "-c", CAPPED_READER, *(tmp_path / name for name in ["warm-up", *BOMBS])]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr[-2000:]
    for (name, (_, cause)), message in zip(BOMBS.items(), run.stdout.splitlines(), strict=True):
        assert cause in message, name
