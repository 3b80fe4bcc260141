"""A table gives the same flights however it was saved, or a message that names the cause."""

import gzip
import re
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import orjson
import pyarrow as pa
import pytest

from tests.formats.readers.samples import (
    START_S,
    as_csv,
    as_parquet,
    as_zip,
    assert_same_tracks,
    climb,
    rows_of,
)

COLUMNS = climb(6) | {"altitude": 2000.5 + 250 * np.arange(6), "flight_id": "A1"}
CSV = as_csv(COLUMNS)
HEADER, BODY = CSV.split("\n", 1)
CONTINENTAL = CSV.replace(",", ";").replace(".", ",")
ROWS = rows_of(COLUMNS)


def test_a_plain_table_is_in_feet(read):
    reading = read(CSV)
    flights = reading.flights
    assert (flights.ids.tolist(), flights.start_epoch_s.tolist()) == (["A1"], [START_S])
    assert flights.time_s.tolist() == [0, 10, 20, 30, 40, 50]
    assert flights.latitude_deg.tolist() == COLUMNS["latitude"].tolist()
    assert flights.altitude_m[0] == pytest.approx(609.7524)
    assert (reading.report.units["altitude"], reading.report.altitude_reference) == ("ft", "unknown")


SAVED = {
    "tabs": CSV.replace(",", "\t"),
    "spaces": CSV.replace(",", " "),
    "decimal commas": CONTINENTAL,
    "thousands points": re.sub(r";(\d)(\d{3}),5", r";\1.\2,5", CONTINENTAL),
    "thousands commas": re.sub(r",(\d)(\d{3})\.5", r',"\1,\2.5"', CSV),
    "windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "titles": "sep=,\nTracks, by latitude and longitude\n\nExported:,today\n" + CSV,
    "empty rows": HEADER + "\n\n" + BODY.replace("\n", "\n  \n", 1) + ",,,,\n\n",
    "names in words": "Time Stamp, LAT ,Long,Altitude (ft),Flight ID\n" + BODY,
    "separator after each row": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "row names": HEADER + "\n" + "".join(f"{i},{row}\n" for i, row in enumerate(BODY.split())),
    "gzip": gzip.compress(CSV.encode()),
    "zip": as_zip(CSV),
    "utf-16": CSV.encode("utf-16"),
    "parquet": as_parquet(COLUMNS),
    "json records": ROWS,
    "json lines": b"\n".join(map(orjson.dumps, ROWS)),
    "json columns": {name: {str(i): row[name] for i, row in enumerate(ROWS)} for name in COLUMNS},
    "json index": {str(i): row for i, row in enumerate(ROWS)},
    "json split": {"columns": list(COLUMNS), "data": [list(row.values()) for row in ROWS]},
    "json lists": {name: [row[name] for row in ROWS] for name in COLUMNS},
    "shuffled": [ROWS[i] for i in (3, 0, 5, 1, 4, 2)],
}


@pytest.mark.parametrize("way", SAVED)
def test_the_way_of_saving_changes_nothing(read, way):
    reading = read(SAVED[way])
    assert_same_tracks(reading.flights, read(CSV).flights)
    assert reading.flights.ids.tolist() == ["A1"]


def spelled(pattern, zone=UTC, start_s=START_S):
    moments = [datetime.fromtimestamp(start_s + 10 * i, zone) for i in range(6)]
    return as_csv(COLUMNS | {"timestamp": [f'"{moment.strftime(pattern)}"' for moment in moments]})


