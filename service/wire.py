"""Messages between processes: a msgpack header, then one raw frame for each large array.

A message is a dataclass. Its fields' annotations say how it is written, and what a reader accepts.
"""

import dataclasses
import math
import types
import typing
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import msgpack
import numpy as np

MAX_FRAME_BYTES = 64 << 20  # a tile of eight 16k cameras is 42 MB
MAX_HEADER_BYTES = 32 << 20
OWN_FRAME_BYTES = 1 << 18  # a smaller array is cheaper to copy into the header than to send as a frame
MAX_INTEGER = 1 << 62  # sums of two still fit the database's integers

Message = TypeVar("Message")
Frames = list[Any]


class Malformed(Exception):
    """The frames are no message of the kinds that the reader accepts."""


class _Form(NamedTuple):
    write: Callable[[Any, Frames], Any]
    read: Callable[[Any, Frames], Any]


class Codec(Generic[Message]):
    """Writes and reads the given dataclasses, and nothing else."""

    def __init__(self, *kinds: type[Message]) -> None:
        self._forms = {kind.__name__: _form(kind) for kind in kinds}

    def encode(self, message: Message) -> Frames:
        """Large arrays are not copied: they must not change until they have been sent."""
        name = type(message).__name__
        frames: Frames = [None]
        frames[0] = msgpack.packb((name, self._forms[name].write(message, frames)))
        return frames

    def decode(self, frames: Sequence[Any]) -> Message:
        """Large arrays share the memory of their frames."""
        if not frames or len(frames[0]) > MAX_HEADER_BYTES:
            raise Malformed("the header is missing or too large")
        try:
            name, fields = msgpack.unpackb(frames[0])
            unread = list(frames[:0:-1])
            message: Message = self._forms[name].read(fields, unread)
        except (ValueError, TypeError, LookupError, msgpack.UnpackException) as error:
            raise Malformed(repr(error)[:200]) from error
        if unread:
            raise Malformed("more frames than arrays")
        return message


def _exactly(kind: type, value: Any) -> Any:
    if type(value) is not kind:
        raise TypeError(f"expected {kind.__name__}, not {type(value).__name__}")
    return value


def _read_number(kind: type, value: Any) -> Any:
    if not -MAX_INTEGER < _exactly(kind, value) < MAX_INTEGER:
        raise ValueError("a number is out of range")
    return value


def _form(hint: Any) -> _Form:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint in (int, float):
        return _Form(lambda value, _: hint(value), lambda value, _: _read_number(hint, value))
    if hint in (bool, bytes):
        return _Form(lambda value, _: hint(value), lambda value, _: _exactly(hint, value))
    if hint is str:  # as bytes, because a file's name need not be valid UTF-8
        return _Form(
            lambda value, _: value.encode(errors="surrogateescape"),
            lambda value, _: _exactly(bytes, value).decode(errors="surrogateescape"),
        )
    if dataclasses.is_dataclass(hint):
        return _dataclass_form(hint)
    if origin in (types.UnionType, typing.Union) and arguments[1:] == (types.NoneType,):
        write, read = _form(arguments[0])
        return _Form(
            lambda value, frames: None if value is None else write(value, frames),
            lambda value, frames: None if value is None else read(value, frames),
        )
    if origin is tuple:
        return _tuple_form(arguments)
    if origin is dict:
        write, read = _form(tuple[tuple[arguments[0], arguments[1]], ...])  # type: ignore[valid-type]
        return _Form(
            lambda value, frames: write(value.items(), frames), lambda value, frames: dict(read(value, frames))
        )
    if origin is np.ndarray:
        return _array_form(np.dtype(typing.get_args(arguments[1])[0]))
    if hasattr(origin, "__value__"):  # NDArray, where NumPy declares it with a `type` statement
        return _form(origin.__value__[arguments])
    raise NotImplementedError(f"{hint} cannot be sent")


def _dataclass_form(kind: Any) -> _Form:
    hints = typing.get_type_hints(kind)
    forms = [(field.name, *_form(hints[field.name])) for field in dataclasses.fields(kind)]
    readers = [read for _, _, read in forms]
    return _Form(
        lambda value, frames: [write(getattr(value, name), frames) for name, write, _ in forms],
        lambda value, frames: kind(
            *[read(item, frames) for read, item in zip(readers, _exactly(list, value), strict=True)]
        ),
    )


def _tuple_form(arguments: tuple[Any, ...]) -> _Form:
    if arguments[-1] is Ellipsis:
        write, read = _form(arguments[0])
        return _Form(
            lambda value, frames: [write(item, frames) for item in value],
            lambda value, frames: tuple([read(item, frames) for item in _exactly(list, value)]),
        )
    forms = [_form(argument) for argument in arguments]
    return _Form(
        lambda value, frames: [form.write(item, frames) for form, item in zip(forms, value, strict=True)],
        lambda value, frames: tuple(
            [form.read(item, frames) for form, item in zip(forms, _exactly(list, value), strict=True)]
        ),
    )


def _array_form(dtype: np.dtype[Any]) -> _Form:
    def write(value: Any, frames: Frames) -> Any:
        array = np.ascontiguousarray(value, dtype)
        if array.nbytes < OWN_FRAME_BYTES:
            return array.shape, array.tobytes()
        frames.append(array)
        return array.shape, None

    def read(value: Any, frames: Frames) -> Any:
        shape, content = _exactly(list, value)
        # Always writable, or Numba would compile each kernel a second time for read-only arrays.
        array = np.frombuffer(frames.pop() if content is None else bytearray(_exactly(bytes, content)), dtype)
        sides = [_exactly(int, side) for side in _exactly(list, shape)]
        if len(sides) > 4 or min(sides) < 0 or math.prod(sides) != array.size:
            raise ValueError("an array's shape does not match its bytes")
        return array.reshape(sides)

    return _Form(write, read)
