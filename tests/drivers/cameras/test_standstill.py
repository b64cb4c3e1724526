"""A second driver takes over simulated racers from a first."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.camera_faults import NumberedCloth
from tests.small_line import assemble, assert_in_place, losses, roll
from weftscan.drivers.cameras.standstill import matching_row
from weftscan.drivers.source import Strip
from weftscan.simulators.faults import Script
from weftscan.simulators.machine import Machine, motion_of, usual_line

STOP = {"kind": "stop", "at_m": 0.14, "seconds": 10}


def restart(source, *faults, at_s=5, unpowered=(), family=1, **settings):
    """The events up to the stop at line 1000, the line as a new process finds it, and whether that goes on."""
    script = Script(faults=(STOP, *faults), family=family)
    line = usual_line(source.calibration, script, None, **settings)
    first, events = Machine(source, script, line), []
    for event in first.strips():
        events.append(event)
        if sum(len(strip.pixels) for strip in events) == 3000:
            first.close()
    last_seen = [Strip(n, 700, picture[700:].astype(np.uint8)) for n, picture in enumerate(assemble(events))]
    motion = motion_of(script, line, source.calibration.scale.mm_per_line)
    motion.skip_to(at_s)
    second = Machine(source, script, line, motion=motion)
    for number, (before, after) in enumerate(zip(first.racers, second.racers, strict=True)):
        if number not in unpowered:
            after.encoder_zero = before.encoder_zero
    return events, second, second.resume(last_seen, first.position())


@pytest.mark.parametrize("family", [1, 2])
@pytest.mark.parametrize(("multiplier", "divider"), [(1, 1), (1, 4), (2, 3), (3, 1)])
def test_cloth_that_stood_goes_on_at_its_very_next_line(family, multiplier, divider):
    source = NumberedCloth(0.3)
    events, line, resumed = restart(source, family=family, encoder_multiplier=multiplier, encoder_divider=divider)
    events += line.strips()
    assert resumed
    assert not losses(events)
    assert_in_place(events, source)


@pytest.mark.parametrize("lines", [-200, -2, 2, 3, 200, 32_768])
def test_cloth_that_moved_is_not_resumed_even_by_a_whole_turn_of_the_counters(lines):
    metres = abs(lines) * 0.00014
    move = (
        {"kind": "stop", "at_m": 0.14 + metres} if lines > 0 else {"kind": "reverse", "at_m": 0.14, "length_m": metres}
    )
    _, line, resumed = restart(NumberedCloth(0.3 + metres), move | {"seconds": 10}, at_s=16)
    assert not resumed
    assert not losses(line.strips())  # the cameras start afresh


def test_cloth_that_moved_by_a_repeat_of_its_pattern_is_not_resumed():
    class Repeating(NumberedCloth):
        def strips(self):
            tiles = [strip.pixels for strip in NumberedCloth(0.14336).strips()]
            return (replace(strip, pixels=tiles[strip.camera]) for strip in super().strips())

    assert restart(Repeating(0.5))[2]
    assert not restart(Repeating(0.5), {"kind": "stop", "at_m": 0.14 + 0.14336, "seconds": 10}, at_s=16)[2]


@pytest.mark.parametrize("at_s", np.arange(9.2, 10.8, 0.2))
def test_cloth_that_sets_off_during_the_restart_is_in_place_or_not_resumed(at_s):
    source = NumberedCloth(1.4)
    events, line, resumed = restart(source, at_s=at_s)
    if resumed:
        assert_in_place([*events, *line.strips()], source)
    assert resumed == (at_s < 10) or 9.3 < at_s < 10.5


def test_one_camera_that_kept_its_power_is_enough():
    assert restart(NumberedCloth(0.3), unpowered=(0, 1))[2]
    assert not restart(NumberedCloth(0.3), unpowered=(0, 1, 2))[2]


@pytest.mark.parametrize("fabric", ["plain", "twill"])
def test_a_line_of_woven_cloth_is_found_among_its_neighbours_and_nowhere_else(fabric):
    seen = assemble(roll(0.1, fabric=fabric).strips())
    noise = np.random.default_rng(0).normal(0, 3, (64, 512))
    for line in range(5, 700, 37):
        now = [0.8 * picture[line] + noise for picture in seen]
        assert matching_row([picture[:300] for picture in seen], now) == (line if line < 300 else None)


@pytest.mark.parametrize("grey", [0, 120, 255])
def test_a_view_with_no_texture_shows_nothing(grey):
    noisy = np.clip(np.random.default_rng(0).normal(grey, 2, (2, 256, 512)), 0, 255).astype(np.uint8)
    assert matching_row([noisy[0]], [noisy[1]]) is None
