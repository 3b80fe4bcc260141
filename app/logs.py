"""One JSON object a line on standard error, from this service and from its libraries."""

import logging
import os
import sys
from contextlib import suppress

import orjson
import structlog


class _StandardError:
    """A line that finds the disk full is dropped, and fails no request or job."""

    def msg(self, line: bytes) -> None:
        with suppress(OSError):
            os.write(sys.stderr.fileno(), line + b"\n")

    debug = info = warning = error = msg


def configure_logs(level: str) -> None:
    enrich: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[*enrich, structlog.processors.JSONRenderer(orjson.dumps)],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _StandardError(),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(structlog.processors.JSONRenderer(), foreign_pre_chain=enrich)
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
