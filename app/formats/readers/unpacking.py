"""Undo what wraps a file: gzip, and UTF-16."""

import codecs
import gzip
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from app.core.errors import InvalidInputError, TooLargeError
from app.formats.readers.limits import MAX_PACKING_RATIO, MAX_UNPACKED_BYTES, PACKING_ALLOWANCE_BYTES

_BLOCK_BYTES = 1 << 20


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """Give the plain file, which is a temporary one where the original is wrapped."""
    with ExitStack() as stack:
        for magic, unwrap in (
            (b"\x1f\x8b", _gunzipped),
            ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), _as_utf8),
        ):
            if head_of(path, 2).startswith(magic):
                path = _write(Path(stack.enter_context(tempfile.TemporaryDirectory())), unwrap(path))
        yield path


def head_of(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def check_unpacked_size(unpacked_bytes: int, packed_bytes: int) -> None:
    if unpacked_bytes > MAX_UNPACKED_BYTES:
        raise TooLargeError(
            f"The file unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB. Split it by day or area."
        )
    if unpacked_bytes > PACKING_ALLOWANCE_BYTES + MAX_PACKING_RATIO * packed_bytes:
        raise TooLargeError(
            f"The file unpacks to over {MAX_PACKING_RATIO} times its size, as a compression bomb does. "
            "If it holds real tracks, send it as uncompressed CSV."
        )


def _write(folder: Path, blocks: Iterable[bytes]) -> Path:
    with (folder / "plain").open("wb") as file:
        file.writelines(blocks)
    return folder / "plain"


def _gunzipped(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as packed, gzip.open(packed) as file:
            while block := file.read(_BLOCK_BYTES):
                check_unpacked_size(file.tell(), packed.tell())
                yield block
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InvalidInputError(
            f"The gzip file is truncated or damaged ({error}). Send it again, with curl's --data-binary."
        ) from error


def _as_utf8(path: Path) -> Iterator[bytes]:
    with path.open(encoding="utf-16", newline="") as file:
        while block := file.read(_BLOCK_BYTES):
            yield block.encode()
