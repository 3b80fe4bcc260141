"""Failures that a user can act on. Every message names the cause and the remedy."""


class FlightloomError(Exception):
    """A failure whose message is meant for the user."""

    code = "internal"


class InvalidInputError(FlightloomError):
    """The request or file cannot be used as it is."""

    code = "invalid-input"


class TooLargeError(FlightloomError):
    """The input is past a stated limit of size or nesting."""

    code = "too-large"


class NotFoundError(FlightloomError):
    """The named resource does not exist."""

    code = "not-found"


class ConflictError(FlightloomError):
    """The request contradicts what is already stored."""

    code = "conflict"


class CorruptArtefactError(FlightloomError):
    """A stored file is missing or no longer matches its checksum."""

    code = "corrupt-artefact"


class BusyError(FlightloomError):
    """Too much work is in hand; the same request will succeed later."""

    code = "busy"


class UnavailableError(FlightloomError):
    """Something that the service needs is down or not installed."""

    code = "unavailable"


class DiskFullError(FlightloomError):
    """The store has no room left."""

    code = "disk-full"


class JobEndedError(Exception):
    """Unwinds work whose job was cancelled, or was finished by another worker."""
