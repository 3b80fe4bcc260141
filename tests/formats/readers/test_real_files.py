"""Other people's files. Expected values are taken from the files' own text."""

from functools import cache

import numpy as np
import pyarrow.parquet
import pytest
from pytest import approx

from app.core.geodesy import distance_and_bearing
from app.core.units import M_PER_FT
from app.formats.reading import ReadOptions, read_flights
from tests.formats.readers.samples import as_zip, epoch
from tests.real_data import real_file

# Format, flights, and the first point's time, latitude, longitude and feet (None: missing or false).
FIRST_POINTS = {
    "flows/EGLL_27L_arrivals.so6": ("so6", 233, "2018-01-01T08:42:50", 49.34202, -9.83334, 35100),
    "flows/EGLL_27R_departures.so6": ("so6", 227, "2018-01-01T10:44:40", 51.47760, -0.48950, 500),
    "flows/ESGG_03_arrivals_1hz.csv": ("csv", 33, "2019-04-04T19:42:08", 57.48, 12.93, 10154),
    "flows/KIAH_KBOS_radar.csv": ("csv", 169, "2013-08-01T00:36:00", 29.95, -95.33333, 1000),
    # 236 callsigns, two of which land and later leave again.
    "flows/paris_quickstart.json.gz": ("traffic", 238, 1633608773, 48.48244, 3.82881, 13650),
    "go_arounds/EBBR_calibration.json.gz": ("traffic", 1, 1544274475, 50.90917, 4.49118, 0),
    "go_arounds/LFBO_EZY158T_two_goarounds.parquet": (
        "opensky",
        1,
        "2017-02-05T15:45:00",
        44.91884,
        1.82000,
        None,
    ),
    "go_arounds/LSZH_noisy_landing.json.gz": ("traffic", 1, 1573494951, 48.16737, 8.51513, 14150),
    "go_arounds/LSZH_noisy_takeoff.json.gz": ("traffic", 1, "2019-11-11T17:35:36", 47.45665, 8.55502, 1525),
    "go_arounds/belevingsvlucht.json.gz": ("traffic", 1, 1527693698, 52.32397, 4.73942, 224),
    "plans/Flight_Points_Actual_extract.csv": ("eurocontrol", 2, "2015-03-01T05:51:00", 49.00972, 2.54778, 0),
    "plans/Flight_Points_Filed_extract.csv": ("eurocontrol", 2, "2015-03-01T05:55:00", 49.00972, 2.54778, 0),
    "plans/ddr2_real_3_segments.so6": ("so6", 1, "2017-12-14T21:49:00", 52.30806, 4.76417, 0),
    "plans/v4_20171215.ALL_FT+": ("allft", 5, "2017-12-15T02:50:00", 47.12194, 51.82139, 0),
    "tracks/A319_AFR91HL.csv": ("traffic", 1, "2018-01-02T19:53:00", 49.08586, 2.34967, 8200),
    "tracks/EGLL_arrivals_positions.csv": ("csv", 37, "2017-08-02T07:23:25", 26.26386, 50.6422, None),
    "tracks/ELY1747.json.gz": ("traffic", 1, 1572773290, 41.79491, 12.24188, 0),
    "tracks/RYR880W_EDDB_LEMD.parquet": ("traffic", 1, "2023-01-05T09:38:27", 52.36796, 13.50807, None),
    "tracks/fr24_KL1300.csv": ("flightradar24", 1, 1513230223, 43.65952, 1.33258, 2905),
    "tracks/fr24_THY9BP.json": ("flightradar24", 1, 1726558281, 41.27553, 28.74796, None),
    "tracks/state_vectors_32_flights.parquet": ("opensky", 32, 1680343201, 34.53539, 134.72585, 22425),
    "tracks/state_vectors_EDW24_ground.parquet": (
        "opensky",
        1,
        "2024-04-06T10:45:11",
        47.45177,
        8.55807,
        None,
    ),
    "tracks/trace_full_ac671b.json": ("readsb", 4, 1738703622.619, 16.77736, -88.03687, 32000),
}


@cache
def reading_of(name, **options):
    return read_flights(real_file(name), ReadOptions(**options))


@pytest.mark.parametrize("name", FIRST_POINTS)
def test_values(name):
    format, count, time, latitude, longitude, altitude_ft = FIRST_POINTS[name]
    flights, report = reading_of(name).flights, reading_of(name).report
    assert (report.format, report.flights, report.skipped) == (format, count, [])
    assert flights.start_epoch_s[0] == (epoch(time) if isinstance(time, str) else time)
    assert (flights.latitude_deg[0], flights.longitude_deg[0]) == approx((latitude, longitude), abs=1e-5)
    assert altitude_ft is None or flights.altitude_m[0] / M_PER_FT == approx(altitude_ft)


@pytest.mark.parametrize("name", FIRST_POINTS)
def test_no_spike_or_jump_is_left(name):
    flights = reading_of(name).flights
    within = np.diff(flights.flight_of_point) == 0
    longitude, latitude, step_s = flights.longitude_deg, flights.latitude_deg, np.diff(flights.time_s)[within]
    step_m = distance_and_bearing(longitude[:-1], latitude[:-1], longitude[1:], latitude[1:])[0][within]
    assert step_s.min() > 0
    assert (step_m / (step_s + 60)).max() < 500
    assert (np.abs(np.diff(flights.altitude_m))[within] / (step_s + 5)).max() < 50
    assert flights.altitude_m.max() < 46_000 * M_PER_FT


