"""The writers' share of the warm-up."""

import numpy as np

from app.core.flights import Flights
from app.formats.writing import WRITERS, OutputOptions, write
from app.store import Store

_RISING = np.array([0.0, 0.01, 0.03])
_FLIGHT = Flights(np.arange(1), np.array([0, 3]), _RISING, _RISING, 1000 * _RISING, 1000 * _RISING)


def warm_up_curves(store: Store) -> None:
    write([_FLIGHT], OutputOptions(step_s=1, rate_per_hour=1))


def warm_up_formats(store: Store) -> None:
    """pyarrow imports pandas when it first builds an array."""
    for format in WRITERS:
        list(write([_FLIGHT], OutputOptions(format=format)).chunks)
