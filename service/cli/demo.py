"""The whole product on a short simulated roll."""

import tempfile
from pathlib import Path
from typing import Any

from drivers.checked import refusing
from drivers.recording import RecordingWriter
from service.cli.replay import play, replay_config
from service.daemon.launch import launch
from service.inspection.style import Styles
from service.inspection.teach import teach
from service.rolls.printing import roll_text, table
from simulators.roll import SimulatedRoll
from simulators.spec import RollSpec

STYLE = "demo-twill"
TEACHING = RollSpec(fabric="twill", length_m=3, defects=2, seed=1)
ROLL = RollSpec(fabric="twill", length_m=4, defects=8, seed=2)


def run_demo(data: Path | None, serve: bool, port: int | None) -> None:
    with tempfile.TemporaryDirectory(prefix="weftscan-demo-") as scratch:
        data, recording = data or Path(scratch, "data"), Path(scratch, "roll")
        print(f"Simulating {ROLL.length_m:g} m of twill under three cameras", flush=True)
        roll = SimulatedRoll(ROLL)
        with refusing(recording), RecordingWriter(recording, roll.calibration) as writer:
            for strip in roll.strips():
                writer.add(strip)
        print(f"Teaching its style on {TEACHING.length_m:g} m of another roll", flush=True)
        Styles(data).save(teach(STYLE, [SimulatedRoll(TEACHING)]))
        print("Replaying at 80 m/min through acquisition, two workers and the keeper\n", flush=True)
        record = play(replay_config(data, STYLE, {"source": str(recording)}, {}, port), serve=False)
        print(roll_text({**record, "source": "Simulated roll"}), "", sep="\n")
        print(*_comparison(roll.truth, record["defects"], roll.calibration.scale.mm_per_line), sep="\n", flush=True)
        interrupted = record["length_m"] < ROLL.length_m - 0.01
        if (serve or port) and not interrupted:
            config = replay_config(data, STYLE, {"source": str(recording), "loops": None}, {}, port)
            print(
                f"\nThe roll now loops. The console is at http://127.0.0.1:{config.web.port}/ until Ctrl-C", flush=True
            )
            launch(config, once=False, serve=True)


def _comparison(planted: list[dict[str, Any]], found: list[dict[str, Any]], mm_per_line: float) -> list[str]:
    rows = [["planted at m", "planted", "found as"]]
    hits = 0
    for truth in sorted(planted, key=lambda defect: defect["box_px"][1]):
        names = [defect["class"] for defect in found if _overlap(truth["box_px"], defect["box_px"])]
        hits += bool(names)
        rows.append([f"{truth['box_px'][1] * mm_per_line / 1000:.3f}", truth["class"], ", ".join(names) or "missed"])
    others = sum(not any(_overlap(truth["box_px"], defect["box_px"]) for truth in planted) for defect in found)
    summary = f"Found {hits} of {len(planted)} planted defects; other entries: {others}"
    return [summary, *(f"  {line}" for line in table(rows, "><<"))]


def _overlap(one: list[int], other: list[int]) -> bool:
    return all(one[i] < other[i] + other[i + 2] and other[i] < one[i] + one[i + 2] for i in (0, 1))
