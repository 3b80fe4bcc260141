import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from app.core.units import M_PER_FT, MS_PER_KT
from tests.formats.readers.samples import M_PER_DEGREE, START_S, as_csv, climb, joined, rows_of

ADDRESS = {"icao24": "4b1901"}


def spoilt(columns, name, where, value):
    values = columns[name].copy()
    values[where] = value
    return columns | {name: values}


def without(columns, where):
    return {name: np.delete(values, where) for name, values in columns.items()}


def test_bad_rows_and_flights_are_counted(read, refusal):
    rows = rows_of(climb(10) | {"flight_id": "good"})
    rows[2]["latitude"], rows[4]["altitude"], rows[6]["timestamp"] = "NaN", None, None
    lone, blind = (
        rows[0] | {"flight_id": "lone"},
        [row | {"flight_id": "blind", "altitude": None} for row in rows[:2]],
    )
    reading = read(
        [
            *rows,
            rows[1],
            rows[7] | {"longitude": 8.54},
            rows[3] | {"latitude": 95},
            rows[5] | {"flight_id": ""},
            lone,
            *blind,
        ]
    )
    assert reading.flights.time_s.tolist() == [0, 10, 30, 40, 50, 70, 80, 90]
    assert reading.flights.altitude_m[3] == approx(3000 * M_PER_FT)
    once = [
        "no_flight_id",
        "no_position",
        "position_out_of_range",
        "no_time",
        "duplicate_time",
        "duplicate_row",
    ]
    assert reading.report.dropped == dict.fromkeys(once, 1) | {"in_skipped_flight": 3}
    assert reading.report.mended == {"missing_altitude": 1}
    reasons = {skip.flight: skip.reason for skip in reading.skipped}
    assert reasons == {"lone": "it has only one distinct point", "blind": "it has no altitude"}
    assert "only one distinct point" in refusal([lone])


@given(st.sampled_from([1, 5, 20]), st.integers(0, 115), st.integers(1, 5), st.sampled_from([-1, 1]))
def test_spikes_of_any_length_and_place(read, step_s, first, length, sign):
    clean, where = climb(120, step_s, rate_fpm=300), slice(first, first + length)
    reading = read(as_csv(spoilt(clean, "altitude", where, clean["altitude"][where] + sign * 30_000)))
    assert (reading.report.points, reading.report.mended) == (120, {"altitude_spike": length})
    assert reading.flights.altitude_m / M_PER_FT == approx(clean["altitude"], abs=5 * step_s * length + 1e-6)
    reading = read(as_csv(spoilt(clean, "longitude", where, 8.5 + sign)))
    assert reading.report.dropped == {"position_jump": length}
    assert reading.flights.latitude_deg.tolist() == without(clean, where)["latitude"].tolist()


def test_a_modest_spike_in_sparse_data(read):
    clean = climb(30, 20, rate_fpm=0)
    for where in (0, 15, 27, 29):
        assert read(as_csv(spoilt(clean, "altitude", where, 4500))).flights.altitude_m == approx([609.6] * 30)


@pytest.mark.parametrize(
    "columns",
    [
        climb(200, 1, speed_ms=330, rate_fpm=7000),
        climb(20, 1800, speed_ms=250, latitude=-40, rate_fpm=0) | {"altitude": np.resize([0, 39000], 20)},
        climb(60) | {"latitude": np.full(60, 89.5), "longitude": (np.arange(60) + 330.0123) % 360 - 180},
        climb(60, 1, speed_ms=70)
        | {"latitude": climb(60, 1, speed_ms=70)["latitude"].round(3), "longitude": 8.5},
    ],
    ids=["fast and steep", "sparse", "polar antimeridian", "rounded"],
)
def test_clean_tracks_come_through_unchanged(read, columns):
    reading = read(as_csv(columns | {"flight_id": "a"}))
    assert (reading.report.dropped, reading.report.mended) == ({}, {})
    assert reading.flights.latitude_deg.tolist() == columns["latitude"].tolist()


