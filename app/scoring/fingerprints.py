"""Recognise a flight by its path, whatever its name, its file's format or its sampling.

A fingerprint is a few fixed random mixtures of a flight's coordinates: close flights have close prints, but
a print does not give the path back. Versions store them, so the recipe must stay as it is.
"""

import numpy as np

from app.core.curves import spaced
from app.core.geodesy import EQUATORIAL_RADIUS_M, Plane, unit_vectors
from app.core.types import Floats, Ints
from app.scoring.distances import nearest
from app.scoring.tracks import FlightSource, batches

WIDTH = 16
_POINTS, _END_COLUMNS = 16, 3
_ROUNDING_M = 2.0
_MUCH_NEARER = 0.3


def fingerprints(flights: FlightSource) -> Floats:
    """(flight, WIDTH), in metres: the first columns mix a flight's two ends, the others its whole path."""
    prints = []
    for batch in batches(flights):
        plane = Plane.around(batch.longitude_deg, batch.latitude_deg)
        outline = spaced(batch, _POINTS, "distance", plane)
        places_m = EQUATORIAL_RADIUS_M * unit_vectors(*plane.unproject(outline.x_m, outline.y_m))
        prints.append(
            np.hstack([_mix(places_m[:, [0, -1]], _END_COLUMNS), _mix(places_m, WIDTH - _END_COLUMNS)])
        )
    return np.vstack(prints)


def find(prints: Floats, among: Floats) -> Ints:
    """Each print's index in `among`, or -1.

    The same flight has the same ends, and a path that is the same or, if it was resampled, much nearer
    than any other.
    """
    gap_m, index = nearest(prints, among)
    next_gap_m, _ = nearest(prints, among, excluding=index)
    ends_gap_m = np.linalg.norm((prints - among[index])[:, :_END_COLUMNS], axis=1)
    same = (ends_gap_m < _ROUNDING_M) & (gap_m < np.maximum(_ROUNDING_M, _MUCH_NEARER * next_gap_m))
    return np.where(same, index, -1)


def _mix(places_m: Floats, columns: int) -> Floats:
    rows = places_m.reshape(len(places_m), -1)
    # Sines of squares look random, and unlike a random generator they are the same in every release.
    weights = np.sin(np.arange(1, rows.shape[1] * columns + 1) ** 2).reshape(-1, columns)
    return rows @ (weights / np.linalg.norm(weights))
