"""The steps from `Points` to `Flights`, in order."""

import numpy as np

from app.core.errors import InvalidInputError, TooLargeError
from app.core.flights import AltitudeReference, Flights, texts
from app.core.types import Bools, Floats
from app.formats.readers.cleaning import altitudes, positions
from app.formats.readers.cleaning.labels import flight_labels, flight_names
from app.formats.readers.cleaning.splitting import split_into_flights
from app.formats.readers.cleaning.tracks import Tracks, grouped
from app.formats.readers.cleaning.unit_checks import check_units
from app.formats.readers.columns import STATED_ROLES, Dialect
from app.formats.readers.limits import MAX_FLIGHTS
from app.formats.readers.options import ReadOptions
from app.formats.readers.points import Coded, Points
from app.formats.readers.table import Tally
from app.formats.readers.times import EARLIEST_EPOCH_S

_CHANNELS = {
    "pressure_altitude": "pressure_altitude_m",
    "geometric_altitude": "geometric_altitude_m",
    "on_ground": "on_ground",
    "ground_speed": "ground_speed_ms",
    "track": "track_deg",
    "vertical_rate": "vertical_rate_ms",
    "wind_east": "wind_east_ms",
    "wind_north": "wind_north_ms",
    "temperature": "temperature_k",
}


def assemble(points: Points, dialect: Dialect, options: ReadOptions, tally: Tally) -> Flights:
    """Make flights of the rows. `points` is used up."""
    is_timed = "time" in points.values
    _mark_ground(points, dialect)
    reference = altitudes.choose_altitude(points, dialect.altitude_reference, options.altitude)
    key_role, keys = _keys(points, dialect)
    tracks = grouped(keys.codes, len(keys.words), points.values)
    if key_role:
        tally.dropped["no_flight_id"] += tracks.keep(np.arange(len(tracks.rows)) >= tracks.offsets[1])
    had_rows = np.diff(tracks.offsets) > 0
    positions.drop_incomplete(tracks, tally)
    for name in keys.words[had_rows & (np.diff(tracks.offsets) == 0)]:
        tally.skip(name or "flight", "none of its rows has a position and a time")
    if not len(tracks.rows):
        raise tally.nothing_left()

    if is_timed:
        _order(tracks, keys, dialect, tally)
        if options.clean and not dialect.is_plan:
            check_units(tracks, points, options)
            positions.drop_noise(tracks, tally)
        _refuse_mixed_flights(tracks, key_role, tally)
    rows = tracks.rows
    values = {role: points.values.pop(role)[rows] for role in list(points.values)}
    spikes = np.zeros(len(rows), bool)
    if is_timed and options.clean and (dialect.has_level_spikes or not dialect.is_plan):
        for role in values.keys() & {"altitude", "pressure_altitude", "geometric_altitude"}:
            found = altitudes.blank_spikes(tracks, values[role], positions.clock_error_s(tracks))
            spikes = found if role == "altitude" else spikes
    if is_timed and key_role != "flight_id" and not dialect.is_one_flight:
        tracks.offsets = split_into_flights(tracks, values.get("altitude"), values.get("on_ground"))
    tracks.offsets = np.unique(tracks.offsets)

    labels = flight_labels(tracks, points.texts)
    names = flight_names(labels, len(tracks.offsets) - 1)
    usable = _usable(tracks, names, values.get("altitude"), tally)
    if not usable.all():
        kept = np.repeat(usable, np.diff(tracks.offsets))
        tally.dropped["in_skipped_flight"] += tracks.keep(kept)
        tracks.offsets, spikes = np.unique(tracks.offsets), spikes[kept]
        values = {role: values.pop(role)[kept] for role in list(values)}
    if "altitude" in values:
        tally.mended["altitude_spike"] += int(spikes.sum())
        tally.mended["missing_altitude"] += int(np.isnan(values["altitude"]).sum() - spikes.sum())
        altitudes.fill_blanks(tracks, values["altitude"], values.get("on_ground"))
    labels = {name: label[usable] for name, label in labels.items() if name != "flight_id"}
    if options.aircraft:
        given = labels.get("aircraft", [""] * usable.sum())
        labels["aircraft"] = texts(aircraft or options.aircraft.upper() for aircraft in given)
    return _flights(tracks, names[usable], labels, values, reference, is_timed)


