"""Kill the keeper or acquisition at random moments of one roll, and check its record each time.

python -m benchmarks.kills --kills 20
"""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path

from benchmarks.rig import Daemon, is_gone, prepare, until
from weftscan.service.ipc.control import Order
from weftscan.service.storage.store import Store


def trial(recording, data, kills, seed=0):
    """Raises AssertionError at the first broken promise."""
    chance, announced = random.Random(seed), {}
    with Daemon(data, recording) as daemon:
        daemon.wait_for(lambda state: state.ready)
        daemon.link.start_roll(Order("kills"))
        roll_id = daemon.wait_for(lambda state: state.order).roll_id
        for kill in range(kills):
            daemon.run_on(0.1)
            time.sleep(chance.uniform(0.2, 2.0))
            events = [event for event in daemon.link.live(after=0).events if event.roll_id == roll_id]
            if kill % 2:
                restarts = daemon.metric("process_restarts_total", "acquisition")
                daemon.children("acquisition")[0].kill()
                until(lambda before=restarts: daemon.metric("process_restarts_total", "acquisition") > before)
            else:
                children = daemon.children()
                daemon.process.kill()
                daemon.process.communicate()
                until(lambda left=children: all(map(is_gone, left)), timeout_s=20)
            announced |= {event.number: event.kind for event in events if event.kind in ("defect", "absorbed")}
            _check(data, roll_id, announced)
            if not kill % 2:
                daemon.start()
        assert daemon.run_on(0.1).roll_id == roll_id, "the roll was not resumed"
        daemon.link.end_roll()
        daemon.wait_for(lambda state: state.order is None)
    roll = _check(data, roll_id, announced)
    unknown = sum(not gap.length_known for gap in roll.gaps)
    assert unknown == kills, f"{kills} kills left {unknown} gaps of unknown length"
    with Store(data) as store:
        verdict = store.regrade(roll_id).verdict
    assert verdict != "pass"
    return {"kills": kills, "announced": len(announced), "stored": len(roll.entries), "unknown_gaps": unknown}


def _check(data, roll_id, announced):
    with Store(data) as store:
        assert store.db.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
        roll = store.roll(roll_id)
    lost = {number for number, kind in announced.items() if kind == "defect"} - {one.number for one in roll.entries}
    assert not lost, f"defects {lost} were announced and are not stored"
    assert len({entry.box for entry in roll.entries}) == len(roll.entries), "a defect is stored twice"
    return roll


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(trial(*prepare(Path(scratch), length_m=4, defects=20), arguments.kills, arguments.seed)))
