"""`weftscan demo`."""

import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer

from weftscan.drivers.recording import RecordingWriter
from weftscan.errors import InputError, refusing
from weftscan.service.cli.options import Port, Serve
from weftscan.service.cli.replay import play, replay_config
from weftscan.service.daemon.launch import launch
from weftscan.service.reports.schema import DefectReport
from weftscan.service.reports.terminal import roll_text
from weftscan.service.storage.roll_row import DEMO_MACHINE, has_line_rolls
from weftscan.service.storage.store import Store
from weftscan.service.storage.styles import Styles
from weftscan.service.teaching.teach import teach
from weftscan.service.text import table
from weftscan.simulators.roll import SimulatedRoll
from weftscan.simulators.spec import RollSpec

STYLE = "demo-twill"
TEACHING = RollSpec(fabric="twill", length_m=3, defects=2, seed=1)
ROLL = RollSpec(fabric="twill", length_m=4, defects=8, seed=2)


def command(
    serve: Serve = False,
    port: Port = None,
    data: Annotated[Path | None, typer.Option(help="Keep the style and the rolls here.")] = None,
) -> None:

    if data and (serve or port):
        _refuse_a_lines_folder(data)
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
        print(roll_text(record.model_copy(update={"source": "Simulated roll"})), "", sep="\n")
        print(*_comparison(roll.truth, record.defects, roll.calibration.scale.mm_per_line), sep="\n", flush=True)
        interrupted = record.length_m < ROLL.length_m - 0.01
        if (serve or port) and not interrupted:
            config = replay_config(data, STYLE, {"source": str(recording), "loops": None}, {}, port)
            print(
                f"\nThe roll now loops. The console is at http://127.0.0.1:{config.web.port}/ until Ctrl-C", flush=True
            )
            launch(config.model_copy(update={"machine": DEMO_MACHINE}), once=False, serve=True)


def _refuse_a_lines_folder(data: Path) -> None:
    """The looping demo acts as a line does: it would go on with the line's open roll, and expire its pictures."""
    with Store(data) as store:
        if has_line_rolls(store):
            raise InputError(f"{data}: holds the rolls of a line; give the demo a folder of its own")


def _comparison(planted: list[dict[str, Any]], found: list[DefectReport], mm_per_line: float) -> list[str]:
    rows = [["planted at m", "planted", "found as"]]
    hits = 0
    for truth in sorted(planted, key=lambda defect: defect["box_px"][1]):
        names = [defect.class_ for defect in found if _overlap(truth["box_px"], defect.box_px)]
        hits += bool(names)
        rows.append([f"{truth['box_px'][1] * mm_per_line / 1000:.3f}", truth["class"], ", ".join(names) or "missed"])
    others = sum(not any(_overlap(truth["box_px"], defect.box_px) for truth in planted) for defect in found)
    summary = f"Found {hits} of {len(planted)} planted defects; other entries: {others}"
    return [summary, *(f"  {line}" for line in table(rows, "><<"))]


def _overlap(one: list[int], other: list[int]) -> bool:
    return all(one[i] < other[i] + other[i + 2] and other[i] < one[i] + one[i + 2] for i in (0, 1))
