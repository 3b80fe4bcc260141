"""Where artefact files lie: a folder, or an S3-compatible bucket."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from app.core.errors import UnavailableError


class Files(Protocol):
    def put(self, key: str, source: Path) -> None:
        """Take over a finished file. Once this returns, the file survives a power cut."""

    def get(self, key: str) -> bytes:
        """Raises FileNotFoundError."""

    def delete(self, key: str) -> None: ...


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path
        path.mkdir(parents=True, exist_ok=True)

    def put(self, key: str, source: Path) -> None:
        _sync(source)
        source.replace(self._path / key)
        _sync(self._path)

    def get(self, key: str) -> bytes:
        return (self._path / key).read_bytes()

    def delete(self, key: str) -> None:
        (self._path / key).unlink(missing_ok=True)


class Bucket:
    """Endpoint and credentials come from the usual `AWS_*` environment variables."""

    def __init__(self, url: str) -> None:
        from datetime import timedelta

        from obstore.store import S3Store

        self._bucket = S3Store.from_url(
            url, retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)}
        )

    def put(self, key: str, source: Path) -> None:
        with self._reachable():
            self._bucket.put(key, source)

    def get(self, key: str) -> bytes:
        with self._reachable():
            return bytes(self._bucket.get(key).bytes())

    def delete(self, key: str) -> None:
        with self._reachable():
            self._bucket.delete(key)

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        from obstore.exceptions import BaseError

        try:
            yield
        except BaseError as error:
            raise UnavailableError("The artefact bucket does not answer. Try again shortly.") from error


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
