"""Measure simulated cloth under three cameras. Each fabric is taught on 5 m of another roll.

python -m benchmarks.measurements [truth] [good] [cost] [plain] [twill] ... [--metres 100] [--camera-px 4096]

truth: the worst error of any metre, on good cloth and on cloth that is skewed, bowed, shaded or under a dimmer lamp
good:  whether good cloth passes the built-in rules, and how near it comes to their limits
cost:  the share of inspection's CPU time that measuring takes
"""

import argparse
import json
import time
from typing import get_args
from unittest import mock

from weftscan.service.environment import prepare_environment

prepare_environment()

import numpy as np  # noqa: E402

from weftscan import inspect  # noqa: E402
from weftscan.service.acquisition.tiler import Tiler  # noqa: E402
from weftscan.service.detection import tile_inspector  # noqa: E402
from weftscan.service.model import Progress  # noqa: E402
from weftscan.service.storage.metre_log import MetreLog  # noqa: E402
from weftscan.service.teaching.teach import teach  # noqa: E402
from weftscan.simulators.roll import SimulatedRoll  # noqa: E402
from weftscan.simulators.spec import Fabric, RollSpec  # noqa: E402

ROLLS = (
    "seed=31&defects=6",
    "seed=32&skew=4&bow=-2&stretch=1.04&shade=across@15&shade=along@-10",
    "seed=33&skew=-1&bow=1&brightness=0.9&shade=lamp@-20&mm_per_line=0.145",
)
TARGETS = {"width_mm": 1, "shade_percent": 1, "skew": 0.3, "bow": 0.3, "picks_percent": 1, "ends_percent": 1}


def roll(text):
    return SimulatedRoll(RollSpec.parse(text))


def errors(metre, true, taught_greys):
    """A value that was not measured is an endless error."""

    def own(key):
        value = getattr(metre, key)
        return np.inf if value is None else np.array(value)

    return {
        "width_mm": own("width_mm") - true["width_mm"],
        "shade_percent": 100 * np.abs(own("shade") * taught_greys / true["grey"] - 1).max(),
        "skew": own("skew_percent") - true["skew_percent"],
        "bow": own("bow_percent") - true["bow_percent"],
        "picks_percent": 100 * (own("picks_per_cm") / true["picks_per_cm"] - 1),
        "ends_percent": 100 * (own("ends_per_cm") / true["ends_per_cm"] - 1),
    }


def truth(cloth, style, lesson, _):
    taught_greys, found = np.mean([metre["grey"] for metre in lesson.metres], axis=0), []
    for text in (f"{cloth}&length_m=3&{settings}" for settings in ROLLS):
        pairs = zip(inspect(text, style).metres, roll(text).metres, strict=True)
        found += [errors(metre, true, taught_greys) for metre, true in pairs]
    worst = {key: round(float(max(abs(each[key]) for each in found)), 2) for key in TARGETS}
    return {"metres": len(found), **worst, "missed": [key for key in TARGETS if worst[key] > TARGETS[key]]}


def good(cloth, style, _, metres):
    report = inspect(f"{cloth}&length_m={metres}&seed=3", style)
    shades = np.array([metre.shade for metre in report.metres if metre.shade_graded])
    means = shades.mean(axis=1)
    return {
        "verdict": report.grade.verdict,
        "points": report.grade.points,
        "metres_off_limits": sum(bool(metre.off_limits) for metre in report.metres),
        "off_style_percent": round(100 * abs(np.median(means) - 1), 1),
        "along_percent": round(100 * (means.max() / means.min() - 1), 1),
        "across_percent": round(100 * (np.ptp(shades, axis=1) / means).max(), 1),
        "barre_percent": max(metre.barre_percent or 0 for metre in report.metres),
    }


def timed(function, times):
    """The same function, which adds each call's CPU time to `times`."""

    def call(*arguments):
        began, result = time.thread_time(), function(*arguments)
        times.append(time.thread_time() - began)
        return result

    return call


def cost(cloth, style, *_):
    """On one thread. Making the cloth is not counted."""
    source = roll(f"{cloth}&length_m=3&seed=4")
    tiler, inspector, log = (
        Tiler(source.calibration, style.look),
        tile_inspector.TileInspector(style),
        MetreLog(style.scale),
    )
    inspector.warm_up()
    total, in_worker, in_keeper = [], [], []

    def take(strip):
        for tile in tiler.push(strip):
            timed(log.add, in_keeper)(Progress(tile.band, reading=inspector.inspect(tile).reading), 0)

    with mock.patch.object(tile_inspector, "read_tile", timed(tile_inspector.read_tile, in_worker)):
        for strip in source.strips():
            timed(take, total)(strip)
    tiles, (total, in_worker, in_keeper) = len(in_keeper), map(sum, (total, in_worker, in_keeper))
    parts = {"tile_ms": total, "worker_ms": in_worker, "keeper_ms": in_keeper}
    share = round(100 * (in_worker + in_keeper) / total, 1)
    return {key: round(1000 * seconds / tiles, 2) for key, seconds in parts.items()} | {"percent": share}


def main():
    checks = {check.__name__: check for check in (truth, good, cost)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*", choices=[*checks, *get_args(Fabric)])
    parser.add_argument("--metres", type=float, default=100)
    parser.add_argument("--camera-px", type=int, default=4096)
    args = parser.parse_args()
    for fabric in [word for word in args.words if word not in checks] or get_args(Fabric):
        cloth = f"sim:{fabric}?camera_px={args.camera_px}"
        lesson = roll(f"{cloth}&length_m=5&defects=3&seed=1")
        style = teach(fabric, [lesson])
        for name in [word for word in args.words if word in checks] or checks:
            result = checks[name](cloth, style, lesson, args.metres)
            print(json.dumps({"fabric": fabric, "check": name, **result}), flush=True)


if __name__ == "__main__":
    main()
