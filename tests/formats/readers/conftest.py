import orjson
import pytest

from app.core.errors import FlightloomError
from app.formats.reading import ReadOptions, read_flights


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Read bytes, text or a JSON document as if it were uploaded. Keywords are options."""
    path = tmp_path_factory.mktemp("uploads") / "file"

    def read(content, **options):
        content = content.encode() if isinstance(content, str) else content
        path.unlink(missing_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else orjson.dumps(content))
        return read_flights(path, ReadOptions(**options))

    return read


@pytest.fixture(scope="session")
def refusal(read):
    """The message with which some content is refused."""

    def refusal(content, **options):
        with pytest.raises(FlightloomError) as caught:
            read(content, **options)
        return str(caught.value)

    return refusal
