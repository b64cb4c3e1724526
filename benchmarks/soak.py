"""Run the whole daemon on looped simulated cloth, and check for gaps, growing memory and late findings.

python -m benchmarks.soak --minutes 30
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.rig import Daemon, prepare
from weftscan.service.ipc.control import Order
from weftscan.service.storage.store import Store

SAMPLE_S = 5
MOST_GROWTH = 0.05
LATENCY_BOUNDS = ("0.04", "0.05", "0.06", "0.075", "0.1", "0.15", "0.25", "0.5", "1.0", "2.5")


def soak(folder, minutes, speed):
    recording, data = prepare(folder, length_m=10, defects=10)
    with Daemon(data, recording, speed) as daemon:
        daemon.wait_for(lambda state: state.ready)
        daemon.link.start_roll(Order("soak"))
        roll_id = daemon.wait_for(lambda state: state.order).roll_id
        memory, end = [], time.monotonic() + 60 * minutes
        while time.monotonic() < end:
            time.sleep(SAMPLE_S)
            memory.append(daemon.memory_mb())
        bands = daemon.metric("latency_seconds_count")
        within = {bound: daemon.metric("latency_seconds_bucket", bound) / bands for bound in LATENCY_BOUNDS}
        restarts = daemon.metric("process_restarts_total")
    with Store(data) as store:
        roll = store.roll(roll_id)
    tenth = max(len(memory) // 10, 1)  # the first tenth is left out: libraries are still being loaded
    early, late = statistics.median(memory[tenth : 2 * tenth]), statistics.median(memory[-tenth:])
    return {
        "length_m": round(roll.length_m),
        "defects": len(roll.entries),
        "gaps": len(roll.gaps),
        "restarts": round(restarts),
        "memory_mb": {"early": round(early), "late": round(late), "peak": round(max(memory))},
        "memory_growth": round(late / early - 1, 4),
        "latency_p99_at_most_ms": next((1000 * float(bound) for bound in within if within[bound] >= 0.99), None),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--speed", type=float, default=80, help="m/min")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        result = soak(Path(scratch), max(arguments.minutes, 0.2), arguments.speed)
    print(json.dumps(result))
    in_time = (result["latency_p99_at_most_ms"] or 1e9) <= 100
    sys.exit(not (in_time and not result["gaps"] and abs(result["memory_growth"]) <= MOST_GROWTH))
