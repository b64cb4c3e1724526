"""Time a client's sight of the stop request, and of "inspecting" dropping, at 80 m/min on the full line.

python -m benchmarks.stop_request --holes 300 [--protocol opcua]

The Modbus client polls every 2 ms. The OPC UA client encrypts, logs in and subscribes, with a publishing interval of
10 ms. A hole's clock starts when the first camera's strip with its last line is due.
"""

import argparse
import json
import math
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from pymodbus.client import ModbusTcpClient

from benchmarks.opcua_client import OpcUaClient
from benchmarks.rig import Daemon, free_port, prepare, weftscan
from weftscan.drivers.recording import Recording
from weftscan.drivers.spans import end_line
from weftscan.service.access.users import Users

LIMIT_MS = 150
M_PER_MIN = 80
POLL_S = 0.002
# m along and mm across; far enough apart for one stop request to be acknowledged before the next
HOLES = ((0.41, 300), (1.23, 800), (2.07, 1400), (2.88, 600))
EARLY_S, LATE_S = 0.1, 0.4  # a hole is known from its first part; one with no request by then was missed
INSPECTING, STOP_REQUEST = "Line.Inspecting", "Line.StopRequest"
PUBLISH_MS = 10
# Loaded by the acquisition process, to tell when its first strip was due. The monotonic clock is the machine's.
PROBE = """
import pathlib, sys
if "acquisition" in sys.orig_argv:
    from weftscan.simulators.replay import Paced
    strips = Paced.strips
    def probed(self):
        events = strips(self)
        first = next(events)
        due_and_end = [first.arrived, first.first_line + len(first.pixels)]
        pathlib.Path(__file__).with_name("first").write_text(str(due_and_end))
        yield first
        yield from events
    Paced.strips = probed
"""


class ModbusWatcher(ModbusTcpClient):
    section = "plc"

    def __init__(self, port, _data):
        super().__init__("127.0.0.1", port=port)

    def sees(self, name):
        return self.read_input_registers(0, count=8).registers[{INSPECTING: 3, STOP_REQUEST: 5}[name]]

    def acknowledge(self):
        self.write_register(103, 1)
        self.write_register(103, 0)


class OpcUaWatcher(OpcUaClient):
    section = "opcua"

    def __init__(self, port, data):
        Users(data).put("plc", "a password")
        super().__init__(port, "plc", "a password", data.parent / "client")

    def __enter__(self):
        self._seen = super().__enter__().subscribe(PUBLISH_MS, INSPECTING, STOP_REQUEST)
        return self

    def sees(self, name):
        return self._seen.get(name)

    def acknowledge(self):
        self.call("Acknowledge")


WATCHERS = {"modbus": ModbusWatcher, "opcua": OpcUaWatcher}


def wait_for(client, name, value, until_s):
    """When the client first saw that value, or infinity."""
    while time.monotonic() < until_s:
        if client.sees(name) == value:
            return time.monotonic()
        time.sleep(POLL_S)
    return math.inf


def deliveries(folder, first_due, first_end):
    """When each hole's last line is delivered, loop after loop."""
    recording = Recording(folder)
    ends = sorted({end_line(strip) for strip in recording.strips()})
    line_s = recording.calibration.scale.mm_per_line * 0.06 / M_PER_MIN
    furthest_ahead = max(camera.offset_lines for camera in recording.calibration.cameras)
    boxes = (hole["box_px"] for hole in json.loads((folder / "truth.json").read_text())["defects"])
    due = sorted(next(end for end in ends if end >= line + lines - furthest_ahead) for _, line, _, lines in boxes)
    for start in range(0, 1 << 62, ends[-1]):
        yield from (first_due + (start + end - first_end) * line_s for end in due)


def time_stops(client, moments, holes):
    delays = []
    for due in moments:
        if time.monotonic() > due - EARLY_S:
            continue  # before the client began
        time.sleep(max(due - EARLY_S - time.monotonic(), 0))
        client.acknowledge()
        released = wait_for(client, STOP_REQUEST, 0, due + LATE_S)
        delays.append(1000 * (max(released, wait_for(client, STOP_REQUEST, 1, due + LATE_S)) - due))
        if len(delays) == holes:
            break
    return delays


def time_drop(daemon, client, command):
    """Kill the daemon's children of one kind. Milliseconds until "inspecting" is 0."""
    assert wait_for(client, INSPECTING, 1, time.monotonic() + 60) < math.inf
    children, killed_at = daemon.children(command), time.monotonic()
    for child in children:
        child.kill()
    return 1000 * (wait_for(client, INSPECTING, 0, killed_at + 5) - killed_at)


def measure(folder, holes, watcher):
    (_, data), recording = prepare(folder, 0.1, 0), folder / "holes"
    options = [word for along, across in HOLES for word in ("--set", f"plant=hole@{along},{across},6")]
    weftscan("simulate", recording, "--length-m", 3.3, "--defects", 0, "--seed", 2, *options)
    (folder / "sitecustomize.py").write_text(PROBE)
    port, env = free_port(), {"PYTHONPATH": os.pathsep.join([str(folder), str(Path(__file__).parents[1])])}
    with Daemon(data, recording, M_PER_MIN, more=f"[{watcher.section}]\nport = {port}", env=env) as daemon:
        daemon.run_on(1)
        with watcher(port, data) as client:
            delays = time_stops(client, deliveries(recording, *json.loads((folder / "first").read_text())), holes)
            drops = {
                f"drop_after_killing_{name}_ms": time_drop(daemon, client, name) for name in ("worker", "acquisition")
            }
    shares = {f"p{share}_ms": np.percentile(delays, share, method="higher") for share in (0, 50, 99, 100)}
    figures = {name: round(float(value), 1) for name, value in (shares | drops).items()}
    return {"holes": len(delays), "missed": delays.count(math.inf)} | figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--holes", type=int, default=300)
    parser.add_argument("--protocol", choices=WATCHERS, default="modbus")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        result = measure(Path(temporary), arguments.holes, WATCHERS[arguments.protocol])
    print(json.dumps(result))
    raise SystemExit(result["p99_ms"] > LIMIT_MS)
