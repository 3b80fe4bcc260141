"""Type aliases and small values shared by every layer."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Texts = NDArray[np.object_]
Json = dict[str, Any]

Progress = Callable[[float], None]
"""Reports the share of the work that is done, from 0 to 1. It raises once the job is cancelled."""


def no_progress(share: float) -> None:
    """Stand in where nobody watches."""


class Schema(BaseModel):
    """Base of every request, reply and stored setting: an unknown field or a NaN is an error."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True, use_attribute_docstrings=True)


class Interval(Schema):
    """An estimate with its 90% interval."""

    value: float
    low: float
    high: float
