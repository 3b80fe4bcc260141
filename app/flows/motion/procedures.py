"""What flights share exactly, and samples must too: runways, published tracks and assigned levels."""

import numpy as np

from app.core.types import Bools, Floats

_CLOSEST_SHARE = 0.17
_TIE = 0.02  # for each neighbour: the fewer they are, the closer a match must be to be no accident
_SAME_LEVEL_M = 8.0


def stay_on_shared_tracks(nodes_m: Floats, wanted: Floats) -> None:
    """Where some neighbours fly a flight's very line, shrink the others' (flight, neighbour, node) pull."""
    ahead = np.exp(1j * np.angle(np.gradient(nodes_m[..., 0] + 1j * nodes_m[..., 1], axis=1)))[:, None]
    offset_m = (wanted[..., 0] + 1j * wanted[..., 1]) / ahead
    offset_m = ahead * (_held(offset_m.real) + 1j * _held(offset_m.imag))
    wanted[..., 0], wanted[..., 1] = offset_m.real, offset_m.imag


def assigned_levels(altitude_m: Floats, differences_m: Floats) -> Bools:
    """(flight, node) level flight, if the flow's levels are those of a scheme, as in cruise."""
    flat = np.abs(np.diff(altitude_m, prepend=np.inf, append=np.inf)) < _SAME_LEVEL_M
    level = flat[:, 1:] | flat[:, :-1]
    ties = (np.abs(differences_m) < _SAME_LEVEL_M).mean(axis=1)[level]
    return level & (ties.sum() > _CLOSEST_SHARE * len(ties))


def _held(offsets_m: Floats) -> Floats:
    """The offsets as they are where they spread evenly; nil where some are nil beside the rest."""
    padded_m = np.pad(np.abs(offsets_m), [(0, 0), (0, 0), (1, 1)], "edge")
    apart_m = np.maximum(np.maximum(padded_m[..., :-2], padded_m[..., 2:]), padded_m[..., 1:-1])
    apart_m[..., [0, -1]] = padded_m[..., [0, -1]]  # elsewhere a mere crossing must not count
    closest_m = np.sort(apart_m, axis=1)[:, int(_CLOSEST_SHARE * apart_m.shape[1])]
    even_m = 1.25 * _CLOSEST_SHARE * np.sqrt((apart_m**2).mean(axis=1)) + 1e-6  # the same, were they normal
    freedom = np.minimum(closest_m / (_TIE * apart_m.shape[1] * even_m), 1) ** 2
    # Where most flights end on a runway or a fix, so does one that is alone on its own.
    freedom[:, [0, -1]] = np.minimum(freedom[:, [0, -1]], np.median(freedom[:, [0, -1]], axis=0))
    return offsets_m * freedom[:, None]
