import contextlib

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from weftscan.service.ipc.control import REQUESTS, EndRoll, LessonOver, QueueRoll, StartRoll
from weftscan.service.ipc.messages import FROM_WORKER, TO_WORKER, Done, Hello, Job
from weftscan.service.ipc.wire import ANY_NAME, Malformed
from weftscan.service.model import Band, Box, Findings, Fragment, Gap, Picture, Tile

PIXELS = np.random.default_rng(1).integers(0, 256, (640, 512), np.uint8)
BAND = Band(2**31, 256, 512, (8, 500), (Gap(Box(0, 2**31, 10, 5), "no light", False),), 12.5, "caf\udce9.png")
JOB = Job(7, "digest", Tile(BAND, PIXELS, 32, PIXELS[::8, ::8], PIXELS[:8, :16]))
FRAGMENT = Fragment(Box(1, 2, 3, 4), 2, 3, 1.5, ("rccr",), picture=Picture(0, 0, PIXELS[:20, :30]))
DONE = Done(7, Findings((FRAGMENT,), (), {"rccr": 0.001}), 0.01)

ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text() | st.binary(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=6,
)


def received(frames):
    return [bytearray(frame) for frame in frames]


def test_a_tile_arrives_whole_and_its_pixels_are_never_copied():
    sent = TO_WORKER.encode(JOB)
    assert len(sent) == 2 and np.shares_memory(sent[1], PIXELS)
    frames = received(sent)
    tile = TO_WORKER.decode(frames).tile
    assert tile.band == BAND
    assert np.array_equal(tile.pixels, PIXELS) and np.array_equal(tile.usable, PIXELS[::8, ::8])
    assert np.shares_memory(tile.pixels, np.frombuffer(frames[1], np.uint8))
    assert tile.usable.flags.writeable


def test_numpy_numbers_are_sent_as_plain_ones():
    done = Done(np.int64(3), Findings(seconds={"a": np.float32(0.5)}), 1)
    assert FROM_WORKER.decode(FROM_WORKER.encode(done)) == Done(3, Findings(seconds={"a": 0.5}), 1.0)


@given(st.one_of(*map(st.from_type, (StartRoll, QueueRoll, LessonOver)), st.builds(EndRoll, st.integers(0, 2**63 - 1))))
def test_any_request_survives_the_trip(request_):
    assert REQUESTS.decode(REQUESTS.encode(request_)) == request_


@pytest.mark.parametrize(
    "spoil",
    [
        lambda frames: [],
        lambda frames: frames[:1],
        lambda frames: [*frames, b"more"],
        lambda frames: [frames[0], frames[1][:-1]],
        lambda frames: [frames[0][:-1], frames[1]],
        lambda frames: [b"\x91" * 100_000],
        lambda frames: [b"\xdd\xff\xff\xff\xff"],
        lambda frames: FROM_WORKER.encode(Hello("1", "a", ())),
    ],
)
def test_a_spoilt_message_is_refused(spoil):
    with pytest.raises(Malformed):
        TO_WORKER.decode(spoil(received(TO_WORKER.encode(JOB))))


@pytest.mark.parametrize("seconds", [float("nan"), float("inf"), 1e300])
def test_a_number_that_would_poison_a_sum_is_refused(seconds):
    with pytest.raises(Malformed):
        FROM_WORKER.decode(FROM_WORKER.encode(Done(1, Findings(), seconds)))


@settings(max_examples=300)
@given(st.data(), ANYTHING, st.sampled_from([(FROM_WORKER, DONE), (TO_WORKER, JOB)]))
def test_with_any_field_replaced_a_message_is_refused_or_still_well_typed(data, value, case):
    codec, message = case
    header, *arrays = received(codec.encode(message))
    node = root = msgpack.unpackb(header, unicode_errors=ANY_NAME)
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (isinstance(node[key], list | dict) and node[key] and data.draw(st.integers(0, 4))):
            break
        node = node[key]
    node[key] = value
    with contextlib.suppress(Malformed):
        accepted = codec.decode([msgpack.packb(root, unicode_errors=ANY_NAME), *arrays])
        again = received(codec.encode(accepted))
        assert received(codec.encode(codec.decode(again))) == again


def test_flipped_bytes_raise_nothing_but_malformed():
    random, header = np.random.default_rng(2), FROM_WORKER.encode(DONE)[0]
    refused = 0
    for _ in range(3000):
        spoilt = np.frombuffer(header, np.uint8).copy()
        spoilt[random.integers(0, 70, 2)] = random.integers(0, 256, 2)
        try:
            assert isinstance(FROM_WORKER.decode([spoilt.tobytes()]), Done)
        except Malformed:
            refused += 1
    assert 0 < refused < 3000  # a flip within a value leaves a proper message
