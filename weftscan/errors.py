"""The one error that users are meant to see, and turning other failures into it."""

from collections.abc import Iterator
from contextlib import contextmanager

lazy from pydantic import ValidationError


class InputError(Exception):
    """A fault in what the user gave. The message is one line that names the file or value, and the cause."""


class Conflict(InputError):
    """A command that does not fit how things stand now, as when somebody else has changed what it acts on."""


@contextmanager
def refusing(name: object) -> Iterator[None]:
    """Raise what goes wrong inside as an InputError that names `name`."""
    try:
        yield
    except FileExistsError as error:  # from making a folder
        raise InputError(f"{name}: a file is in the way of a folder") from error
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from error
    except ValueError as error:
        raise InputError(": ".join(filter(None, (str(name), *_place_and_cause(error))))) from error


def _place_and_cause(error: ValueError) -> tuple[str, str]:
    if not isinstance(error, ValidationError):
        return "", str(error)
    first = error.errors()[0]
    cause = "unknown key" if first["type"] == "extra_forbidden" else first["msg"].removeprefix("Value error, ")
    return ".".join(map(str, first["loc"])), cause
