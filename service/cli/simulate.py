"""`weftscan simulate`."""

import json
import shutil
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import track

from weftscan.drivers.images import image_files
from weftscan.drivers.recording import RecordingWriter, recorded_bytes
from weftscan.drivers.strip_codec import RATIO
from weftscan.errors import InputError, refusing
from weftscan.files import write_atomically
from weftscan.simulators.roll import STRIP_LINES, SimulatedRoll
from weftscan.simulators.spec import RollSpec
from weftscan.simulators.swatch import Swatch


def command(
    out: Annotated[Path, typer.Argument(help="A new folder for the recording and its truth.json.")],
    images: Annotated[list[Path] | None, typer.Argument(help="Pictures of real cloth, after --from.")] = None,
    fabric: Annotated[str, typer.Option(help="plain, twill, glass, box, star or dot.")] = "twill",
    length_m: Annotated[float, typer.Option(help="A metre takes 88 MB.")] = 5,
    defects: Annotated[int, typer.Option(help="How many to plant.")] = 10,
    seed: Annotated[int, typer.Option(help="Changes the roll, not the kind of cloth.")] = 0,
    real: Annotated[
        list[Path] | None, typer.Option("--from", help="Build the web from these pictures, or a folder of them.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any setting of a sim: source.")
    ] = None,
    compress: Annotated[bool, typer.Option("--compress", help="Write it 5 times smaller, and not exactly.")] = False,
) -> None:

    if images and not real:
        raise InputError(f"{images[0]}: pictures come after --from")
    query = "&".join([f"length_m={length_m:f}", f"defects={defects}", f"seed={seed}", *(settings or [])])
    spec = RollSpec.parse(f"sim:{fabric}?{query}")
    given = [*(real or []), *(images or [])]
    pictures = [picture for path in given for picture in (image_files(path) if path.is_dir() else [path])]
    if given and not pictures:
        raise InputError(f"{given[0]}: holds no pictures")
    roll = SimulatedRoll(spec, Swatch(pictures) if pictures else None)
    size = roll.lines * spec.cameras * spec.camera_px / (RATIO if compress else 1)
    with refusing(out):
        free = shutil.disk_usage(next(path for path in (out, *out.absolute().parents) if path.exists())).free
        if size > free:
            raise InputError(f"{out}: {spec.length_m:g} m takes {size / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free")
        with RecordingWriter(out, roll.calibration, compress) as writer:
            strips, console = -(-roll.lines // STRIP_LINES) * spec.cameras, Console(stderr=True)
            for strip in track(
                roll.strips(), "Weaving", strips, console=console, transient=True, disable=not console.is_terminal
            ):
                writer.add(strip)
        truth = {"defects": roll.truth, "metres": roll.metres}
        write_atomically(out / "truth.json", json.dumps(truth).encode())  # only of a whole roll
    typer.echo(f"{out}: {spec.length_m:g} m, {recorded_bytes(out) / 1e6:.0f} MB, defects: {len(roll.truth)}")
