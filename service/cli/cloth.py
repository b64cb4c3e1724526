"""Commands that teach, inspect and evaluate cloth."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from service.cli.options import DEFAULT_DATA, Data, Json

commands = typer.Typer()


class Only(StrEnum):
    RCCR = "rccr"
    LOW_RANK = "low-rank"
    CONTRAST = "contrast"


Sources = Annotated[list[str], typer.Argument(help="Recordings, images, folders of strips or sim: rolls.")]
MmPerPx = Annotated[float | None, typer.Option(help="The scale of images across the cloth.  [default: 0.14]")]
MmPerLine = Annotated[float | None, typer.Option(help="Their scale along it.  [default: the same]")]
Threshold = Annotated[float | None, typer.Option(help="List scores from this up; 1 is the taught threshold.")]
OneDetector = Annotated[Only | None, typer.Option(help="Run one detector alone.")]


@commands.command()
def teach(
    style: str,
    sources: Sources,
    false_per_100m: Annotated[
        float, typer.Option("--false-per-100m", min=0.001, max=100, help="False entries allowed in 100 m of full web.")
    ] = 1.0,
    mm_per_px: MmPerPx = None,
    mm_per_line: MmPerLine = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Learn a style from ordinary cloth, which may hold defects."""
    from service.cli.teaching import run_teach

    run_teach(style, sources, false_per_100m, (mm_per_px, mm_per_line), data, as_json)


@commands.command()
def styles(
    name: Annotated[str | None, typer.Argument(help="Without it, all are listed.")] = None,
    sensitivity: Annotated[float | None, typer.Option(help="1 as taught, up to 2; higher lists fainter marks.")] = None,
    least_mm: Annotated[float | None, typer.Option(help="List no defect whose longer side is shorter.")] = None,
    classifier: Annotated[str | None, typer.Option(help="The classifier that names defects; '' for none.")] = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """List styles, or save a new version of one with other settings."""
    from service.cli.teaching import run_styles

    settings = {"sensitivity": sensitivity, "least_mm": least_mm, "classifier": classifier}
    run_styles(name, {key: value for key, value in settings.items() if value is not None}, data, as_json)


@commands.command()
def inspect(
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
    """Inspect each source as one roll."""
    from service.cli.inspecting import Job, run_inspect
    from service.inspection.style import Styles

    taught = Styles(data).load(style) if style is not None else None
    job = Job(taught, threshold, only and only.value, (mm_per_px, mm_per_line), overlay, data)
    run_inspect(sources, job, cluster, as_json)


@commands.command()
def evaluate(
    images: Annotated[Path, typer.Argument(help="A folder of images, or one that holds test/ and masks/.")],
    style: Annotated[str, typer.Option(help="The style to score.")],
    masks: Annotated[Path | None, typer.Option(help="Defects in white on black, named as their images.")] = None,
    threshold: Threshold = None,
    only: OneDetector = None,
    papers: Annotated[bool, typer.Option(help="Also run the two papers' methods, which is slow.")] = True,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Score a style on marked images. They are taken to be at the style's scale; one with no mask is clean."""
    from service.cli.evaluating import run_evaluate
    from service.inspection.style import Styles

    taught = Styles(data).load(style).at_threshold(threshold)
    run_evaluate(images, masks, taught, only and only.value, papers, as_json)


@commands.command()
def bench(
    seconds: Annotated[float, typer.Option(min=1, max=600, help="About how long the replay runs.")] = 10,
    as_json: Json = False,
) -> None:
    """Measure the greatest line speed that this computer holds, and the time of each stage."""
    from service.cli.bench import run_bench

    run_bench(seconds, as_json)