@pytest.mark.parametrize(
    "pattern",
    [
        *("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M:%S.%f UTC", "%Y/%m/%d %H:%M:%S"),
        *("%d.%m.%Y %H:%M:%S", "%d-%m-%Y %H:%M:%S", "%d.%m.%y %H:%M:%S", "%d %b %Y %H:%M:%S"),
        *("%B %d, %Y %I:%M:%S %p", "%a, %d %b %Y %H:%M:%S GMT", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%SZ"),
    ],
)
def test_date_spellings(read, pattern):
    assert_same_tracks(read(spelled(pattern)).flights, read(CSV).flights)


@pytest.mark.parametrize("pattern", ["%Y-%m-%dT%H:%M:%S%z", "%d.%m.%Y %H:%M:%S %z"])
def test_zones(read, pattern):
    assert read(spelled(pattern, timezone(-timedelta(hours=5.5)))).flights.start_epoch_s[0] == START_S


@pytest.mark.parametrize("ticks", [1, 10**3, 10**6, 10**9])
def test_unix_time_in_any_unit(read, ticks):
    columns = COLUMNS | {"timestamp": COLUMNS["timestamp"].astype(np.int64) * ticks}
    for content in (as_csv(columns), as_parquet(columns), rows_of(columns)):
        assert_same_tracks(read(content).flights, read(CSV).flights, metres=1e-4)


def test_slashed_dates_are_never_guessed(read, refusal):
    ambiguous = spelled("%d/%m/%Y %H:%M:%S")
    assert "'04/03/2026 05:00:00' could be day first or month first" in refusal(ambiguous)
    assert read(ambiguous, date_order="day_first").flights.start_epoch_s[0] == START_S
    later_s = START_S + 20 * 86_400
    for pattern in ("%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p"):
        assert read(spelled(pattern, start_s=later_s)).flights.start_epoch_s[0] == later_s


@pytest.mark.parametrize("pattern", [" %Y-%m-%dT%H:%M:%S.793Z", "%d.%m.%Y %H:%M:%S,793"])
def test_milliseconds_are_not_thousands(read, pattern):
    assert read(spelled(pattern)).flights.start_epoch_s[0] == START_S + 0.793


def test_negatives_as_spreadsheets_write_them(read):
    assert read("lat,lon\n1,(2.5)\n2,3.5-\n3,\N{MINUS SIGN}4\n").flights.longitude_deg.tolist() == [
        -2.5,
        -3.5,
        -4,
    ]


def test_date_and_time_in_two_columns(read):
    assert (
        read(spelled('%d.%m.%Y","%H:%M:%S').replace("timestamp", "date,time")).flights.start_epoch_s
        == START_S
    )


def test_seconds_from_a_start_and_tables_without_time(read):
    flights = read(as_csv(COLUMNS | {"timestamp": np.arange(6) * 10})).flights
    assert (flights.time_s[-1], flights.start_epoch_s) == (50, None)
    reading = read("lat,lon,Zeit\n3,350,1\n1,2,2\n1,2,3\n")
    assert (reading.report.dimensions, reading.report.unused_columns) == (2, ["Zeit"])
    assert reading.flights.longitude_deg.tolist() == [-10, 2, 2]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CSV.replace("altitude", "altitude_m"), {}),
        (CSV.replace("altitude", "Alt [metres]"), {}),
        (f"{HEADER}\ns,deg,deg,m,\n{BODY}", {}),
        (CSV, {"altitude_unit": "m"}),
        (CSV.replace("altitude", "z (m)"), {"altitude_column": "z (m)"}),
    ],
)
def test_metres_where_stated(read, content, options):
    assert read(content, **options).flights.altitude_m[0] == 2000.5


def test_any_names_with_a_mapping(read, refusal):
    content = "Zeit,Breite,Länge,Höhe,x'); DROP TABLE items;--\n" + BODY
    mapping = {"time": "Zeit", "latitude": "Breite", "longitude": "Länge", "altitude": "Höhe"}
    options = {f"{role}_column": name for role, name in mapping.items()}
    assert "no latitude or longitude column" in refusal(content)
    flights = read(content, id_column="x'); DROP TABLE items;--", **options).flights
    assert_same_tracks(flights, read(CSV).flights)
    assert flights.ids.tolist() == ["A1"]
    assert "no column 'Flug'" in refusal(content, id_column="Flug", **options)


def test_labels(read):
    texts = {
        "icao24": "0012E4",
        "typecode": "a319",
        "operator": "Swiß",
        "note": list("abcdef"),
        "squawk": 1000,
    }
    reading = read(as_csv(COLUMNS | texts), aircraft="B738")
    labels = reading.flights.labels
    assert reading.report.unused_columns == ["note", "squawk"]
    assert {name: values[0] for name, values in labels.items()} == {
        "icao24": "0012e4",
        "aircraft": "A319",
        "operator": "Swiß",
    }
    assert read(CSV, aircraft="b738").flights.labels["aircraft"].tolist() == ["B738"]


def test_a_fault_late_in_the_file_is_not_hidden_by_an_earlier_one(refusal):
    assert "unclosed quote" in refusal(CSV + "1,2\n" + BODY * 9 + '1,2,3,4,"' + BODY * 40_000)


def test_both_altitudes(read, refusal):
    geometric_m = COLUMNS["altitude"] * 0.3048 + 50
    content = as_csv(COLUMNS | {"geometric_altitude_m": geometric_m})
    pressure, geometric = read(content).flights, read(content, altitude="geometric").flights
    assert (pressure.altitude_reference, geometric.altitude_reference) == ("pressure", "geometric")
    assert (
        geometric.altitude_m.tolist() == pressure.channels["geometric_altitude_m"].tolist() == [*geometric_m]
    )
    assert geometric.channels["pressure_altitude_m"].tolist() == pressure.altitude_m.tolist()
    assert "only pressure altitude" in refusal(CSV.replace("altitude", "alt_baro"), altitude="geometric")


