"""Messages between processes: a msgpack header, then one raw frame for each large array.

A message is a dataclass. Its fields' annotations say what a reader accepts, and msgspec holds it to them.
"""

import typing
from collections.abc import Sequence
from functools import cache
from typing import Any

import msgpack
import msgspec
import numpy as np

MAX_FRAME_BYTES = 64 << 20  # a tile of eight 16k cameras is 42 MB
MAX_HEADER_BYTES = MAX_FRAME_BYTES  # styles travel in it, and one with the largest print is 25 MB
OWN_FRAME_BYTES = 1 << 18  # a smaller array is cheaper to copy into the header than to send as a frame
ANY_NAME = "surrogateescape"  # a file's name need not be valid UTF-8


class Malformed(Exception):
    """The frames are no message of the kinds that the reader accepts."""


class Codec[Message]:
    """Writes and reads the given dataclasses, and nothing else."""

    def __init__(self, *kinds: type[Message]) -> None:
        self._kinds = {kind.__name__: kind for kind in kinds}

    def encode(self, message: Message) -> list[Any]:
        """Large arrays are not copied: they must not change until they have been sent."""
        arrays: list[np.ndarray] = []

        def plain(value: np.ndarray | np.generic) -> object:
            if isinstance(value, np.generic):
                return value.item()
            if value.nbytes < OWN_FRAME_BYTES:
                return value.shape, value.tobytes()
            arrays.append(np.ascontiguousarray(value))
            return value.shape, len(arrays)

        fields = msgspec.to_builtins(message, builtin_types=(bytes,), enc_hook=plain)
        return [msgpack.packb((type(message).__name__, fields), unicode_errors=ANY_NAME), *arrays]

    def decode(self, frames: Sequence[Any]) -> Message:
        """Large arrays share the memory of their frames."""
        if not frames or len(frames[0]) > MAX_HEADER_BYTES:
            raise Malformed("the header is missing or too large")
        unread = dict(enumerate(frames[1:], 1))

        def array(hint: Any, value: Any) -> np.ndarray:
            shape, content = msgspec.convert(value, tuple[tuple[int, ...], int | bytearray])
            # Always writable, or Numba would compile each kernel a second time for read-only arrays.
            flat = np.frombuffer(unread.pop(content) if isinstance(content, int) else content, _dtype(hint))
            return flat.reshape(shape)

        try:
            name, fields = msgpack.unpackb(frames[0], unicode_errors=ANY_NAME)
            message = msgspec.convert(fields, self._kinds[name], builtin_types=(bytes,), dec_hook=array)
        except (ValueError, TypeError, LookupError, msgpack.UnpackException, msgspec.ValidationError) as error:
            raise Malformed(repr(error)[:200]) from error
        if unread:
            raise Malformed("more frames than arrays")
        return message


@cache
def _dtype(hint: Any) -> Any:
    """Of `NDArray[dtype]`."""
    return typing.get_args(typing.get_args(hint)[1])[0]
