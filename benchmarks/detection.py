"""Count found and false defects on simulated cloth. Each fabric is taught on 5 m of another roll that holds defects.

python -m benchmarks.detection [found] [false] [running] [plain] [twill] ...
"""

import json
import sys
import time
from collections import Counter
from typing import get_args

from weftscan.service.environment import prepare_environment

prepare_environment()

from weftscan.service.detection.pipeline import inspect  # noqa: E402
from weftscan.service.detection.registry import DETECTORS  # noqa: E402
from weftscan.service.teaching.teach import teach  # noqa: E402
from weftscan.simulators.roll import SimulatedRoll  # noqa: E402
from weftscan.simulators.spec import Fabric, RollSpec  # noqa: E402

NEAR_PX = 16
NEW_LOT = {"brightness": 0.8, "stretch": 1.02}


def roll(fabric, length_m, seed, **spec):
    return SimulatedRoll(RollSpec(fabric=fabric, length_m=length_m, seed=seed, **spec))


def entries(source, style, only=None):
    """The defects, and the lines that lie in a gap."""
    defects, unseen = {}, 0
    for _, progress in inspect(source, style, only):
        progress.update(defects, lambda defect: defect)
        unseen += progress.band.lines * bool(progress.band.gaps)
    return list(defects.values()), unseen


def is_on(defect, planted):
    x, line, width, lines = planted["box_px"]
    across, along = defect.peak_x - x, defect.peak_line - line
    return -NEAR_PX <= across <= width + NEAR_PX and -NEAR_PX <= along <= lines + NEAR_PX


def found(fabric, style):
    source = roll(fabric, 10, seed=21, defects=72)
    result = {"planted": len(source.truth)}
    for only in (*(detector.name for detector in DETECTORS), None):
        defects, _ = entries(source, style, only)
        hits = [sum(is_on(defect, planted) for defect in defects) for planted in source.truth]
        others = sum(not any(is_on(defect, planted) for planted in source.truth) for defect in defects)
        result[only or "all"] = {"found": sum(map(bool, hits)), "others": others}
    missed = [planted for planted, count in zip(source.truth, hits, strict=True) if not count]
    holes = roll(fabric, 3, seed=22, defects=60, classes=("hole",))
    listed, _ = entries(holes, style)
    large = [planted for planted in holes.truth if planted["size_mm"] >= 2]
    return result | {
        "missed": Counter(planted["class"] for planted in missed),
        "listed_twice": sum(count > 1 for count in hits),
        "holes_from_2_mm": len(large),
        "holes_found": sum(any(is_on(defect, planted) for defect in listed) for planted in large),
    }


def false(fabric, style):
    runs = [entries(roll(fabric, 50, seed, **lot), style) for seed, lot in ((23, {}), (24, NEW_LOT))]
    listed = [[(defect.score, *defect.detectors) for defect in defects] for defects, _ in runs]
    return {
        "false_in_100_m": sum(map(len, listed)),
        "false_by_lot": listed,
        "unseen_lines": sum(lines for _, lines in runs),
    }


def running(fabric, style):
    """The lengths in metres of what is listed, with a style that has not seen the broken end and with one that has."""
    source = roll(fabric, 20, seed=25, running_end=700)
    spoilt = teach(fabric, [roll(fabric, 5, seed=26, running_end=700)])
    metres = source.calibration.scale.mm_per_line / 1000
    lengths = [[round(d.box.lines * metres, 2) for d in entries(source, each)[0]] for each in (style, spoilt)]
    return {"running_end_m": lengths}


def chosen(names):
    return [name for name in names if name in sys.argv] or names


if __name__ == "__main__":
    trials = {trial.__name__: trial for trial in (found, false, running)}
    for fabric in chosen(get_args(Fabric)):
        start = time.perf_counter()
        style = teach(fabric, [roll(fabric, 5, seed=20, defects=12)])
        result = {"fabric": fabric, "teach_s": round(time.perf_counter() - start, 1)}
        for name in chosen(trials):
            result |= trials[name](fabric, style)
        print(json.dumps(result), flush=True)
