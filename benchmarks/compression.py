"""What a compressed recording saves, what it costs, and whether it replays to the same defects.

python -m benchmarks.compression [--images FOLDER] [--live SECONDS]

FOLDER holds a folder for each real fabric, with pictures in teach/ and test/.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import weftscan
from benchmarks.rig import Daemon, prepare
from weftscan.drivers.images import image_files
from weftscan.drivers.recording import Recording, RecordingWriter, recorded_bytes
from weftscan.drivers.strip_codec import StripEncoder, decode_strip
from weftscan.service.environment import prepare_environment
from weftscan.service.model import Box
from weftscan.service.sources import open_source
from weftscan.service.storage.store import Store

NEAR_PX = 16
LINE_PX_PER_S = 3 * 4096 * 80_000 / 60 / 0.14  # three cameras at 80 m/min


class Tally:
    """An entry is the same if the other replay has one within `NEAR_PX` of it."""

    def __init__(self):
        self.entries, self.lost, self.gained, self.exact_bytes, self.bytes = 0, [], [], 0, 0

    def add(self, exact, compressed):
        def unmatched(own, others):
            boxes = [Box(*other.box_px).grown(NEAR_PX) for other in others.defects]
            return [each.score for each in own.defects if not any(map(Box(*each.box_px).overlaps, boxes))]

        self.entries += len(exact.defects)
        self.lost += unmatched(exact, compressed)
        self.gained += unmatched(compressed, exact)

    def __str__(self):
        same = self.entries - len(self.lost)
        return (
            f"{self.exact_bytes / self.bytes:.2f} times smaller; {same} of {self.entries} defects again "
            f"({same / max(self.entries, 1):.1%}). Scores of the lost: {self.lost}; of the gained: {self.gained}"
        )


def simulated(fabric, options, folder, tally):
    source = f"sim:{fabric}?cameras={options.cameras}"
    style = weftscan.teach([f"{source}&length_m=3&seed=1"])
    roll = open_source(f"{source}&length_m={options.length_m}&defects={options.defects}&seed=2")
    exact, small, seconds = folder / "exact", folder / "small", 0.0
    with RecordingWriter(exact, roll.calibration) as one, RecordingWriter(small, roll.calibration, True) as other:
        for strip in roll.strips():
            one.add(strip)
            began = time.process_time()
            other.add(strip)
            seconds += time.process_time() - began
    began = time.process_time()
    pixels = sum(strip.pixels.size for strip in Recording(small).strips())
    cores = (LINE_PX_PER_S * own / pixels for own in (seconds, time.process_time() - began))
    print("{}: at 80 m/min, writing takes {:.2f} of a core and reading {:.2f}".format(fabric, *cores), flush=True)
    tally.exact_bytes += recorded_bytes(exact)
    tally.bytes += recorded_bytes(small)
    tally.add(weftscan.inspect(exact, style), weftscan.inspect(small, style))


def real(fabric, tally):
    """The pictures need not join, so each is compressed as a recording's first strip would be."""
    style = weftscan.teach([fabric / "teach"])
    for path in image_files(fabric / "test"):
        pixels = np.ascontiguousarray(next(open_source(path).strips()).pixels)
        content = StripEncoder().encode(pixels)
        tally.exact_bytes += pixels.size
        tally.bytes += len(content)
        tally.add(weftscan.inspect(pixels, style), weftscan.inspect(decode_strip(content, pixels.shape), style))


def live(seconds, folder):
    """Needs two cores with nothing else to do. A replay waits for a slow computer, so the speed reached counts too."""
    roll, data = prepare(folder, 5, 10)
    with Daemon(data, roll, more=f'[recording]\nfolder = "{folder / "kept"}"\ncompress = true') as daemon:
        start_m = daemon.run_on(5).travelled_m

        def cpu_seconds():
            return sum(sum(child.cpu_times()[:2]) for child in daemon.children())

        before, began = cpu_seconds(), time.monotonic()
        state = daemon.run_on(80 / 60 * seconds)
        cores = (cpu_seconds() - before) / ((state.travelled_m - start_m) / 80 * 60)
        speed = (state.travelled_m - start_m) / (time.monotonic() - began) * 60
        warnings = [warning for warning in state.warnings if warning.startswith("recording")]
        assert any((folder / "kept").glob("*/camera-0/*.jpg")), "nothing was recorded"
    with Store(data) as store:
        gaps = [gap for each in store.search() for gap in store.roll(each.id).gaps if gap.cause != "service stopped"]
    print(f"live: {speed:.1f} of 80 m/min, with {len(gaps)} gaps; {warnings or 'no strip left out'}")
    print(f"at 80 m/min, the keeper's children take {cores:.2f} cores")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fabrics", nargs="*", default=["plain", "twill", "glass"], help="simulated ones")
    parser.add_argument("--cameras", type=int, default=3)
    parser.add_argument("--length-m", type=float, default=10)
    parser.add_argument("--defects", type=int, default=60)
    parser.add_argument("--images", type=Path)
    parser.add_argument("--live", type=float, default=0, help="seconds to record beside inspection")
    options, tally = parser.parse_args(), Tally()
    prepare_environment()
    for fabric in options.fabrics:
        with tempfile.TemporaryDirectory() as folder:
            simulated(fabric, options, Path(folder), tally)
    if options.fabrics:
        print(f"simulated cloth: {tally}", flush=True)
    if options.images:
        tally = Tally()
        for fabric in sorted(path.parent for path in options.images.glob("*/teach")):
            real(fabric, tally)
        print(f"real cloth: {tally}", flush=True)
    if options.live:
        with tempfile.TemporaryDirectory() as folder:
            live(options.live, Path(folder))


if __name__ == "__main__":
    main()