@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("flows/ESGG_03_arrivals_1hz.csv", 22_713),
        ("flows/KIAH_KBOS_radar.csv", 16_430),
        ("plans/Flight_Points_Filed_extract.csv", 50),
        ("plans/v4_20171215.ALL_FT+", 299),
        ("tracks/fr24_THY9BP.json", 634),
    ],
)
def test_rounded_sparse_and_planned_points_all_stay(name, points):
    assert (reading_of(name).report.points, reading_of(name).report.dropped) == (points, {})


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("plans/DLH4EL.txt", "has no coordinates"),
        ("plans/Flights_extract.csv", "holds no positions"),
        ("tracks/A320_fdr_traffic.json.gz", "holds no positions"),
        ("tracks/EGLL_arrivals_flights.csv", "holds no positions"),
    ],
)
def test_files_without_positions(refusal, name, cause):
    assert cause in refusal(real_file(name).read_bytes())


@pytest.mark.parametrize(
    ("points", "listing", "types"),
    [
        ("plans/Flight_Points_Filed_extract.csv", "plans/Flights_extract.csv", ["A319", "A321"]),
        ("tracks/EGLL_arrivals_positions.csv", "tracks/EGLL_arrivals_flights.csv", ["A332"]),
    ],
)
def test_types_from_a_second_file(read, points, listing, types):
    flights = read(as_zip(real_file(points).read_bytes(), real_file(listing).read_bytes())).flights
    assert flights.labels["aircraft"][: len(types)].tolist() == types


@pytest.mark.parametrize(
    ("name", "cost_index", "takeoff_kg", "fuel_kg", "duration_s", "elevations_ft"),
    [
        ("A20N_UUEE_ULLI.json", 10, 61876, 2179, 3991, (630, 79)),
        ("A319_EGGW_EGPH.json", 4, 56660, 2092, 3061, (527, 136)),
        ("A320_EDDF_EDDL.xml", 6, 65904, 1683, 2233, (364, 147)),
        ("A320_LFBO_LFPO.json", 11, 61139, 2684, 4073, (499, 291)),
        ("A320_OMAA_OMDB.xml", 5, 67515, 1515, 2077, (83, 62)),
        ("A35K_LFPO_KMIA.json", 15, 256244, 57311, 33974, (291, 9)),
        ("B738_LEBL_LCLK.json", 80, 76131, 10435, 13720, (14, 11)),
        ("B763_EYVI_EKCH.xml", 50, 150314, 6935, 5111, (649, 17)),
        ("MD11_LEBL_LQSA.xml", 46, 191235, 12002, 6366, (14, 1708)),
    ],
)
def test_simbrief(name, cost_index, takeoff_kg, fuel_kg, duration_s, elevations_ft):
    flights = reading_of(f"plans/simbrief/{name}").flights
    stated = [flights.stated[key][0] for key in ("cost_index", "takeoff_mass_kg", "trip_fuel_kg")]
    assert stated == approx([cost_index, takeoff_kg, fuel_kg], abs=0.5)
    assert "_".join(flights.labels[key][0] for key in ("aircraft", "origin", "destination")) == name[:14]
    assert (flights.time_s[-1], *flights.altitude_m[[0, -1]] / M_PER_FT) == approx(
        (duration_s, *elevations_ft)
    )
    assert all(np.isfinite(values).all() for values in flights.channels.values())


def test_particulars():
    labels = reading_of("tracks/A319_AFR91HL.csv").flights.labels
    assert (labels["icao24"][0], labels["aircraft"][0]) == ("3946e9", "A319")
    legs = reading_of("tracks/trace_full_ac671b.json").flights  # readsb's own flags mark the same legs
    assert legs.start_epoch_s - legs.start_epoch_s[0] == approx([0, 22588.92, 63201.31, 74789.82])
    assert reading_of("plans/v4_20171215.ALL_FT+", profile="flown").flights.point_counts[0] == 94
    assert reading_of("go_arounds/LSZH_noisy_takeoff.json.gz").flights.altitude_m[:50].max() < 500


@pytest.mark.parametrize("name", ["go_arounds_at_gates.parquet", "go_arounds_by_time.csv"])
def test_zurich_keeps_every_point(name):
    reading = reading_of(f"zurich/{name}")
    assert reading.flights.point_counts.tolist() == [30] * 407
    assert reading.report.mended["altitude_spike"] < 10


def test_zurich_gps_altitude_is_found_to_be_in_metres():
    reading = reading_of("zurich/go_arounds_at_gates.parquet", altitude="geometric")
    assert (reading.flights.altitude_m[0], reading.report.units["altitude"]) == (approx(1150.62), "m")
    assert reading.flights.channels["pressure_altitude_m"][0] == approx(3525 * M_PER_FT)


def test_published_samples_are_read_exactly():
    name = "zurich/published_samples/mvn_points.parquet"
    table, flights = pyarrow.parquet.read_table(real_file(name)), reading_of(name).flights
    assert flights.ids.tolist() == [str(index) for index in range(1000)]
    assert flights.latitude_deg.tolist() == table["latitude"].to_pylist()


@pytest.mark.parametrize("name", ["flows/KIAH_KBOS_radar.csv", "tracks/A319_AFR91HL.csv"])
def test_real_feet_are_not_taken_for_metres(refusal, name):
    assert "altitude_unit=ft" in refusal(real_file(name).read_text().replace("altitude", "altitude_m", 1))
