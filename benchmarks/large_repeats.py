"""Stripes, a check and a print on simulated cloth at full width. Each is taught on 5 m of a roll with defects.

python -m benchmarks.large_repeats [found] [false] [speed] [stripe] [check] [print] [--seed 500] [--false-m 100]

found: planted defects, the pattern's own faults among them. false: entries on good cloth, half of it another lot.
speed: a recording through all processes, at 80 m/min and flat out, beside plain cloth. It needs two idle cores.
"""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.detection import NEW_LOT, entries, is_on, roll
from benchmarks.rig import weftscan
from benchmarks.speed import LENGTH_M, flat_out, replay
from weftscan.service.teaching.teach import teach
from weftscan.simulators.spec import KINDS, PRINT_FAULTS, STRIPE_FAULTS

PATTERNS = {"stripe": "stripe", "check": "check", "print": "print,320,640,drop=0.5"}
CHECKS = ("found", "false", "speed")


def cloth(name, fabric, length_m, seed, **spec):
    classes = KINDS + (PRINT_FAULTS if name == "print" else STRIPE_FAULTS)
    return roll(fabric, length_m, seed, pattern=PATTERNS[name], classes=classes, **spec)


def found(name, fabric, style, seed):
    source = cloth(name, fabric, 12, seed, defects=90)
    defects, unseen = entries(source, style)
    missed = [planted["class"] for planted in source.truth if not any(is_on(each, planted) for each in defects)]
    return {
        "planted": len(source.truth),
        "found": len(source.truth) - len(missed),
        "missed": Counter(missed),
        "others": sum(not any(is_on(defect, planted) for planted in source.truth) for defect in defects),
        "lines_in_gaps": unseen,
    }


def false(name, fabric, style, seed, length_m):
    runs = [entries(cloth(name, fabric, length_m / 2, seed + n, **lot), style) for n, lot in enumerate(({}, NEW_LOT))]
    return {
        "length_m": length_m,
        "false": sum(len(defects) for defects, _ in runs),
        "false_by_lot": [[(defect.score, *defect.detectors) for defect in defects[:20]] for defects, _ in runs],
        "lines_in_gaps": sum(unseen for _, unseen in runs),
    }


def speed(name, fabric, seed):
    with tempfile.TemporaryDirectory() as scratch:
        folder, pattern = Path(scratch), [f"pattern={PATTERNS[name]}"] if name in PATTERNS else []
        options = "--fabric", fabric, "--length-m", LENGTH_M, "--defects", 10, "--seed", seed + 1
        weftscan("simulate", folder / name, *options, *(word for each in pattern for word in ("--set", each)))
        lesson = "&".join([f"sim:{fabric}?length_m=5&defects=5&seed={seed}", *pattern])
        weftscan("teach", name, lesson, "--data", folder / "data")
        return [replay(folder, name, 80, 3), flat_out(folder, name)]


def measure(words, fabric, seed, false_m):
    checks = [word for word in CHECKS if word in words] or CHECKS
    names = [word for word in PATTERNS if word in words] or list(PATTERNS)
    for name in names if {"found", "false"} & set(checks) else []:
        style = teach(name, [cloth(name, fabric, 5, seed, defects=15)])
        yield {"pattern": name, "sees": style.smallest_mm}
        if "found" in checks:
            yield {"pattern": name} | found(name, fabric, style, seed + 1)
        if "false" in checks:
            yield {"pattern": name} | false(name, fabric, style, seed + 2, false_m)
    for name in [*names, "plain"] if "speed" in checks else []:
        yield from speed(name, fabric, seed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*", choices=[*CHECKS, *PATTERNS])
    parser.add_argument("--fabric", default="twill")
    parser.add_argument("--seed", type=int, default=500, help="those under 500 were used in tuning")
    parser.add_argument("--false-m", type=float, default=100)
    arguments = parser.parse_args()
    for result in measure(arguments.words, arguments.fabric, arguments.seed, arguments.false_m):
        print(json.dumps(result), flush=True)
