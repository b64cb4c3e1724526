"""The whole service on simulated cloth: flat out, at the line's speed and at the cameras' limit, and its start.

python -m benchmarks.speed [--baseline PROGRAM] [--minutes 5]

The yardstick of `weftscan bench` is run before and after each flat-out replay. A baseline takes its place: any Python
program that prints its Mpx a CPU second.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from weftscan.service.environment import prepare_environment

prepare_environment()

from benchmarks.rig import Daemon, weftscan  # noqa: E402
from weftscan.kernels.reference import yardstick  # noqa: E402

LENGTH_M = 10
CAMERAS_LIMIT = 219  # m/min


def replay(folder, fabric, speed, loops):
    options = "--style", fabric, "--data", folder / "data", "--speed", speed, "--loop", loops, "--json"
    record = json.loads(weftscan("replay", folder / fabric, *options))
    stats = record["stats"]
    return {
        "fabric": fabric,
        "speed": speed,
        "length_m": round(record["length_m"]),
        "gaps": len(record["gaps"]),
        "mpx_per_s": round(stats["pixels"] / stats["seconds"] / 1e6),
        "mpx_per_cpu_s": round(stats["pixels"] / stats["cpu_seconds"] / 1e6),
        "latency_p99_ms": stats["latency_p99_ms"],
        "memory_mb": stats["peak_rss_mb"],
    }


def flat_out(folder, fabric, baseline=None):
    def measured():
        return float(subprocess.check_output([sys.executable, baseline])) if baseline else yardstick.mpx_per_cpu_s()

    before, result = measured(), replay(folder, fabric, "max", 10)
    mean = statistics.mean([before, measured()])
    return result | {"yardstick": round(mean, 1), "times": round(result["mpx_per_cpu_s"] / mean, 2)}


def start(folder, env=None):
    """Seconds until the daemon is ready, and its memory once it has run for a while."""
    began = time.monotonic()
    with Daemon(folder / "data", folder / "plain", style="plain", env=env) as daemon:
        daemon.wait_for(lambda state: state.ready)
        ready_s = time.monotonic() - began
        daemon.run_on(10)
        return {"ready_s": round(ready_s, 1), "memory_mb": round(daemon.memory_mb())}


def measure(folder, baseline, minutes):
    for fabric in ("star", "plain"):
        weftscan("simulate", folder / fabric, "--fabric", fabric, "--length-m", LENGTH_M, "--defects", 10, "--seed", 2)
        weftscan("teach", fabric, f"sim:{fabric}?length_m=5&defects=5&seed=1", "--data", folder / "data")
        yield from (flat_out(folder, fabric, baseline) for _ in range(3))
    yield replay(folder, "plain", 80, 6)
    yield {"start": "warm"} | start(folder)
    yield {"start": "first ever"} | start(folder, {"NUMBA_CACHE_DIR": str(folder / "cache")})
    if minutes:
        yield replay(folder, "plain", CAMERAS_LIMIT, math.ceil(minutes * CAMERAS_LIMIT / LENGTH_M))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--minutes", type=float, default=5, help="at the cameras' limit")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for result in measure(Path(scratch), arguments.baseline, arguments.minutes):
            print(json.dumps(result), flush=True)
