"""Times the store, grading and certificates on one long made-up roll: python -m benchmarks.records."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from weftscan.drivers.source import Scale
from weftscan.service.grading.roll import StyleFacts
from weftscan.service.model import Band, Box, Defect, Gap, Picture, Progress
from weftscan.service.reports.certificates import FORMATS, document, issue
from weftscan.service.storage.store import Store
from weftscan.service.storage.writer import RollWriter

STYLE = StyleFacts("twill", 1, Scale(0.14, 0.14), smallest_mm={"hole": 1.0, "line": 10.0, "stain": 5.0})
WEB_PX, EDGES = 12_160, (600, 11_560)
BAND_LINES = 256
NAMES = ("spot", "stain", "hole", "warp line", "weft line")


def write_roll(store, metres, defects):
    """Store a roll band by band, and return its id and the seconds that each band took."""
    rng = np.random.default_rng(defects)
    lines = round(metres * 1000 / STYLE.scale.mm_per_line)
    starts = np.sort(rng.integers(lines - 600, size=defects)).tolist()
    cloth, coarse = rng.normal(128, 12, (192, 224)).astype(np.uint8), rng.normal(128, 2, (8, 380)).astype(np.uint8)
    writer, number, seconds = RollWriter.start(store, STYLE), 0, []
    for line in range(0, lines, BAND_LINES):
        found = []
        while number < defects and starts[number] < line + BAND_LINES:
            x, start = int(rng.integers(*EDGES)), starts[number]
            box = Box(x, start, *rng.integers(8, 600, 2).tolist())
            number += 1
            picture = Picture(x - 96, start - 64, cloth)
            found.append(
                Defect(
                    number, box, x, start, 1 + rng.random(), ("contrast",), NAMES[number % 5], EDGES, picture=picture
                )
            )
        gaps = (Gap(Box(0, line, 4096, BAND_LINES), "lost strip"),) if line // BAND_LINES % 1000 == 999 else ()
        began = time.perf_counter()
        writer.stage(Progress(Band(line, BAND_LINES, WEB_PX, EDGES, gaps), tuple(found)), coarse)
        writer.commit()
        seconds.append(time.perf_counter() - began)
    writer.end()
    return writer.roll_id, np.array(seconds)


def timed(what, work):
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    print(f"{what}: {1000 * (time.perf_counter() - wall):.1f} ms ({1000 * (time.process_time() - cpu):.1f} of CPU)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--metres", type=float, default=2000)
    parser.add_argument("--defects", type=int, default=20_000)
    parser.add_argument("--out", type=Path, help="a folder for the long roll's certificate")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as data, Store(Path(data)) as store:
        long, seconds = write_roll(store, options.metres, options.defects)
        print(f"store a band: mean {1000 * seconds.mean():.2f} ms, p99 {1000 * np.quantile(seconds, 0.99):.2f} ms")
        timed("load and grade the long roll", lambda: store.regrade(long))
        timed("issue its certificate in all four forms", lambda: issue(store, long))
        for kind in FORMATS if options.out else ():
            (options.out / f"certificate.{kind}").write_bytes(document(store, long, kind))


if __name__ == "__main__":
    main()
