"""Turning a file that cannot be read or does not validate into one line for the user."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from drivers.errors import InputError

MOST_BYTES = 16 << 20  # the calibration of the widest line takes 5 MB


@contextmanager
def refusing(name: object) -> Iterator[None]:
    """Raise what goes wrong inside as an InputError that names `name`."""
    try:
        yield
    except FileExistsError as error:  # from making a folder
        raise InputError(f"{name}: a file is in the way of a folder") from error
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        cause = "unknown key" if first["type"] == "extra_forbidden" else first["msg"].removeprefix("Value error, ")
        raise InputError(": ".join(filter(None, (str(name), place, cause)))) from error
    except ValueError as error:
        raise InputError(f"{name}: {error}") from error


def read_small(path: Path) -> str:
    """The text of a settings file, with or without a byte order mark."""
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise ValueError(f"larger than {MOST_BYTES >> 20} MB")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("not UTF-8 text") from None
