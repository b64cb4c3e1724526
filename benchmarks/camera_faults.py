"""Random mixes of faults on the simulated line: python -m benchmarks.camera_faults [--rolls 1000].

Each line of the cloth carries its own number, so every line that the driver delivers can be checked against its place.
The tests run the first few rolls.
"""

import argparse
import logging
import random
from collections import Counter

import numpy as np

from weftscan.drivers.source import Calibration, CameraCalibration, Loss, Scale, Strip
from weftscan.drivers.spans import end_line
from weftscan.simulators.faults import Script
from weftscan.simulators.machine import Machine, usual_line

MM_PER_LINE = 0.14
TOLERANCE_LINES = 7  # 1 mm, for a camera with no running neighbour to match its picture with
FIRST_READINGS_LINES = 128  # on moving cloth, the count begins once the first camera's counters have been read
CAMERA_PX, OVERLAP_PX, NUMBER_PX = 128, 32, slice(60, 64)
TEXTURE = np.random.default_rng(0).integers(60, 200, (10_007, 8 * CAMERA_PX), np.uint8)
LOSE_CAMERA = ("unplug", "freeze", "stuck counter", "blocked stream")


class NumberedCloth:
    def __init__(self, length_m, cameras=3):
        step = CAMERA_PX - OVERLAP_PX
        geometry = tuple(CameraCalibration(CAMERA_PX, number * step, 3 * (number % 2)) for number in range(cameras))
        self.calibration = Calibration(Scale(MM_PER_LINE, MM_PER_LINE), geometry)
        self.lines = round(length_m * 1000 / MM_PER_LINE)

    def strips(self):
        for first in range(0, self.lines, 1024):
            lines = np.arange(first, min(first + 1024, self.lines), dtype="<u4")
            for number, camera in enumerate(self.calibration.cameras):
                pixels = TEXTURE[(lines + camera.offset_lines) % len(TEXTURE), camera.x_px : camera.x_px + CAMERA_PX]
                pixels[:, NUMBER_PX] = lines[:, None].view(np.uint8)
                yield Strip(number, first, pixels)


def misplacement(strip):
    """For each of its lines that shows the cloth, how much later it was placed than it lies."""
    numbers = np.ascontiguousarray(strip.pixels[:, NUMBER_PX]).view("<u4")[:, 0].astype(int)
    return (strip.first_line + np.arange(len(numbers)) - numbers)[numbers < 1 << 30]


def random_roll(seed, cameras=None, ticks_per_line=None):
    """A script, the line's settings, the number of cameras, and a length that leaves them time to come back."""
    pick = random.Random(seed)
    cameras = cameras or pick.choice([1, 2, 3, 3, 4, 4])
    multiplier, divider = (
        (1, ticks_per_line) if ticks_per_line else pick.choice([(1, 1), (1, 1), (1, 2), (1, 4), (2, 3), (3, 2)])
    )
    family = pick.choice([1, 2])
    faults = [{"kind": "speed", "at_m": 8, "m_per_min": 20}]  # the last metres give time, and cost few lines
    for at_m in (pick.uniform(0, 4) for _ in range(pick.randint(1, 3))):  # faults come in bunches, so that they meet
        for _ in range(pick.randint(1, 4)):
            near = {"at_m": at_m + pick.choice([0, pick.uniform(0, 0.4)])}
            struck = near | {"camera": pick.choice([None, *range(cameras), *range(cameras)])}
            timed = struck | {"after_s": pick.choice([0, pick.uniform(0, 3)])}
            choices = [
                near | {"kind": "stop", "seconds": pick.uniform(0, 5)},
                near | {"kind": "reverse", "length_m": pick.uniform(0, 1.1), "seconds": pick.uniform(0, 5)},
                near | {"kind": "reverse", "length_m": pick.uniform(0.7, 5), "seconds": pick.choice([0, 5])},
                struck | {"kind": "failed frames", "length_m": pick.uniform(0, 0.6)},
                struck | {"kind": "dropped frames", "length_m": pick.uniform(0, 1.5)},
                timed | {"kind": "unplug", "seconds": pick.uniform(0, 3)},
                timed | {"kind": "unplug", "seconds": 0},
                timed | {"kind": "freeze"},
                timed | {"kind": "short frame"},
                timed | {"kind": "blocked stream", "seconds": pick.uniform(0, 2)},
                timed | {"kind": "stall", "seconds": pick.uniform(0, 2)},
                timed | {"kind": "stuck counter" if family == 2 else "freeze"},
            ]
            faults.append(pick.choice(choices))
    script = Script(
        family=family,
        first_block_id=pick.choice([1, 65_500]),
        moving_start=pick.random() < 0.4,
        start_s=pick.choice([(0.06, 0.15), (0.06, 0.15), (0.1, 0.5)]),
        faults=faults,
    )
    return script, {"encoder_multiplier": multiplier, "encoder_divider": divider}, cameras, 12