def test_a_false_ground_flag_does_not_pull_a_flight_down(read):
    clean = climb(step_s=60)
    flights = read(as_csv(spoilt(clean, "altitude", 5, 0) | {"onground": np.arange(40) == 5})).flights
    assert flights.altitude_m / M_PER_FT == approx(clean["altitude"])


def test_stale_positions_go_and_gaps_are_reported(read):
    clean = climb(600, 1)
    reading = read(as_csv(spoilt(clean, "latitude", slice(100, 500), clean["latitude"][99]) | ADDRESS))
    assert (reading.report.flights, reading.report.dropped) == (1, {"stale_position": 400})
    assert (reading.report.long_gaps, reading.report.longest_gap_s) == (1, 401)
    assert read(as_csv(spoilt(clean, "altitude", 9, 50_000)), clean=False).report.mended == {}


def then(columns, pause_s=10, on_ground=False, points=40, speed_ms=100, flown_m=1000):
    """Go on from a track's end after a pause, at the altitude where it ended."""
    start_s, latitude = columns["timestamp"][-1] + pause_s, columns["latitude"][-1] + flown_m / M_PER_DEGREE
    more = climb(points, 10, start_s, speed_ms, latitude) | {"onground": np.full(points, on_ground)}
    return joined(columns, more | {"altitude": np.full(points, columns["altitude"][-1])})


LOW = climb(rate_fpm=0) | {"onground": np.zeros(40, bool)}
HIGH = LOW | {"altitude": np.full(40, 35_000.0)}
TURNAROUND = then(then(LOW, on_ground=True, speed_ms=3, flown_m=30), flown_m=30)


@pytest.mark.parametrize(
    ("columns", "flights"),
    [
        (TURNAROUND, 2),
        ({name: values for name, values in TURNAROUND.items() if name != "onground"}, 2),
        (then(LOW, pause_s=1800), 2),
        (then(HIGH, pause_s=3600, flown_m=100_000), 2),
        (then(HIGH, pause_s=5 * 3600, flown_m=900_000), 2),
        (then(HIGH, pause_s=4 * 3600, flown_m=3_300_000), 1),
        (then(HIGH, pause_s=1500, flown_m=150_000), 1),
        (then(LOW, pause_s=700), 1),
        (then(then(LOW, on_ground=True, points=3)), 1),
        (then(then(LOW, speed_ms=3, flown_m=30), flown_m=30), 1),
    ],
    ids=[
        *(
            "turnaround",
            "turnaround without flags",
            "unseen turnaround",
            "unseen from high up",
            "hours of silence",
        ),
        *("ocean crossing", "gap in cruise", "unseen circuit", "touch and go", "hover"),
    ],
)
def test_when_a_day_is_split(read, columns, flights):
    report = read(as_csv(columns | ADDRESS)).report
    assert (report.flights, report.dropped) == (flights, {})
    assert read(as_csv(columns | ADDRESS | {"flight_id": "a"})).report.flights == 1


def test_a_garbled_callsign_is_outvoted(read):
    callsigns = ["", "S#R1", *["SWR1"] * 30, *["SWR1X"] * 8, *["SWR1"] * 40]
    flights = read(as_csv(then(LOW, pause_s=9000) | ADDRESS | {"callsign": callsigns})).flights
    assert (flights.ids.tolist(), flights.point_counts.tolist()) == (["SWR1", "SWR1_2"], [40, 40])


def test_mixed_flights_need_an_id(read, refusal):
    assert read(as_csv(joined(climb(), climb()))).report.dropped == {"duplicate_row": 40}
    assert "id_column" in refusal(as_csv(joined(climb(), climb(latitude=48))))
    assert "id_column" in refusal(as_csv(joined(climb(), climb(latitude=48, start_s=START_S + 5))))


CLIMB = climb() | {"groundspeed": 100 / MS_PER_KT, "vertical_rate": 1500}
CRUISE = climb(speed_ms=230, rate_fpm=0)
QUANTISED = climb() | {"altitude": (climb()["altitude"] * M_PER_FT).round()}


