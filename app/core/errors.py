"""Failures that a user can act on. Every message names the cause and the remedy."""


class FlightloomError(Exception):
    """A failure whose message is meant for the user."""


class InvalidInputError(FlightloomError):
    """The request or file cannot be used as it is."""


class TooLargeError(FlightloomError):
    """The input is past a stated limit of size or nesting."""


class NotFoundError(FlightloomError):
    """The named resource does not exist."""


class ConflictError(FlightloomError):
    """The request contradicts what is already stored."""


class CorruptArtefactError(FlightloomError):
    """A stored file is missing or no longer matches its checksum."""


class BusyError(FlightloomError):
    """Too much work is in hand; the same request will succeed later."""


class UnavailableError(FlightloomError):
    """Something that the service needs is down or not installed."""