def test_parquet_types(read):
    table = pa.table(
        {
            "flight_id": pa.array([7] * 6, pa.uint8()),
            "timestamp": pa.array(COLUMNS["timestamp"].astype(np.int64), pa.timestamp("s", "Asia/Tokyo")),
            "latitude": COLUMNS["latitude"],
            "longitude": pa.array(COLUMNS["longitude"]).cast(pa.decimal128(12, 7)),
            "altitude": pa.array(COLUMNS["altitude"].astype(str), pa.large_string()),
            "serials": [[1, 2]] * 6,
            "raw": [b"\xff\x00"] * 6,
        }
    )
    flights = read(as_parquet(table)).flights
    assert_same_tracks(flights, read(CSV).flights)
    assert flights.ids.tolist() == ["7"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (HEADER + "\n", "no rows of data"),
        (HEADER, "no rows of data"),
        ("Dear colleague\n", "no format that is known"),
        (CSV.replace("longitude", "x"), "no longitude column"),
        (CSV.replace("altitude", "latitude"), "two columns named 'latitude'"),
        (as_csv(COLUMNS | {"timestamp": "noon"}), "'timestamp' holds values such as 'noon'"),
        (as_csv(COLUMNS | {"latitude": ["47°N"] * 6}), "holds values such as '47°N'"),
        (as_csv(COLUMNS | {"latitude": COLUMNS["latitude"] + 70}), "swapped"),
        (CSV.replace(".", ","), "fields, not 5"),
        (CSV.replace("A1", "Zürich").encode("latin-1"), "UTF-8"),
        (CSV[:-20], "truncated"),
        (as_csv(climb() | {"altitude": climb()["altitude"] / 1000}), "points between thousands"),
        ('```json\n[{"lat": 1, "lon": 2}]\n```', "code fence"),
        (CSV.replace("A1", '"A1', 1), "quote"),
        ("(FPL-TST1-IS\n-A320/M-S/S\n-EPWA1200)", "no coordinates"),
    ],
)
def test_refusals_name_the_cause(refusal, content, cause):
    assert cause in refusal(content)


@pytest.mark.parametrize("pattern", ['%Y%m%d","%H:%M:%S', '%Y-%m-%d 00:00:00","%H:%M:%S'])
def test_other_spellings_of_a_column_of_dates(read, pattern):
    assert read(spelled(pattern).replace("timestamp", "date,time")).flights.start_epoch_s == START_S


def test_a_date_with_seconds_since_midnight(read):
    columns = COLUMNS | {"date": "2026-03-04", "timestamp": COLUMNS["timestamp"] % 86_400}
    assert read(as_csv(columns)).flights.start_epoch_s == START_S


@pytest.mark.parametrize("date", ["2026-03-04", "20260304"])
def test_a_date_alone_is_no_time(read, date):
    report = read(f"date,lat,lon\n{date},1,2\n{date},3,4\n").report
    assert (report.points, report.dimensions, report.unused_columns) == (2, 2, ["date"])


def test_hhmmss_is_not_taken_for_seconds(read, refusal):
    content = spelled("%H%M%S", start_s=START_S + 30)
    assert "HHMMSS or seconds" in refusal(content)
    assert read(content.replace("timestamp", "time_s")).flights.time_s[-1] == 90


def test_sparse_times_of_day_across_midnight(refusal):
    assert "pass midnight" in refusal("time,lat,lon\n23:30,47,8\n23:45,49,8\n00:15,53,8\n")


def test_dates_that_contradict_their_stated_order(refusal):
    content = spelled("%m/%d/%Y %H:%M:%S", start_s=START_S + 20 * 86_400)
    assert "?date_order=month_first" in refusal(content, date_order="day_first")


def test_a_unit_in_the_name_of_the_time_column(read):
    content = as_csv(COLUMNS | {"timestamp": np.arange(6) * 10**10}).replace("timestamp", "timestamp_ns")
    assert read(content).flights.time_s[-1] == 50


@pytest.mark.parametrize("name", ["alt", "altitude_ft", "height", "baro_altitude_ft"])
def test_a_geo_altitude_does_not_make_a_table_metric(read, name):
    content = as_csv(COLUMNS | {"geo_altitude": COLUMNS["altitude"]}).replace("altitude", name, 1)
    assert_same_tracks(read(content).flights, read(CSV).flights)


def test_a_named_altitude_column_wins_over_both_known_ones(read):
    content = as_csv(COLUMNS | {"alt_baro": 1000, "alt_geom": 1100}).replace("altitude", "z", 1)
    assert_same_tracks(read(content, altitude_column="z").flights, read(CSV).flights)


def test_one_lone_point_does_not_make_ids_row_numbers(read):
    assert read("id,lat,lon\na,1,1\na,2,2\nb,3,3\nb,4,4\nc,5,5\n").flights.ids.tolist() == ["a", "b"]