@pytest.mark.parametrize(
    ("columns", "option", "unit"),
    [
        (CLIMB | {"altitude": CLIMB["altitude"] * M_PER_FT}, "altitude_unit", "m"),
        (CLIMB | {"groundspeed": 100}, "speed_unit", "m/s"),
        (CLIMB | {"groundspeed": 360}, "speed_unit", "km/h"),
        (CLIMB | {"vertical_rate": 7.62}, "vertical_rate_unit", "m/s"),
        (CRUISE | {"altitude": 11_000}, "altitude_unit", "m"),
        (CRUISE | {"altitude": 350}, "altitude_unit", "fl"),
        (CRUISE | {"altitude_m": 35_000, "altitude": ""}, "altitude_unit", "ft"),
        (QUANTISED, "altitude_unit", "m"),
    ],
)
def test_units_that_contradict_the_motion(read, refusal, columns, option, unit):
    content = as_csv({name: values for name, values in columns.items() if not isinstance(values, str)})
    assert f"?{option}={unit}," in refusal(content)
    assert read(content, **{option: unit}).report.mended == {}


def test_times_in_days_are_refused(refusal):
    assert "speeds of about" in refusal(
        as_csv(climb(step_s=60) | {"timestamp": 46_000 + np.arange(40) / 1440})
    )


@pytest.mark.parametrize("points", [2, 3, 30])
@pytest.mark.parametrize(("speed_ms", "rate_fpm"), [(600, 0), (100, 18_000)])
def test_motion_that_is_steadily_fast_is_no_spike(read, points, speed_ms, rate_fpm):
    columns = climb(points, 10 if speed_ms > 100 else 5, speed_ms=speed_ms, rate_fpm=rate_fpm)
    reading = read(as_csv(columns))
    assert (reading.report.points, reading.report.dropped, reading.report.mended) == (points, {}, {})


def test_a_fast_low_flight_in_steps_of_25_ft_is_in_feet(read):
    columns = climb(speed_ms=230) | {"altitude": 9000 + 25.0 * np.arange(40)}
    assert read(as_csv(columns)).flights.altitude_m[0] == approx(9000 * M_PER_FT)


def test_a_glider_in_a_thermal_has_not_landed(read):
    columns = {name: values for name, values in TURNAROUND.items() if name != "onground"}
    columns["altitude"] = 2000 + 60.0 * np.clip(np.arange(120) - 40, 0, 40)
    assert read(as_csv(columns | ADDRESS)).report.flights == 1


def test_a_row_without_one_name_goes_by_the_next(read):
    named = joined(climb(), climb(latitude=48)) | {"callsign": np.repeat(["A1", "B2"], 40)}
    reading = read(as_csv(named | {"registration": np.repeat(["HB-JLT", ""], 40)}))
    assert (reading.flights.ids.tolist(), reading.report.dropped) == (["A1", "B2"], {})


def test_flights_that_share_a_callsign_and_a_clock_are_not_merged(refusal):
    assert "id_column" in refusal(as_csv(joined(climb(), climb(latitude=48)) | {"callsign": "A1"}))


def test_a_table_of_waypoints_keeps_off_block_and_take_off(read):
    columns = climb(10, 60)
    taxied = {name: np.append(values[0], values) for name, values in columns.items()}
    taxied["timestamp"][0] -= 600
    assert read(as_csv(taxied)).flights.time_s[:3].tolist() == [0, 600, 660]


def test_ground_far_from_the_last_altitude_is_at_the_airports_elevation(read):
    rows = [(0, 40.1, 9000), (60, 40.05, 8100), (120, 40.0, 7200), (300, 39.87, 0), (330, 39.865, 0)]
    columns = dict(zip(("timestamp", "latitude", "altitude"), np.array(rows).T, strict=True))
    flights = read(as_csv(columns | {"longitude": -104.6962, "onground": columns["altitude"] == 0})).flights
    assert flights.altitude_m[-2:] / M_PER_FT == approx([5350, 5350], abs=100)  # Denver
