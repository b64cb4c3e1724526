import mmap
import os

import numpy as np
import pytest
import zmq

from benchmarks.rig import until
from weftscan.service.ipc import sockets
from weftscan.service.ipc.shared_pixels import KEPT_PLACES, QUIET_TILES, Places, create_memory, pixels_at

SIDE = 512


@pytest.fixture
def descriptor():
    made = create_memory(32 * SIDE**2)
    yield made
    os.close(made)


def test_another_mapping_sees_each_tile_and_the_overflow_is_private(descriptor):
    places, other = Places(mmap.mmap(descriptor, 0), SIDE**2), mmap.mmap(descriptor, 0)
    tiles = [places.allocate(SIDE - number, SIDE) for number in range(33)]
    for number, tile in enumerate(tiles):
        tile[:] = number
    assert all(np.array_equal(pixels_at(other, places.place_of(tile)), tile) for tile in tiles[:32])
    assert [int(tile.min()) for tile in tiles] == list(range(33)) and places.place_of(tiles[32]) is None


def test_a_tile_still_queued_for_a_slow_peer_is_not_overwritten(descriptor):
    places = Places(mmap.mmap(descriptor, 0), SIDE**2)
    with sockets.open_socket(zmq.PAIR, 8) as sender, sockets.open_socket(zmq.PAIR, 8) as slow:
        sender.bind("inproc://slow")
        slow.connect("inproc://slow")
        tile = places.allocate(SIDE, SIDE)
        tile[:], first = 1, places.place_of(tile)
        assert sockets.send(sender, [b"header", tile])
        del tile
        places.allocate(SIDE, SIDE)[:] = 2
        assert set(slow.recv_multipart()[1]) == {1}
    until(lambda: places.place_of(places.allocate(SIDE, SIDE)) == first)


def test_the_memory_of_a_burst_is_given_back(descriptor):
    places = Places(mmap.mmap(descriptor, 0), SIDE**2)
    tiles = [places.allocate(SIDE, SIDE) for _ in range(32)]
    for index in range(32):
        tiles[index][:] = 7
    last = tiles[-1]
    tiles.clear()
    for _ in range(QUIET_TILES):
        places.allocate(SIDE, SIDE)
    assert last.min() == 7
    del last
    places.allocate(SIDE, SIDE)
    assert 512 * os.fstat(descriptor).st_blocks == KEPT_PLACES * SIDE**2
