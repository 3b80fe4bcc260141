"""Chooses between pressure and geometric altitude, and mends the chosen one."""

from typing import cast, get_args

import numpy as np

from app.core.airports import field_elevations_m
from app.core.errors import InvalidInputError
from app.core.flights import AltitudeReference
from app.formats.readers.cleaning.spikes import altitude_spikes
from app.formats.readers.cleaning.tracks import Tracks
from app.formats.readers.columns import ALTITUDE_ROLES
from app.formats.readers.options import ReadOptions
from app.formats.readers.points import Points

_LOWEST_M, _HIGHEST_M = -1_000.0, 25_000.0
_AIRPORT_RADIUS_M = 4_000.0
_ROLLING_MS = 50.0


def choose_altitude(points: Points, usual: AltitudeReference, options: ReadOptions) -> AltitudeReference:
    """Give the role `altitude` to the wanted column, and return what it measures."""
    values, asked = points.values, options.altitude
    reference = _declared(points) or usual
    if "altitude" in values:
        others = [kind for kind in ("pressure", "geometric") if f"{kind}_altitude" not in values]
        if len(others) == 1 and (reference == "unknown" or f"{reference}_altitude" in values):
            reference = cast(AltitudeReference, others[0])
        is_a_named_third = not others and options.altitude_column
        if is_a_named_third or (reference == "unknown" and others):
            return asked or "unknown"
        points.rename("altitude", f"{reference}_altitude" if others else None)
    present = [kind for kind in get_args(AltitudeReference) if f"{kind}_altitude" in values]
    if not present:
        return "unknown"
    if asked and asked not in present:
        raise InvalidInputError(f"The file has only {present[0]} altitude. Leave out ?altitude={asked}.")
    chosen = asked or (reference if reference in present else present[0])
    points.rename(f"{chosen}_altitude", "altitude")
    return chosen


def _declared(points: Points) -> AltitudeReference | None:
    """What the file itself says, as the service's own files do."""
    coded = points.texts.pop("altitude_reference", None)
    named = set() if coded is None else set(coded.words) & {"pressure", "geometric"}
    if len(named) > 1:
        raise InvalidInputError("The file mixes pressure and geometric altitudes. Send each kind on its own.")
    return named.pop() if named else None


def blank_spikes(tracks: Tracks, clock_error_s: float) -> int:
    """Set impossible altitudes of either kind to NaN, and return how many the chosen kind had."""
    counts = {}
    for role in tracks.values.keys() & ALTITUDE_ROLES:
        altitude_m = tracks.values[role]
        out_of_range = (altitude_m < _LOWEST_M) | (altitude_m > _HIGHEST_M)
        altitude_m[out_of_range] = np.nan
        spikes = altitude_spikes(tracks, altitude_m, clock_error_s)
        altitude_m[spikes] = np.nan
        counts[role] = int(out_of_range.sum() + spikes.sum())
    return counts.get("altitude", 0)


def fill_blanks(tracks: Tracks) -> int:
    """Interpolate in time, hold the nearest altitude at a track's ends, and return how many were filled."""
    altitude_m, on_ground = tracks.values.get("altitude", np.empty(0)), tracks.values.get("on_ground")
    blanks = np.flatnonzero(np.isnan(altitude_m))
    if not len(blanks):
        return 0
    track = tracks.track_of(blanks)
    begins = np.append(True, (np.diff(blanks) > 1) | (np.diff(track) > 0))
    run = np.cumsum(begins) - 1
    # The known points on either side of each run of blanks. At a track's end, both are the same one.
    before, after, track = blanks[begins] - 1, blanks[np.append(begins[1:], True)] + 1, track[begins]
    before = np.where(before < tracks.offsets[track], after, before)
    after = np.where(after >= tracks.offsets[track + 1], before, after)
    span_s = np.where(after > before, tracks.time_s[after] - tracks.time_s[before], np.inf)
    climb_ms = (altitude_m[after] - altitude_m[before]) / span_s
    filled_m = altitude_m[before][run] + climb_ms[run] * (tracks.time_s[blanks] - tracks.time_s[before][run])
    if on_ground is not None:
        # The ground is as high as the run's lower neighbour, if that was seen at the same airport.
        lower = np.where(climb_ms < 0, after, before)
        is_near = (
            tracks.distance_m(lower, np.where(lower > blanks[begins], lower - 1, lower + 1))
            <= _AIRPORT_RADIUS_M
        )
        flew_through = tracks.distance_m(before, after) > _ROLLING_MS * span_s  # the flags were false
        grounded = (on_ground[blanks] == 1) & ~flew_through[run]
        filled_m[grounded] = altitude_m[lower][run[grounded]]
        if (far := grounded & ~is_near[run]).any():
            field_m = field_elevations_m(tracks.longitude_deg[blanks[far]], tracks.latitude_deg[blanks[far]])
            filled_m[far] = np.minimum(filled_m[far], np.nan_to_num(field_m))
    altitude_m[blanks] = filled_m
    return len(blanks)
