"""Time every command that takes an input, on a small one and on one ten times larger.

python -m benchmarks.commands

The HTTP routes are timed by `benchmarks.pages`, and the daemon's start by `benchmarks.speed`.
"""

import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.rig import WEFTSCAN
from benchmarks.stock import copy_roll, made_up_roll
from weftscan.service.storage.store import Store
from weftscan.simulators.roll import SimulatedRoll
from weftscan.simulators.spec import RollSpec

# Named by the small input. Each runs in a folder of inputs of one size, after the commands above it.
COMMANDS = {
    "simulate: 2 m": "simulate roll --length-m {n2} --defects {n2}",
    "teach: 2 m": "teach twill roll",
    "inspect: 2 m": "inspect roll --style twill",
    "inspect --overlay: 2 m": "inspect roll --style twill --overlay marked",
    "inspect with no style: 2 m": "inspect roll",
    "inspect: 1 strip": "inspect test --style twill",
    "inspect: an image of 4 Mpx": "inspect large.png --style twill",
    "evaluate: 1 strip": "evaluate . --style twill",
    "replay --speed max: 2 m": "replay roll --style twill --speed max",
    "grade: 2,000 defects": "grade list.csv --length {n200} --width 1500 --units metric",
    "cut: 2,000 defects": "cut list.csv --length {n200} --width 1500 --units metric --least 30 --most 80",
    "rolls: 100 rolls": "rolls",
    "report: 1,000 defects": "report R-1 --out report",
    "hold: 100 rolls": "hold R-1",
    "backup: 100 rolls": "backup copy",
    "classes train: 60 crops": "classes train mill crops",
    "classes predict: 20 crops": "classes predict mill {crops}",
}
FIXED = ("--help", "styles", "status", "config", "keys keys", "users list", "calibrate sheets sheets.pdf")


def lay_out(folder, n):
    chance = np.random.default_rng(0)
    source = SimulatedRoll(RollSpec(length_m=0.15 * n, cameras=1, seed=3))
    strips = [strip.pixels for strip in source.strips()]
    pictures = {
        "large.png": np.vstack(strips[: 4 * n]),
        "masks/0.png": np.pad(np.ones((8, 8), np.uint8), [(124,), (2044,)]),
    }
    pictures |= {f"test/{index}.png": strips[index] for index in range(n)}
    for index in range(60 * n):
        crop = strips[index % len(strips)][:80, chance.integers(300, 3500) :][:, :220].copy()
        pictures[f"crops/{index % 3}/{index}.png"] = cv2.circle(crop, (110, 40), 9, 120 * (index % 3), -1)
    for name, pixels in pictures.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / name), pixels)
    rows = (f"{position:.2f},20,5,stain" for position in chance.uniform(0, 199 * n, 2000 * n))
    (folder / "list.csv").write_text("\n".join(["position,length,width,class", *rows]))
    with Store(folder / "data") as store:
        made_up_roll(store, 1000 * n, 100 * n)
        copy_roll(store, made_up_roll(store, 100, 10, "R-2"), 100 * n - 2)


def run(folder, command):
    began = time.perf_counter()
    env = os.environ | {"WEFTSCAN_DATA": str(folder / "data")}
    done = subprocess.run([*WEFTSCAN, *command.split()], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == (3 if command == "status" else 0), done.stderr
    memory = re.findall(r"\d+ MB of memory", done.stdout)
    return ", ".join([f"{time.perf_counter() - began:.2f} s", *memory])


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folders = {n: Path(scratch, str(n)) for n in (1, 10)}
        for n, folder in folders.items():
            lay_out(folder, n)
        for name, command in COMMANDS.items():
            results = []
            for n, folder in folders.items():
                crops = " ".join(f"crops/0/{3 * index}.png" for index in range(20 * n))
                results.append(run(folder, command.format(n2=2 * n, n200=200 * n, crops=crops)))
            print(name, *results, sep=" | ", flush=True)
        for command in FIXED:
            print(command, run(folders[1], command), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
