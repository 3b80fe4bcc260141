"""The decoding process: `python -m app.formats.weather FORMAT FILE` writes its cubes as safetensors.

HDF5 is not thread-safe, and both it and ecCodes can abort on a damaged file. In a process of
their own they can do neither to the service.
"""

import importlib
import sys
from pathlib import Path

import numpy as np
import numpy.ma  # NumPy would import it on first use, when files can no longer be opened
import safetensors.numpy

from app.core.errors import FlightloomError
from app.formats.weather.sandbox import cap_memory


def main(format_name: str, path: str) -> int:
    cap_memory()
    decoder = importlib.import_module(f"app.formats.weather.{format_name}")
    try:
        cubes = decoder.decode(Path(path))
    except FlightloomError as error:
        sys.stdout.buffer.write(f"{type(error).__name__}\n{error}".encode())
        return 1
    arrays = {
        f"{variable}/{name}": np.ascontiguousarray(array)
        for variable, cube in cubes.items()
        for name, array in vars(cube).items()
    }
    sys.stdout.buffer.write(safetensors.numpy.save(arrays))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
