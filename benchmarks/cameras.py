"""The camera path at full width: python -m benchmarks.cameras [--length-m 20]. All cloth here is simulated."""

import argparse
import json
import tempfile
import time
from pathlib import Path
from typing import get_args

from benchmarks.rig import prepare, weftscan
from weftscan.service.environment import prepare_environment


def simulator(length_m):
    from weftscan.service.sources import open_source

    strips = open_source(f"sim:twill?length_m={length_m}&defects={round(2 * length_m)}").strips()
    next(strips)
    started = time.process_time()
    pixels = sum(strip.pixels.size for strip in strips)
    print(f"simulator: {pixels / 1e6 / (time.process_time() - started):.0f} Mpx a CPU second")


def emulator(length_m):
    with tempfile.TemporaryDirectory() as folder:
        recording, data = prepare(Path(folder), length_m, round(2 * length_m))
        records = []
        for name, options in (("plain", ()), ("emulator", ("--through", "pylon-emulator"))):
            record = json.loads(weftscan("replay", recording, "--style", "twill", "--data", data, "--json", *options))
            print(
                f"{name} at 80 m/min: {len(record['defects'])} defects, {len(record['gaps'])} gaps, {record['stats']}"
            )
            records.append(record["defects"])
        print("the same defects:", records[0] == records[1])


def speed_change(length_m):
    """An exposure of 80 us smears the cloth over 0.05 lines at 5 m/min, and 0.76 at 80."""
    from weftscan.simulators.spec import Fabric

    with tempfile.TemporaryDirectory() as data:
        for fabric in get_args(Fabric):
            weftscan("teach", fabric, f"sim:{fabric}?length_m=5&seed=1&smear=0.05", "--data", data)
            fast = f"sim:{fabric}?length_m={length_m}&seed=2&smear=0.76"
            record = json.loads(weftscan("inspect", fast, "--style", fabric, "--data", data, "--json"))
            print(f"{fabric}, 5 then 80 m/min: {len(record['defects'])} entries, {len(record['gaps'])} gaps")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (simulator, emulator, speed_change)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--length-m", type=float, default=20)
    parser.add_argument("--only", choices=checks)
    arguments = parser.parse_args()
    prepare_environment()
    for name, check in checks.items():
        if arguments.only in (None, name):
            check(arguments.length_m)
