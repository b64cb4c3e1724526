"""Kill the daemon's processes in the midst of their work, and check each time that nothing promised is lost.

python -m benchmarks.kills --kills 200

The data folder lies on a small tmpfs in a mount namespace of its own, so that a real disk fills.
"""

import argparse
import contextlib
import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import httpx

from benchmarks.promises import Promises
from benchmarks.rig import Daemon, is_gone, prepare, until
from weftscan.service.ipc.control import Order
from weftscan.service.storage.store import Store

SCENES = {  # each with the processes whose death matters to it
    "inspecting": ("keeper", "acquisition", "worker"),
    "roll_end": ("keeper", "acquisition"),
    "review": ("background", "keeper"),
    "export": ("keeper", "background"),
    "lesson": ("keeper", "teacher", "acquisition"),
    "full_disk": ("keeper", "acquisition", "background"),
}
FORMATS = ("csv", "json")
SETTINGS = """
[workers]
count = 1
deadline_ms = 5000
[export]
folder = "{}"
[retention]
reserve_mb = 4
least_free_mb = 0
"""
SPEED_M_PER_MIN = 30
SMALL_CAMERAS = ("cameras=1", "camera_px=768")
DISK_MB = 400


@contextlib.contextmanager
def meanwhile(work):
    """Call `work` over and over on a thread."""
    done = threading.Event()

    def repeat():
        while not done.is_set():
            work()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextlib.contextmanager
def filled(folder):
    """Keep its disk full, as another program would that takes whatever is set free."""

    def fill():
        with contextlib.suppress(OSError):
            while True:
                filler.write(bytes(1 << 16))
        time.sleep(0.5)

    with tempfile.TemporaryFile(dir=folder, buffering=0) as filler, meanwhile(fill):
        yield


class Trial:
    """A scene is a context manager. The kill comes inside it, and the check after it."""

    def __init__(self, daemon, export_folder, seed):
        self.daemon, self.chance = daemon, random.Random(seed)
        self.promises = Promises(daemon.data, export_folder)
        self.http = httpx.Client(base_url=f"http://127.0.0.1:{daemon.port}/api", timeout=60, trust_env=False)
        self.export_folder = export_folder
        self.serial = itertools.count(1)

    def play(self, scene, victim):
        if not self.promises.running:
            self.start_roll()
        state = self.settled()
        unknown = self.unknown_gaps(state.roll_id)
        with getattr(self, scene)():
            self.kill(victim)
        after = self.settled()
        self.promises.check(after)
        if after.roll_id == state.roll_id:
            more = self.unknown_gaps(state.roll_id) - unknown
            assert more == (victim in ("keeper", "acquisition")), f"the kill left {more} gaps of unknown length"
        if self.chance.random() < 0.3:
            self.daemon.link.acknowledge()
            self.promises.stops.clear()

    def kill(self, victim):
        daemon = self.daemon
        self.promises.listen(daemon.link)
        if victim == "keeper":
            children = daemon.children()
            daemon.process.kill()
            daemon.process.communicate()
            until(lambda: all(map(is_gone, children)))
            daemon.start()
            daemon.wait_for(lambda state: state.travelled_m)
        elif victim == "teacher":
            for child in daemon.children(victim):
                child.kill()
        else:
            restarts = daemon.metric("process_restarts_total", victim)
            until(lambda: daemon.children(victim))[0].kill()
            until(lambda: daemon.metric("process_restarts_total", victim) > restarts)

    def settled(self):
        """The state once cloth runs and is stored again, and every command has taken effect."""
        self.daemon.wait_for(lambda state: not state.teaching)
        self.daemon.run_on(0.3)
        return self.daemon.wait_for(lambda state: state.ready and state.roll_id)

    def unknown_gaps(self, roll_id):
        with Store(self.daemon.data) as store:
            return sum(not gap.length_known for gap in store.roll(roll_id, entries=False).gaps)

    def pause(self, most_s):
        time.sleep(self.chance.uniform(0, most_s))

    def start_roll(self):
        number = f"K-{next(self.serial)}"
        self.daemon.link.start_roll(Order(number, "twill"))
        self.promises.ended.update(self.promises.started[-1:])
        self.promises.started.append(number)

    def change_roll(self):
        """Start the next roll, or end this one. Ending takes the id, if there is one yet, as the console does."""
        state = self.daemon.wait_for(lambda state: (state.order and state.order.number) == self.promises.running)
        if self.promises.running and state.roll_id and self.chance.random() < 0.5:
            self.daemon.link.end_roll(state.roll_id)
            self.promises.ended.add(self.promises.running)
        else:
            self.start_roll()

    def ended_roll_with_defects(self):
        roll_id = self.daemon.wait_for(lambda state: state.defects > 1).roll_id
        self.start_roll()
        self.settled()
        until(self.console_answers)
        with Store(self.daemon.data) as store:
            return roll_id, [entry.number for entry in store.entries(roll_id)]

    def console_answers(self):
        with contextlib.suppress(httpx.TransportError):
            return self.http.get("/line").is_success

    def send_review(self, roll_id, number):
        name = f"class {self.chance.randrange(5)}"
        names = self.promises.reviews.setdefault((roll_id, number), [None])
        names.append(name)  # one that got no answer may be stored or not
        try:
            answer = self.http.put(
                f"/rolls/{roll_id}/defects/{number}/review", json={"review": "confirmed", "class": name}
            )
        except httpx.TransportError:
            return False
        if answer.is_success:
            names[:] = [name]
        return answer.is_success

    @contextlib.contextmanager
    def inspecting(self):
        self.pause(2)
        yield

    @contextlib.contextmanager
    def roll_end(self):
        self.change_roll()
        self.pause(self.chance.choice((0, 0.05, 1)))
        yield

    @contextlib.contextmanager
    def review(self):
        roll_id, numbers = self.ended_roll_with_defects()
        assert self.send_review(roll_id, numbers[0]), "a review was refused"
        answered = True

        def review_until_unanswered():  # a later one would hide the loss of an earlier
            nonlocal answered
            answered = answered and self.send_review(roll_id, self.chance.choice(numbers))
            time.sleep(0.001 if answered else 0.1)

        with meanwhile(review_until_unanswered):
            self.pause(0.5)
            yield

    @contextlib.contextmanager
    def export(self):
        roll_id, numbers = self.ended_roll_with_defects()
        assert self.send_review(roll_id, numbers[0]), "a review was refused"
        answer = self.http.get(f"/rolls/{roll_id}/certificate", params={"format": "json"}).raise_for_status()
        self.promises.certificates[roll_id, answer.json()["certificate"]["revision"]] = answer.content
        changed, deadline = self.export_folder.stat().st_mtime_ns, time.monotonic() + 1.5
        while self.export_folder.stat().st_mtime_ns == changed and time.monotonic() < deadline:
            time.sleep(0.0002)
        # It is held where it is, in the midst of the first file, until the kill.
        for child in self.daemon.children("background") if time.monotonic() < deadline else ():
            child.suspend()
        yield

    @contextlib.contextmanager
    def lesson(self):
        self.daemon.link.teach(f"lesson {self.chance.randrange(3)}", 0.3)
        share = self.chance.choice((0, 0.1, 1, 1))
        self.daemon.wait_for(lambda state: state.teaching_share >= share or not state.teaching)
        self.pause(2)
        yield

    @contextlib.contextmanager
    def full_disk(self):
        until(lambda: (self.daemon.data / "reserve").exists())
        with filled(self.daemon.data.parent):
            self.daemon.wait_for(lambda state: shutil.disk_usage(self.daemon.data).free == 0)
            for _ in range(self.chance.randint(1, 4)):
                self.pause(1.5)
                self.change_roll()
            self.pause(1)
            yield


