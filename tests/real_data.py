"""Other people's files, which lie beside the checkout and are never committed."""

from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def real_file(relative):
    """The path of a real file. The test is skipped where it is absent."""
    path = DATA / relative
    if not path.exists():
        pytest.skip(f"real data is absent: ../shared/data/{relative}")
    return path
