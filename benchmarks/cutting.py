"""CPU seconds to plan the cuts of 2 km with 2,000 defects, and of ten times that. The defects are made up.

python -m benchmarks.cutting
"""

import random
import resource
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.rig import WEFTSCAN
from benchmarks.stock import made_up_roll
from weftscan.service.cutting.listed import listed_roll
from weftscan.service.cutting.plan import Planner
from weftscan.service.cutting.settings import CutSettings
from weftscan.service.grading.marks import Mark
from weftscan.service.grading.rules import METRIC
from weftscan.service.model import Metre
from weftscan.service.reports.issuing import Proposal
from weftscan.service.storage.store import Store

LENGTHS_M = 2000, 20_000
RUNS = 3  # of which the quickest counts
USUAL = CutSettings(30, 80)


def made_up_marks(length_m):
    """A defect a metre, in good and bad stretches. One in a hundred is a hole."""
    chance = random.Random(0)
    weights = [chance.choice([1, 1, 1, 2, 15]) for _ in range(length_m // 50)]
    places = [50 * (at + chance.random()) for at in chance.choices(range(len(weights)), weights, k=length_m)]
    names = chance.choices(["hole", "spot"], [1, 99], k=length_m)
    sizes = chance.choices([10, 100, 200, 400], [20, 2, 1, 1], k=length_m)
    return [Mark(round(at, 3), size, 5, name) for at, size, name in zip(places, sizes, names, strict=True)]


def planned(length_m, settings, shades=False):
    """With `shades`, the shade steps by more than the rules allow every 300 m."""
    roll = listed_roll(made_up_marks(length_m), length_m, 1500, METRIC)
    greys = ((start, (0.9, 1.1)[start // 300 % 2]) for start in range(length_m * shades))
    roll = replace(roll, measured=tuple(Metre(start, shade=(grey,) * 3, shade_graded=True) for start, grey in greys))
    began = time.process_time()
    plan = Planner(roll, settings).best()
    seconds, first = time.process_time() - began, sum(each.lines for each in plan.pieces if each.quality == "first")
    gain = f"{roll.metres(first):.0f} m first quality against {roll.metres(plan.fixed_first_lines):.0f} m"
    return seconds, gain + ("" if plan.exact else ", not shown to be the best")


def command(length_m, folder):
    rows = (",".join(map(str, mark[:4])) for mark in made_up_marks(length_m))
    (folder / "list.csv").write_text("\n".join(["position,length,width,class", *rows]))
    options = f"--length {length_m} --width 1500 --units metric --least 30 --most 80 --json"
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([*WEFTSCAN, "cut", folder / "list.csv", *options.split()], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, ""


def accepted(length_m, folder):
    with Store(Path(tempfile.mkdtemp(dir=folder))) as store:
        roll_id = made_up_roll(store, length_m, length_m, classes=("spot",))
        began = time.process_time()
        plan = Proposal(store, roll_id, USUAL).accept()
        return time.process_time() - began, f"{sum(piece.id is not None for piece in plan.pieces)} pieces"


def main():
    with tempfile.TemporaryDirectory() as name:
        cases = {
            "the plan, for pieces of 30 to 80 m": lambda length_m: planned(length_m, USUAL),
            "with 2 splices": lambda length_m: planned(length_m, replace(USUAL, splices=2)),
            "with steps in shade": lambda length_m: planned(length_m, USUAL, shades=True),
            "`weftscan cut list.csv`": lambda length_m: command(length_m, Path(name)),
            "a tenth of each, stored: plan and accept": lambda length_m: accepted(length_m // 10, Path(name)),
        }
        for title, case in cases.items():
            (small, note), (large, large_note) = (min(case(length_m) for _ in range(RUNS)) for length_m in LENGTHS_M)
            print(f"{title}: {small:.2f} s and {large:.2f} s, {large / small:.1f} times. {note}; {large_note}")


if __name__ == "__main__":
    main()
