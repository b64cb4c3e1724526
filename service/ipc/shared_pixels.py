"""Memory that acquisition shades tiles into and local workers read them from, which saves two copies of each pixel.

A place is reused only when nothing in acquisition refers to its array any more: the tile has its result, and no
socket still has it queued. A late worker may then read other pixels, but its answer is no longer wanted.
"""

import ctypes
import heapq
import mmap
import os
import weakref

import numpy as np
from numpy.typing import NDArray

from weftscan.service.ipc.messages import Place

PIXELS_VARIABLE = "WEFTSCAN_PIXELS"  # holds the descriptor of the memory
QUIET_TILES = 256  # how many must fit in the kept places before the others count as unused
KEPT_PLACES = 8  # enough for steady running; the memory of the others goes back to the kernel after an overload
_MFD_CLOEXEC = 1


def create_memory(size_bytes: int) -> int:
    """A descriptor of memory that has no name, takes no room until it is written, and ends with its last user."""
    # Portable builds of Python, which are made for an old C library, have no os.memfd_create.
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"weftscan-pixels", _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    os.ftruncate(descriptor, size_bytes)
    return descriptor


def inherited_memory() -> mmap.mmap | None:
    """None in a process that no keeper started."""
    return mmap.mmap(int(os.environ[PIXELS_VARIABLE]), 0) if PIXELS_VARIABLE in os.environ else None


def pixels_at(memory: mmap.mmap, place: Place) -> NDArray[np.uint8]:
    return np.ndarray((place.lines, place.width), np.uint8, memory, place.offset)


class Places:
    """Hands out the memory in equal parts. One thread may allocate while another drops arrays."""

    def __init__(self, memory: mmap.mmap, tile_bytes: int) -> None:
        self._memory = memory
        self._size = -(-tile_bytes // mmap.PAGESIZE) * mmap.PAGESIZE
        self._free = list(range(0, len(memory) - self._size + 1, self._size))
        self._taken: dict[int, Place] = {}  # by the array's id
        self._quiet = 0
        self._touched_end = len(memory)  # an earlier acquisition process may have used it all

    def allocate(self, lines: int, width: int) -> NDArray[np.uint8]:
        """Private memory serves for a tile that does not fit."""
        if lines * width > self._size or not self._free:
            return np.empty((lines, width), np.uint8)
        place = Place(heapq.heappop(self._free), lines, width)
        self._trim(place.offset)
        pixels = pixels_at(self._memory, place)
        self._taken[id(pixels)] = place
        weakref.finalize(pixels, self._release, id(pixels))
        return pixels

    def place_of(self, pixels: NDArray[np.uint8]) -> Place | None:
        return self._taken.get(id(pixels))

    def _release(self, key: int) -> None:
        heapq.heappush(self._free, self._taken.pop(key).offset)

    def _trim(self, newest: int) -> None:
        kept = KEPT_PLACES * self._size
        self._touched_end = max(self._touched_end, newest + self._size)
        self._quiet = self._quiet + 1 if newest < kept else 0
        unused = self._touched_end > kept and self._quiet >= QUIET_TILES
        if unused and all(place.offset < kept for place in list(self._taken.values())):
            self._memory.madvise(mmap.MADV_REMOVE, kept, self._touched_end - kept)
            self._touched_end = kept
