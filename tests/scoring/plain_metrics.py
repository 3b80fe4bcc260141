"""The paper's metrics written the obvious way with SciPy, to test and time the real ones against."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.distance import cdist


def plain_turns(track_m):
    spline = CubicSpline(np.arange(len(track_m)), track_m)
    places = np.linspace(0, len(track_m) - 1, 1000)
    (dx, dy), (ddx, ddy) = spline(places, 1).T, spline(places, 2).T
    curvature = (dx * ddy - dy * ddx) / np.hypot(dx, dy) ** 3
    return sum(
        np.count_nonzero(np.diff(side * curvature > 1e-4, prepend=False, append=False)) // 2
        for side in (1, -1)
    )


def plain_energy_distance(a, b):
    gap = 2 * cdist(a, b).mean() - cdist(a, a).mean() - cdist(b, b).mean()
    return gap * len(a) * len(b) / (len(a) + len(b))


def plain_metrics(candidate_m, reference_m):
    a, b = (tracks.reshape(len(tracks), -1) for tracks in (candidate_m, reference_m))
    own, pooled = (np.linalg.pinv(np.cov(rows.T)) for rows in (b, np.vstack([a, b])))
    to_mean = cdist(a, [b.mean(axis=0)], "mahalanobis", VI=own)
    return {
        "turns": np.mean([plain_turns(track) for track in candidate_m]),
        "reference_turns": np.mean([plain_turns(track) for track in reference_m]),
        "mahalanobis_to_mean": to_mean.mean(),
        "mahalanobis_to_mean_squared": np.square(to_mean).mean(),
        "mahalanobis_pairwise": cdist(a, b, "mahalanobis", VI=own).mean(),
        "mahalanobis_pairwise_pooled": cdist(a, b, "mahalanobis", VI=pooled).mean(),
        "energy_distance": plain_energy_distance(a, b),
    }