def check(script, settings, cameras, length_m):
    """Raises AssertionError unless the driver keeps its promises on this roll. Returns what became of the lines."""
    cloth = NumberedCloth(length_m, cameras)
    machine = Machine(cloth, script, usual_line(cloth.calibration, script, None, **settings))
    troubled = {fault.camera for fault in script.faults if fault.kind in (*LOSE_CAMERA, "dropped frames")}
    undisturbed = not (script.moving_start or any(fault.kind == "stall" for fault in script.faults))
    tolerance = 0 if undisturbed and len(troubled) <= 1 and None not in troubled else TOLERANCE_LINES
    origin = None if script.moving_start else 0  # unknown until the first line after a start or a lost position
    counts, last = Counter(), {}
    for event in machine.strips():
        assert event.first_line == (end_line(last[event.camera]) if event.camera in last else 0), "hole or overlap"
        last[event.camera], warnings = event, machine.driver.health().warnings if end_line(event) >= cloth.lines else ()
        if isinstance(event, Loss):
            counts["lines in gaps"] += event.lines
            if not event.length_known:
                origin, tolerance, counts["rolls of unknown length"] = None, TOLERANCE_LINES, 1
        elif len(errors := misplacement(event)):
            origin = errors[0] if origin is None else origin
            worst = np.abs(errors - origin).max()
            assert worst <= tolerance, f"camera {event.camera}, line {event.first_line}: misplaced by {worst}"
            counts["lines exactly in place"] += int((errors == origin).sum())
            counts["lines within 1 mm"] += int((errors != origin).sum())
    assert len(last) == cameras and all(isinstance(event, Strip) for event in last.values()), "a camera stayed blind"
    assert not warnings, warnings
    if not counts["rolls of unknown length"]:
        assert -FIRST_READINGS_LINES <= origin <= tolerance, f"{-origin} lines passed uncounted at the start"
        assert all(abs(end_line(event) - origin - cloth.lines) <= tolerance for event in last.values()), "wrong length"
    elif undisturbed and None not in troubled and len(troubled) < cameras:
        waited_m = 32_767 * MM_PER_LINE / 1000 * min(settings["encoder_multiplier"] / settings["encoder_divider"], 1)
        too_far = any(fault.kind == "reverse" and fault.length_m > waited_m for fault in script.faults)
        assert too_far, "the position was lost though a camera counted throughout"
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rolls", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--cameras", type=int)
    parser.add_argument("--ticks-per-line", type=int)
    arguments = parser.parse_args()
    logging.disable()
    totals, failures = Counter(), 0
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.rolls):
        try:
            totals += check(*random_roll(seed, arguments.cameras, arguments.ticks_per_line))
        except AssertionError as error:
            failures += 1
            print(f"seed {seed}: {error}", flush=True)
    print(f"{arguments.rolls} rolls, {failures} failed:", ", ".join(f"{n:,} {name}" for name, n in totals.items()))
    raise SystemExit(failures > 0)
