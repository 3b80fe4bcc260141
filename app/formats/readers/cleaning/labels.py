"""One text a flight from a text a row, and names for flights that have none."""

import numpy as np

from app.core.flights import texts
from app.core.names import UniqueNames
from app.core.types import Ints, Texts
from app.formats.readers.cleaning.tracks import Tracks
from app.formats.readers.columns import TEXT_ROLES
from app.formats.readers.points import Coded

_CASES = {"icao24": str.lower, "aircraft": str.upper, "origin": str.upper, "destination": str.upper}


def flight_labels(tracks: Tracks, columns: dict[str, Coded]) -> dict[str, Texts]:
    """A known label takes its commonest value, which outvotes a garbled one. Another must be constant."""
    labels = {}
    for name, coded in columns.items():
        codes, is_constant = _commonest(tracks, coded.codes[tracks.rows], len(coded.words))
        if codes.any() and (is_constant or name in TEXT_ROLES):
            labels[name] = texts(in_usual_case(name, word) for word in coded.words[codes])
    return labels | {"flight_id": _names(labels, len(tracks.offsets) - 1)}


def in_usual_case(role: str, word: str) -> str:
    return _CASES.get(role, str)(word)


def _commonest(tracks: Tracks, codes: np.ndarray, word_count: int) -> tuple[Ints, bool]:
    starts = np.flatnonzero(~tracks.repeats(codes))
    lengths = np.diff(starts, append=len(codes))
    given = codes[starts] > 0
    starts, lengths = starts[given], lengths[given]
    pairs, pair_of_run = np.unique(tracks.track_of(starts) * word_count + codes[starts], return_inverse=True)
    track, code = np.divmod(pairs, word_count)
    order = np.lexsort((-np.bincount(pair_of_run, lengths), track))
    labelled, winners = np.unique(track[order], return_index=True)
    commonest = np.zeros(len(tracks.offsets) - 1, np.int64)
    commonest[labelled] = code[order][winners]
    return commonest, len(labelled) == len(pairs)


def _names(labels: dict[str, Texts], count: int) -> Texts:
    """The first of id, callsign, address and registration that each flight has, made unique."""
    names = np.full(count, "", object)
    for role in ("flight_id", "callsign", "icao24", "registration"):
        names = np.where(names == "", labels.get(role, ""), names)
    unique = UniqueNames()
    return texts(unique(name or "flight") for name in names)
