"""Small made-up files of every format, and helpers to make and compare more."""

import io
import zipfile
from datetime import UTC, datetime

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet

START_S = 1_772_600_400  # 2026-03-04T05:00:00Z, which read month first would be in April
M_PER_DEGREE = 111_200


def epoch(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def climb(points=40, step_s=10, start_s=START_S, speed_ms=100, latitude=47.0, rate_fpm=1500):
    """The columns of a steady climb towards the north."""
    elapsed_s = np.arange(points) * float(step_s)
    return {
        "timestamp": start_s + elapsed_s,
        "latitude": latitude + 0.0000123 + elapsed_s * speed_ms / M_PER_DEGREE,
        "longitude": np.full(points, 8.5432109),
        "altitude": 2000 + elapsed_s * rate_fpm / 60,
    }


def joined(*parts):
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def rows_of(columns):
    """Dicts, one a row. A column may be one value for all rows."""
    count = len(columns.get("latitude", columns.get("lat")))
    cells = [np.broadcast_to(values, count).tolist() for values in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]


def as_csv(columns):
    return "".join(",".join(map(str, row)) + "\n" for row in [columns, *map(dict.values, rows_of(columns))])


def as_parquet(table, **options):
    sink = io.BytesIO()
    table = table if isinstance(table, pa.Table) else pa.Table.from_pylist(rows_of(table))
    pyarrow.parquet.write_table(table, sink, **options)
    return sink.getvalue()


def as_zip(*files):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, content in enumerate(files):
            archive.writestr(zipfile.ZipInfo(f"file{number}"), content, zipfile.ZIP_DEFLATED)
    return sink.getvalue()


def assert_same_tracks(found, wanted, metres=1e-6):
    assert found.offsets.tolist() == wanted.offsets.tolist()
    tolerances = {"longitude_deg": metres / 1e5, "latitude_deg": metres / 1e5, "altitude_m": metres}
    for name, tolerance in (tolerances | {"time_s": metres / 10, "start_epoch_s": metres / 10}).items():
        if getattr(wanted, name) is None:
            assert getattr(found, name) is None
        else:
            np.testing.assert_allclose(
                getattr(found, name), getattr(wanted, name), 0, tolerance, err_msg=name
            )


PLAN = {
    "aircraft": "A320",
    "origin": "LFPG",
    "destination": "LTBA",
    "points": [
        {"time": "2018-06-01T06:00:00Z", "latitude": 49.01, "longitude": 2.55, "altitude_ft": 390},
        {"time": "2018-06-01T08:20:00+02:00", "latitude": 48.5, "longitude": 5.5, "altitude_ft": 35000}
        | {"wind_east_kt": 40, "wind_north_kt": -2, "temperature_c": -54},
        {"time": "2018-06-01T09:00:00", "latitude": 40.98, "longitude": 28.81, "altitude_ft": 160},
    ],
}

SO6 = """\
A_B EGLL KJFK B772 235930 000030 5 25 0 TST1 091231 100101 3088.5 -29.4 3090.0 -34.2 77 1 3.3 0
B_C EGLL KJFK B772 000030 000230 25 60 0 TST1 100101 100101 3090.0 -34.2 3096.0 -45.0 77 2 9.0 0
D_E SBGR SCEL A320 010000 010500 90 190 0 TST2 100101 100101 -1410.0 -2790.0 -1425.0 -2820.0 78 1 31.3 0
"""


def allft(version=4, name="WPT"):
    def profile(minute):
        return (
            f"2026030405{minute}00:SAEZ:DCT:0:0:A:344920S0583209W::Y "
            f"2026030406{minute}00:{name}:UL550:350:700:W:3030S06230W::Y "
            f"2026030407{minute}00:SLVR:DCT:12:1900:A:173841S0630807W::Y"
        )

    fields = [""] * 181
    fields[:7] = ["SAEZ", "SLVR", "TST123", "TST", "B738", "20260304045000", "AA00000001"]
    fields[85], fields[113] = profile("00"), profile("17")
    return f"{version}\n{';'.join(fields)}\n"


RD_POINTS = """\
"ECTRL ID","Sequence Number","Time Over","Flight Level","Latitude","Longitude"
7,0,"04-03-2026 05:00:00",0,49.0,2.5
7,1,"04-03-2026 05:15:00",0,49.0,2.5
7,2,"04-03-2026 05:20:00",120,48.8,2.2
"""
RD_FLIGHTS = """\
"ECTRL ID","ADEP","ADEP Latitude","ADES","AC Type"
6,"EGLL",51.5,"EHAM","B738"
7,"LFPG",49,"LEMG","A319"
"""


def simbrief(version=1):
    def duration(seconds):
        return str(seconds) if version == 1 else f"00:{seconds // 60:02}:{seconds % 60:02}"

    def fix(ident, latitude, altitude_ft, time_s):
        place = {
            "ident": ident,
            "pos_lat": str(latitude),
            "pos_long": "-3.0",
            "altitude_feet": str(altitude_ft),
        }
        return place | {"time_total": duration(time_s), "wind_dir": "270", "wind_spd": "020", "oat": "-5"}

    fixes = [fix("ONE", 50.5, 10000, 400), fix("TOD", 50.51, 10000, 400), fix("BBBB", 51.0, 2600, 900)]
    return {
        "params": {"units": "lbs"},
        "general": {"costindex": "35"},
        "origin": {"icao_code": "AAAA", "pos_lat": "50.0", "pos_long": "-3.0", "elevation": "500"},
        "destination": {"icao_code": "BBBB", "elevation": "100"},
        "navlog": {"fix": fixes} if version == 1 else fixes,
        "aircraft": {"icaocode": "B738", "reg": {}},
        "times": {
            "est_off": str(START_S) if version == 1 else "2026-03-04T05:00:00Z",
            "taxi_out": duration(600),
        },
        "fuel": {"enroute_burn": "2000"},
        "weights": {"est_tow": "150000", "payload": ""},
    }


def as_xml(value, tag="OFP"):
    if isinstance(value, list):
        return "".join(as_xml(item, tag) for item in value)
    inner = (
        "".join(as_xml(child, name) for name, child in value.items()) if isinstance(value, dict) else value
    )
    return f"<{tag}>{inner}</{tag}>"


READSB = {
    "icao": "~0123AB",
    "t": "LJ31",
    "timestamp": START_S + 0.5,
    "trace": [
        [0, 30.40011, -86.47, "ground", 30, 0, 0, None, None],
        [20, 30.41011, -86.47, 300, 140, 0, 0, 1500, {"flight": "TST9    "}, "adsb_icao", 450],
        [40, 30.42311, -86.47, 950, 140, 0, 8, 1500, None],
        [60, 30.43611, -86.47, 1300, 140, 0, 0, 1500, None, "adsb_icao", 1450],
    ],
}

_TRACK = [
    {
        "latitude": 40.49 + i / 99,
        "longitude": -3.57,
        "altitude": {"feet": feet},
        "timestamp": START_S + 15 * i,
    }
    for i, feet in enumerate([0, 0, 2100, 2600])
]
_FLIGHT = {"identification": {"callsign": "TST5"}, "aircraft": {"model": {"code": "A321"}}, "track": _TRACK}
PLAYBACK = {"result": {"response": {"data": {"flight": _FLIGHT}}}}

FEATURE = {
    "type": "Feature",
    "id": "a",
    "geometry": {
        "type": "LineString",
        "coordinates": [[8.5, 47.4, 900], [8.51, 47.41, 1000], [8.52, 47.42, 1100]],
    },
    "properties": {"time_s": [0, 15, 30.5], "start_time": "2026-03-04T05:00:00Z", "operator": "Test Air"},
}

DOCUMENTS = {
    "plan": [PLAN, PLAN],
    "simbrief": simbrief(),
    "readsb": READSB,
    "playback": PLAYBACK,
    "geojson": {"type": "FeatureCollection", "features": [FEATURE, FEATURE]},
    "records": rows_of(climb(5) | {"icao24": "3946e9", "onground": False, "groundspeed": 194}),
    "columns": {name: dict(zip("01234", values.tolist(), strict=True)) for name, values in climb(5).items()},
}
FILES = {name: orjson.dumps(document) for name, document in DOCUMENTS.items()} | {
    "csv": as_csv(climb(12) | {"callsign": "TST1", "vertical_rate": 1500, "onground": "False"}).encode(),
    "parquet": as_parquet(climb(12) | {"flight_id": "a"}, compression="none"),
    "so6": SO6.encode(),
    "allft": allft().encode(),
    "eurocontrol": RD_POINTS.encode(),
    "zip": as_zip(RD_POINTS, RD_FLIGHTS),
    "xml": as_xml(simbrief()).encode(),
}
