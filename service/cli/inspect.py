"""`weftscan inspect`."""

import operator
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from weftscan.drivers.images import ImageSource
from weftscan.errors import InputError
from weftscan.service import api
from weftscan.service.cli.options import (
    DEFAULT_DATA,
    Data,
    Json,
    MmPerLine,
    MmPerPx,
    OneDetector,
    Sources,
    Threshold,
)
from weftscan.service.environment import CORES, prepare_environment
from weftscan.service.progress import show
from weftscan.service.reports.schema import RollReport
from weftscan.service.reports.terminal import roll_text
from weftscan.service.sources import open_source


def command(
    sources: Sources,
    style: Annotated[str | None, typer.Option(help="Without one, each source teaches its own.")] = None,
    threshold: Threshold = None,
    only: OneDetector = None,
    overlay: Annotated[Path | None, typer.Option(help="Write pictures with the defects marked here.")] = None,
    cluster: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A dask scheduler to share the work.")] = None,
    mm_per_px: MmPerPx = None,
    mm_per_line: MmPerLine = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:

    taught = None if style is None else api.load_style(style, data)
    for text in sources:  # a mistyped name should not wait for the rolls before it
        source = open_source(text, mm_per_px, mm_per_line)
        if taught:
            taught.check_scale(source.calibration.scale, text, isinstance(source, ImageSource) and mm_per_px is None)
    inspect = partial(
        api.inspect,
        style=taught,
        mm_per_px=mm_per_px,
        mm_per_line=mm_per_line,
        threshold=threshold,
        only=only,
        data=data,
        progress=show,
    )
    job = partial(_inspect_and_draw, inspect, overlay)
    # A roll keeps every core busy by itself. An image is too short for that.
    threads = CORES if taught and all(os.path.isfile(text) for text in sources) else 1
    for roll in _on_cluster(sources, job, cluster) if cluster else _here(sources, job, threads):
        print(roll.to_json() if as_json else roll_text(roll), flush=True)


def _inspect_and_draw(inspect: Callable[[str], api.InspectedRoll], overlay: Path | None, text: str) -> RollReport:
    roll = inspect(text)
    if overlay:
        roll.save_overlay(overlay)
    return RollReport(**dict(roll))  # without its source, which could not travel from a cluster's worker


def _here(texts: list[str], job: Callable[[str], RollReport], threads: int) -> Iterator[RollReport]:
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(job, texts) if len(texts) > 1 else [job(texts[0])]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _on_cluster(texts: list[str], job: Callable[[str], RollReport], address: str) -> Iterator[RollReport]:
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
        paths = [str(Path(text).absolute()) if os.path.exists(text) else text for text in texts]
        for text, future in zip(
            texts, client.map(operator.call, [shared] * len(paths), paths, pure=False), strict=True
        ):
            yield future.result().model_copy(update={"source": text})


def _itself(job: object) -> object:
    prepare_environment()
    return job
