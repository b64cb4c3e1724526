import json
import signal
from dataclasses import replace

import pytest

from benchmarks.rig import Running, free_port, is_gone, until
from tests.small_line import roll as small_roll
from weftscan.service.acquisition.recorder import Recorder, RecordingSettings


@pytest.fixture(scope="module")
def inspected(weftscan, narrow_line):
    recording, data = narrow_line
    roll = json.loads(weftscan("inspect", recording, "--style", "twill", "--data", data, "--json").stdout)
    assert len(roll["defects"]) >= 5
    return roll


def watched_replay(recording, data, *options):
    return Running(data, "replay", recording, "--style", "twill", "--json", "--port", free_port(), *options)


def printed(running):
    output, _ = running.process.communicate(timeout=200)
    assert running.process.returncode == 0
    return json.loads(output)


@pytest.mark.parametrize(
    ("speed", "workers"), [("80", 2), ("max", 1), pytest.param("max", 3, marks=pytest.mark.system)]
)
def test_replay_finds_what_inspect_finds(replay, inspected, speed, workers):
    roll = replay("--speed", speed, "--workers", workers)
    for key in ("source", "style", "length_m", "inspected_m", "gaps", "defects", "grade"):
        assert roll[key] == inspected[key]
    assert roll["gaps"] == []
    assert roll["stats"]["pixels"] == pytest.approx(3 * 512 * 3000 / 0.14, rel=0.02)
    assert min(roll["stats"].values()) > 0


@pytest.mark.system
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_losing_a_worker_changes_nothing(replay, recording, data, blow):
    expected = replay("--speed", "max", "--loop", 3)
    with watched_replay(recording, data, "--loop", 3) as running:
        running.run_on(0.5)
        for victim in running.children("worker")[:1]:
            victim.suspend()  # so that it surely holds a tile, unless the other worker is given them all
            running.run_on(0.1)
            victim.send_signal(blow)
        roll = printed(running)
    assert (roll["defects"], roll["gaps"]) == (expected["defects"], [])
    assert roll["length_m"] == pytest.approx(9, abs=0.1)
    until(lambda: is_gone(victim))


@pytest.mark.system
def test_a_start_at_line_two_to_the_31_changes_nothing(replay, rewritten, inspected):
    late = rewritten(lambda strip: replace(strip, first_line=strip.first_line + 2**31 - 2560))
    roll = replay("--speed", "max", source=late)
    assert (roll["defects"], roll["length_m"]) == (inspected["defects"], inspected["length_m"])


@pytest.mark.system
def test_a_replay_whose_acquisition_dies_never_passes(recording, data):
    with watched_replay(recording, data, "--loop", 100) as running:
        running.run_on(0.1)
        running.children("acquisition")[0].kill()
        roll = printed(running)
    assert not roll["gaps"][-1]["length_known"] and roll["grade"]["verdict"] != "pass"


def unknown_gaps(roll):
    return [gap for gap in roll["gaps"] if not gap["length_known"]]


@pytest.mark.system
def test_a_recording_that_stopped_at_its_budget_cannot_pass(weftscan, replay, data, tmp_path):
    source = small_roll(7, defects=0, nuisance=0)
    budget_gb = (180 * 3 * 256 * 512 - 1) / 1e9  # all cameras end at one line, so that there is no other gap
    settings = RecordingSettings(folder=tmp_path / "raw", budget_gb=budget_gb, least_free_gb=0)
    recorder = Recorder(settings, source.calibration)
    recorder.start("roll", 0)
    offered = 0
    for strip in source.strips():
        until(lambda: offered - recorder.written_bytes - recorder.skipped_bytes < 5e6)  # noqa: B023
        recorder.add(strip)
        offered += strip.pixels.size
    recorder.close()
    path = tmp_path / "raw" / "roll"

    def inspect():
        return json.loads(weftscan("inspect", path, "--style", "twill", "--data", data, "--json").stdout)

    for roll, loops in ((inspect(), 1), *((replay("--speed", "max", "--loop", n, source=path), n) for n in (1, 2))):
        assert roll["grade"]["verdict"] == "incomplete"
        assert [gap["cause"] for gap in unknown_gaps(roll)] == ["cut short"] * loops
        assert unknown_gaps(roll)[-1]["start_m"] == pytest.approx(roll["length_m"], abs=0.04)
    (path / "unfinished").unlink()
    assert inspect()["grade"]["verdict"] == "pass"


@pytest.mark.parametrize(
    ("blow", "options"),
    [(signal.SIGINT, ["--speed", "max"]), pytest.param(signal.SIGTERM, [], marks=pytest.mark.system)],
)
def test_a_replay_that_is_stopped_cannot_pass(data, blow, options):
    with watched_replay("sim:twill?length_m=500&camera_px=512&defects=0", data, *options) as running:
        running.wait_for(lambda state: state.length_m > 6)
        running.process.send_signal(blow)
        roll = printed(running)
    assert [(gap["cause"], gap["start_m"]) for gap in unknown_gaps(roll)] == [("cut short", roll["length_m"])]
    assert roll["grade"]["verdict"] == "incomplete"


@pytest.mark.parametrize(
    ("source", "options", "named"),
    [
        (None, ["--style", "velvet"], "velvet"),
        (None, ["--style", "twill", "--speed", "fast"], "speed"),
        (None, ["--style", "twill", "--speed", "0"], "speed"),
        ("nowhere", ["--style", "twill"], "nowhere"),
        ("sim:twill?length_m=1&camera_px=512&mm_per_line=0.21", ["--style", "twill"], "0.21"),
    ],
)
def test_bad_input_gives_one_line(weftscan, recording, data, source, options, named):
    done = weftscan("replay", source or recording, *options, "--data", data, "--json", code=2)
    (line,) = (line for line in done.stderr.splitlines() if "Still starting" not in line)  # as on a busy machine
    assert done.stdout == "" and named in line


@pytest.mark.system
def test_the_demo_finds_its_planted_defects(weftscan):
    summary = next(line for line in weftscan("demo").stdout.splitlines() if line.startswith("Found"))
    assert int(summary.split()[1]) >= 4
