"""`weftscan inspect`."""

import json
import re
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from drivers.errors import InputError
from drivers.images import ImageSource
from service.cli.sources import open_source
from service.cli.watching import Pitch, Watched, scale_note
from service.daemon.processes import keep_freed_memory
from service.inspection.pipeline import CORES, inspect
from service.inspection.style import Style
from service.rolls.ledger import Ledger
from service.rolls.printing import roll_text
from service.rolls.roll import StyleFacts
from service.rolls.summary import roll_json

SELF_TAUGHT = "self-taught"
SELF_TAUGHT_M = 5


@dataclass(frozen=True)
class Job:
    style: Style | None
    threshold: float | None
    only: str | None
    pitch: Pitch
    overlay: Path | None
    data: Path


def inspect_roll(text: str, job: Job) -> dict[str, Any]:
    source = open_source(text, *job.pitch)
    notes = [note] if (note := scale_note(source, job.pitch)) else []
    style = job.style
    if style is None:
        from service.inspection.teach import teach

        lines = round(SELF_TAUGHT_M * 1000 / source.calibration.scale.mm_per_line)
        style = teach(SELF_TAUGHT, [Watched(source, "teaching", lines)])
        notes.append("The style is self-taught from this cloth, so a fault in most of it would go unnoticed.")
    if job.only:
        notes.append(f"Only the {job.only} detector ran.")
    style = style.at_threshold(job.threshold)
    ledger, overlay = Ledger(StyleFacts.of(style), text, data=job.data), None
    if job.overlay:
        from service.inspection.overlay import Overlay

        overlay = Overlay(job.overlay, text)
    watched, start, cpu = Watched(source, "inspecting"), time.perf_counter(), time.process_time()
    for tile, progress in inspect(watched, style, job.only):
        ledger.add(progress)
        if overlay:
            overlay.add(tile, progress)
    stats = {
        "pixels": watched.pixels,
        "seconds": round(time.perf_counter() - start, 3),
        "cpu_seconds": round(time.process_time() - cpu, 3),
        "latency_p99_ms": None,
        "peak_rss_mb": _peak_memory_mb(),
    }
    if overlay:
        overlay.finish(source)
    return {**roll_json(ledger.roll()), "notes": notes, "stats": stats}


def _peak_memory_mb() -> int:
    """Not from getrusage, which starts at the peak of whichever program started this one."""
    return round(int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6)


def run_inspect(texts: list[str], job: Job, cluster: str | None, as_json: bool) -> None:
    keep_freed_memory()
    for record in _on_cluster(texts, job, cluster) if cluster else _here(texts, job):
        print(json.dumps(record) if as_json else "\n".join([roll_text(record), *record["notes"]]), flush=True)


def _here(texts: list[str], job: Job) -> Iterator[dict[str, Any]]:
    for text in texts:  # a mistyped name should not wait for the rolls before it
        source = open_source(text, *job.pitch)
        if job.style:
            job.style.check_scale(
                source.calibration.scale, text, assumed=isinstance(source, ImageSource) and job.pitch[0] is None
            )
    # A roll keeps every core busy by itself. An image is too short for that.
    pool = ThreadPoolExecutor(CORES if job.style and all(Path(text).is_file() for text in texts) else 1)
    try:
        yield from (
            pool.map(inspect_roll, texts, [job] * len(texts)) if len(texts) > 1 else [inspect_roll(texts[0], job)]
        )
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _on_cluster(texts: list[str], job: Job, address: str) -> Iterator[dict[str, Any]]:
    """A roll is one task, which dask gives to another worker if its own dies. All must see the same paths."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--cluster needs the extra: install weftscan[cluster]") from error
    try:
        client: Any = Client(address, timeout=10)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"--cluster {address}: no dask scheduler answers there") from error
    with client:
        if not client.nthreads():
            print(f"{address} has no workers yet; waiting for one", file=sys.stderr)
        # As a task and not as scattered data, so that it can be made again when the worker that holds it dies.
        shared = client.submit(_itself, job)
        paths = [str(Path(text).absolute()) if Path(text).exists() else text for text in texts]
        for text, future in zip(texts, client.map(inspect_roll, paths, job=shared, pure=False), strict=True):
            yield future.result() | {"source": text}


def _itself(job: Job) -> Job:
    keep_freed_memory()
    return job
