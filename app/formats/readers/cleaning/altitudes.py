"""Chooses between pressure and geometric altitude, and mends the chosen one."""

from typing import cast, get_args

import numpy as np

from app.core.errors import InvalidInputError
from app.core.flights import AltitudeReference
from app.core.types import Bools, Floats
from app.formats.readers.cleaning.spikes import altitude_spikes
from app.formats.readers.cleaning.tracks import Tracks
from app.formats.readers.points import Points

_LOWEST_M, _HIGHEST_M = -1_000.0, 25_000.0
_GROUND_CONTACT_S = 60.0


def choose_altitude(
    points: Points, usual: AltitudeReference, asked: AltitudeReference | None
) -> AltitudeReference:
    """Give the role `altitude` to the wanted column, and return what it measures."""
    values = points.values
    reference = _declared(points) or usual
    if "altitude" in values:
        others = [kind for kind in ("pressure", "geometric") if f"{kind}_altitude" not in values]
        if len(others) == 1 and (reference == "unknown" or f"{reference}_altitude" in values):
            reference = cast(AltitudeReference, others[0])
        if reference == "unknown" and others:
            return asked or reference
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


def blank_spikes(tracks: Tracks, altitude_m: Floats, clock_error_s: float) -> Bools:
    """Set impossible altitudes to NaN, and return which those were."""
    spikes = (altitude_m < _LOWEST_M) | (altitude_m > _HIGHEST_M)
    altitude_m[spikes] = np.nan
    spikes |= altitude_spikes(tracks, altitude_m, clock_error_s)
    altitude_m[spikes] = np.nan
    return spikes


def fill_blanks(tracks: Tracks, altitude_m: Floats, on_ground: Floats | None) -> None:
    """Interpolate in time, and hold the nearest altitude at a track's ends. Every track has some altitude."""
    is_blank = np.isnan(altitude_m)
    blanks = np.flatnonzero(is_blank)
    if not len(blanks):
        return
    track = tracks.track_of(blanks)
    begins = np.append(True, (np.diff(blanks) > 1) | (np.diff(track) > 0))
    run = np.cumsum(begins) - 1
    before, after = blanks[begins][run] - 1, blanks[np.append(begins[1:], True)][run] + 1
    before = np.where(before < tracks.offsets[track], after, before)
    after = np.where(after >= tracks.offsets[track + 1], before, after)
    time_s = tracks.time_s
    share = (time_s[blanks] - time_s[before]) / np.where(
        after > before, time_s[after] - time_s[before], np.inf
    )
    filled_m = altitude_m[before] + share * (altitude_m[after] - altitude_m[before])
    if on_ground is not None:
        # The ground is as high as the lower end of its run, if that was seen soon after or before it.
        lower = np.where(altitude_m[after] < altitude_m[before], after, before)
        edge = np.where(lower > blanks, lower - 1, lower + 1)
        is_near = np.abs(time_s[lower] - time_s[edge]) <= _GROUND_CONTACT_S
        is_ground = (on_ground[blanks] == 1) & ((before == after) | (altitude_m[lower] < 4_600))
        filled_m = np.where(
            is_ground, np.where(is_near, altitude_m[lower], np.minimum(altitude_m[lower], 0)), filled_m
        )
    altitude_m[blanks] = filled_m
