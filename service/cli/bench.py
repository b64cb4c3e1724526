"""`weftscan bench`."""

import json
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from weftscan.drivers.recording import Recording, RecordingWriter
from weftscan.drivers.source import Source
from weftscan.kernels.jit import U8
from weftscan.kernels.reference import published, yardstick
from weftscan.service.cli.options import Json
from weftscan.service.cli.replay import play, replay_config
from weftscan.service.detection.join import Joiner
from weftscan.service.detection.pipeline import tiles_of
from weftscan.service.detection.tile_inspector import TileInspector
from weftscan.service.environment import CORES
from weftscan.service.progress import Watched, show
from weftscan.service.sources import open_source
from weftscan.service.storage.styles import Styles
from weftscan.service.styles.style import Style
from weftscan.service.teaching.teach import teach
from weftscan.service.text import table

ROLL = "sim:twill?length_m=3&defects=3&seed=2"
TEACHING = "sim:twill?length_m=2&seed=1"
HEADROOM = 0.75  # of the flat-out speed; the rest absorbs bursts of defects and the console


def command(
    seconds: Annotated[float, typer.Option(min=1, max=600, help="About how long the replay runs.")] = 10,
    as_json: Json = False,
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        data, path = Path(folder), Path(folder, "roll")
        style = Styles(data).save(teach("bench", [Watched(open_source(TEACHING), "teaching", show)]))
        source = open_source(ROLL)
        with RecordingWriter(path, source.calibration) as writer:
            for strip in Watched(source, "simulating", show).strips():
                writer.add(strip)
        stages, length_s = _stages(Recording(path), style)
        played = {"source": str(path), "speed_m_per_min": None, "loops": max(round(seconds * CORES / length_s), 1)}
        before = yardstick.mpx_per_cpu_s()
        record = play(replay_config(data, style.name, played, {"count": CORES}, None), serve=False)
    stats = record.stats
    assert stats is not None
    flat_out, per_cpu_s = record.length_m / stats.seconds * 60, stats.pixels / stats.cpu_seconds / 1e6
    yardstick_per_cpu_s = (before + yardstick.mpx_per_cpu_s()) / 2
    result = {
        "cores": CORES,
        "mpx_per_s": round(stats.pixels / stats.seconds / 1e6, 1),
        "mpx_per_cpu_s": round(per_cpu_s, 1),
        "yardstick_mpx_per_cpu_s": round(yardstick_per_cpu_s, 1),
        "times_yardstick": round(per_cpu_s / yardstick_per_cpu_s, 2),
        "flat_out_m_per_min": round(flat_out),
        "holds_m_per_min": round(flat_out * HEADROOM),
        "ns_per_px": {
            name: round(ns, 3) for name, ns in (stages | _comparisons(style.sample[0][:, :256].copy())).items()
        },
    }
    print(json.dumps(result) if as_json else _text(result))


def _stages(source: Source, style: Style) -> tuple[dict[str, float], float]:
    """Nanoseconds a camera pixel for each stage on one core, and the seconds that the roll takes in all."""
    detector, joiner, watched = TileInspector(style), Joiner(style), Watched(source, "timing the stages", show)
    spent: Counter[str] = Counter()
    last = time.perf_counter_ns()
    for tile in tiles_of(watched, style.look):
        cut = time.perf_counter_ns()
        findings = detector.inspect(tile)
        inspected = time.perf_counter_ns()
        joiner.add(tile.band, findings)
        detectors = {name: round(seconds * 1e9) for name, seconds in findings.seconds.items()}
        spent.update({"read, shade, stitch, edges": cut - last, **detectors})
        last = time.perf_counter_ns()
        spent.update({"scores and fragments": inspected - cut - sum(detectors.values()), "join": last - inspected})
    return {name: ns / watched.pixels for name, ns in spent.items()}, spent.total() / 1e9


def _comparisons(block: U8) -> dict[str, float]:
    def best(work: Callable[[], object], pixels: int) -> float:
        times = []
        for _ in range(3):
            start = time.perf_counter_ns()
            work()
            times.append(time.perf_counter_ns() - start)
        return min(times) / pixels

    def rccr() -> object:
        bits = published.binarise(block)
        return [published.rccr_histogram(unit) for row in np.vsplit(bits, 8) for unit in np.hsplit(row, 8)]

    source, target = np.ones((2, 1 << 27), np.uint8)  # far larger than any cache
    return {
        "a plain memory copy": best(lambda: np.copyto(target, source), source.size),
        "RCCR as published, in NumPy": best(rccr, block.size),
        "McDerf as published, in NumPy": best(lambda: published.mcderf_saliency(block), block.size),
    }


def _text(result: dict[str, Any]) -> str:
    rows = [["One core", "ns a pixel"], *([name, f"{ns:.2f}"] for name, ns in result["ns_per_px"].items())]
    summary = (
        "Three 4096 px cameras at 0.14 mm, simulated cloth, {cores} cores:\n"
        "flat out {flat_out_m_per_min} m/min ({mpx_per_s:.0f} Mpx/s, {mpx_per_cpu_s:.0f} Mpx a CPU second).\n"
        "That is {times_yardstick:.1f} times the yardstick, a bare texture detector in NumPy and OpenCV.\n"
        "With a quarter in reserve, this computer holds {holds_m_per_min} m/min."
    )
    return "\n".join([*table(rows, "<>"), "", summary.format(**result)])
