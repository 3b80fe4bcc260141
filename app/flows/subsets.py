"""Parts of a set of flights, which keep the time and memory of a fit in bounds."""

from collections.abc import Iterator

import numpy as np

from app.core.flights import Flights
from app.core.types import Ints

_FLIGHTS_A_BATCH = 2000


def random_rows(count: int, limit: int, seed: int) -> Ints:
    """Up to `limit` of `count` indexes, in random order."""
    return np.random.default_rng(seed).permutation(count)[:limit]


def at_most(flights: Flights, limit: int, seed: int) -> Flights:
    return flights.take(random_rows(len(flights), limit, seed))


def batches(flights: Flights) -> Iterator[Flights]:
    for first in range(0, len(flights), _FLIGHTS_A_BATCH):
        yield flights.take(slice(first, first + _FLIGHTS_A_BATCH))