def trial(recording, data, kills, seed=0, scenes=tuple(SCENES)):
    """Raises AssertionError at the first broken promise. Only give `full_disk` a data folder on a disk of its own."""
    done = Counter()
    with (
        tempfile.TemporaryDirectory() as erp,
        Daemon(data, recording, SPEED_M_PER_MIN, more=SETTINGS.format(erp)) as daemon,
    ):
        run = Trial(daemon, Path(erp), seed)
        daemon.wait_for(lambda state: state.ready)
        for kill in range(kills):
            turn, index = divmod(kill, len(scenes))
            victims = SCENES[scene := scenes[index]]
            print(f"{kill + 1}: {scene}, {(victim := victims[turn % len(victims)])}", file=sys.stderr)
            run.play(scene, victim)
            done[scene] += 1
        with Store(data) as store:
            until(lambda: not any(store.backlog()[kind] for kind in ("certificate", "export")), timeout_s=600)
            certificates, rolls = run.promises.check_delivery(FORMATS), store.search(limit=-1)
        passed = [header.number for header in rolls if header.verdict == "pass" and run.unknown_gaps(header.id)]
        assert not passed, f"rolls {passed} pass with a gap of unknown length"
    promised = {key: len(getattr(run.promises, key)) for key in ("defects", "started", "reviews", "styles")}
    return {"kills": kills, "during": dict(done), **promised, "certificates": certificates}


@contextlib.contextmanager
def small_disk(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_MB}m", "weftscan", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--kills", type=int, default=24)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scenes", nargs="+", choices=SCENES, default=list(SCENES))
    parser.add_argument("--unshared", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.unshared:
        os.execvp("unshare", ["unshare", "--map-root-user", "--mount", *sys.orig_argv, "--unshared"])
    with tempfile.TemporaryDirectory() as scratch, small_disk(Path(scratch, "disk")) as disk:
        recording, data = prepare(Path(scratch), length_m=4, defects=20, settings=SMALL_CAMERAS)
        data = shutil.copytree(data, disk / "data")
        print(json.dumps(trial(recording, data, arguments.kills, arguments.seed, arguments.scenes)))


if __name__ == "__main__":
    main()
