"""The `Idempotency-Key` header, which makes a retry of an upload, an import or a job safe."""

import hashlib
from typing import Annotated

from fastapi import Depends, Header, Request


async def _retry_key(
    request: Request,
    idempotency_key: Annotated[
        str | None,
        Header(max_length=200, description="A retry with the same key gets what the first try made."),
    ] = None,
) -> str | None:
    if not idempotency_key:
        return None
    return hashlib.sha256(f"{request.scope['path']} {idempotency_key}".encode()).hexdigest()[:24]


RetryKey = Annotated[str | None, Depends(_retry_key)]
"""A plain id that stands for the client's key at this path."""