def _mark_ground(points: Points, dialect: Dialect) -> None:
    """Some sources write altitude 0 for an aircraft on the ground, however high the airport lies."""
    values = points.values
    if "altitude" not in values or dialect.is_plan:
        return
    if dialect.zero_is_ground:
        values["on_ground"] = (values["altitude"] == 0).astype(float)
    if "on_ground" in values:
        flagged = (values["on_ground"] == 1) & (values["altitude"] == 0)
        if flagged.sum() > 0.9 * (values["on_ground"] == 1).sum() and not flagged.all():
            values["altitude"][flagged] = np.nan


def _keys(points: Points, dialect: Dialect) -> tuple[str | None, Coded]:
    """The column that tells flights, or else aircraft, apart."""
    columns = points.texts
    if (plain := columns.pop("id", None)) and len(plain.words) <= len(points):  # else it numbers the rows
        columns.setdefault("flight_id", plain)
    roles = ["flight_id"] if dialect.is_one_flight else ["flight_id", "icao24", "registration", "callsign"]
    role = next((role for role in roles if role in columns), None)
    if role is None:
        return None, Coded(np.zeros(len(points), np.int32), texts([""]))
    if len(columns[role].words) > MAX_FLIGHTS:
        raise TooLargeError(f"The file has over {MAX_FLIGHTS:,} flights. Split it by day or by area.")
    return role, columns[role]


def _order(tracks: Tracks, keys: Coded, dialect: Dialect, tally: Tally) -> None:
    if dialect.is_in_order:
        faulty = np.zeros(len(keys.words), bool)
        faulty[tracks.running_backwards()] = True
        for name in keys.words[faulty]:
            tally.skip(name, "its time runs backwards")
        tally.dropped["in_skipped_flight"] += tracks.keep(np.repeat(~faulty, np.diff(tracks.offsets)))
    tracks.sort_by_time()
    if dialect.is_plan:
        positions.part_tied_times(tracks, tally)
    positions.drop_repeated_times(tracks, tally)
    if not len(tracks.rows):
        raise tally.nothing_left()


def _refuse_mixed_flights(tracks: Tracks, key_role: str | None, tally: Tally) -> None:
    clashes = tally.dropped["duplicate_time"] + tally.dropped["position_jump"]
    if key_role is None and clashes > len(tracks.rows) / 4:
        raise InvalidInputError(
            f"{clashes:,} rows repeat a time or jump away, as if several flights were mixed, and no column "
            "tells flights apart. Add a flight_id column, or name it with ?id_column=."
        )


def _usable(tracks: Tracks, names: np.ndarray, altitude_m: Floats | None, tally: Tally) -> Bools:
    faults = {"it has only one distinct point": np.diff(tracks.offsets) < 2}
    if altitude_m is not None:
        faults["it has no altitude"] = np.logical_and.reduceat(np.isnan(altitude_m), tracks.offsets[:-1])
    usable = np.ones(len(names), bool)
    for reason, faulty in faults.items():
        for name in names[faulty & usable]:
            tally.skip(name, reason)
        usable &= ~faulty
    if not usable.any():
        raise tally.nothing_left()
    return usable


def _flights(
    tracks: Tracks,
    names: np.ndarray,
    labels: dict[str, np.ndarray],
    values: dict[str, Floats],
    reference: AltitudeReference,
    is_timed: bool,
) -> Flights:
    firsts = tracks.offsets[:-1]
    start_s = tracks.time_s[firsts]
    tracks.time_s -= np.repeat(start_s, np.diff(tracks.offsets))
    return Flights(
        ids=names,
        offsets=tracks.offsets,
        longitude_deg=tracks.longitude_deg,
        latitude_deg=tracks.latitude_deg,
        time_s=tracks.time_s.round(6, out=tracks.time_s) if is_timed else None,
        altitude_m=values.get("altitude"),
        altitude_reference=reference,
        start_epoch_s=start_s if is_timed and start_s.max() >= EARLIEST_EPOCH_S else None,
        channels={channel: values[role] for role, channel in _CHANNELS.items() if role in values},
        labels=labels,
        stated={role: values[role][firsts] for role in STATED_ROLES if role in values},
    )
