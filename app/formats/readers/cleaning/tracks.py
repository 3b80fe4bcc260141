"""The rows that are still in use, grouped by flight or aircraft and in order of time."""

from dataclasses import dataclass, field

import numpy as np

from app.core.flights import offsets_of
from app.core.geodesy import distance_and_bearing
from app.core.types import Bools, Floats, Ints


@dataclass
class Tracks:
    """Time and position move with each step of cleaning; the other columns are fetched late, by `rows`."""

    rows: Ints  # (point,) in the file
    offsets: Ints  # (track + 1,) a track may be empty
    longitude_deg: Floats
    latitude_deg: Floats
    time_s: Floats  # the row's number where the file has no times
    values: dict[str, Floats] = field(default_factory=dict)  # by role, once fetched

    def keep(self, wanted: Bools) -> int:
        """Drop the other points, and return how many those were."""
        unwanted = np.flatnonzero(~wanted)
        if len(unwanted):
            self.offsets = self.offsets - np.searchsorted(unwanted, self.offsets)
            for name in ("rows", "longitude_deg", "latitude_deg", "time_s"):
                setattr(self, name, getattr(self, name)[wanted])
            for role in self.values:
                self.values[role] = self.values[role][wanted]
        return len(unwanted)

    def keep_tracks(self, wanted: Bools) -> int:
        return self.keep(np.repeat(wanted, np.diff(self.offsets)))

    def follows(self) -> Bools:
        """Whether each point has one before it in its track."""
        follows = np.ones(len(self.rows) + 1, bool)
        follows[self.offsets] = False
        return follows[:-1]

    def repeats(self, *columns: Floats) -> Bools:
        """Whether each point equals the one before it, in its track, in all these columns."""
        same = self.follows()
        for values in columns:
            same[1:] &= values[1:] == values[:-1]
        return same

    def track_of(self, points: Ints) -> Ints:
        return np.searchsorted(self.offsets, points, side="right") - 1

    def distance_m(self, starts: Ints, ends: Ints) -> Floats:
        longitude, latitude = self.longitude_deg, self.latitude_deg
        return distance_and_bearing(longitude[starts], latitude[starts], longitude[ends], latitude[ends])[0]

    def steps_back(self) -> Bools:
        """Whether each point is earlier than the one before it in its track."""
        back = self.follows()
        back[1:] &= self.time_s[1:] < self.time_s[:-1]
        return back

    def sort_by_time(self) -> None:
        for track in np.unique(self.track_of(np.flatnonzero(self.steps_back()))).tolist():
            span = slice(self.offsets[track], self.offsets[track + 1])
            order = np.argsort(self.time_s[span], kind="stable")
            for values in (self.rows, self.longitude_deg, self.latitude_deg, self.time_s):
                values[span] = values[span][order]


def grouped(keys: np.ndarray, key_count: int, values: dict[str, Floats]) -> Tracks:
    """Make a track of each key's rows, taking time and position out of `values`."""
    is_grouped = bool((keys[1:] >= keys[:-1]).all())
    # NumPy sorts 16-bit keys by radix, several times faster than wider ones.
    narrow = keys.astype(np.uint16) if key_count <= 2**16 else keys
    rows = np.arange(len(keys)) if is_grouped else np.argsort(narrow, kind="stable")

    def take(role: str) -> Floats:
        return np.require(values.pop(role), requirements="W") if is_grouped else values.pop(role)[rows]

    offsets = offsets_of(np.bincount(keys, minlength=key_count))
    time_s = take("time") if "time" in values else rows.astype(float)
    return Tracks(rows, offsets, take("longitude"), take("latitude"), time_s)
