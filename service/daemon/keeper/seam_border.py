"""Parts results at a detected seam, between the roll that ends with it and the roll that follows."""

from dataclasses import replace
from typing import TypeVar

from weftscan.drivers.source import Scale
from weftscan.service.ipc.messages import Result
from weftscan.service.model import OVERVIEW_PX, Box, Defect, DefectKind, Findings, Fragment, Gap, Progress

REST_OF_SEAM_MM = 12.0  # a seam's box may hold only its first row of stitches

Boxed = TypeVar("Boxed", Defect, Fragment, Gap)


def seam_border(progress: Progress) -> int | None:
    """The line after the seam that this band has shown to be complete, if there is one.

    A seam is complete once 64 clean lines follow it. Those of them that were in the band before are stored already.
    """
    band = progress.band
    ends = [each.box.end_line for each in progress.defects if each.name == DefectKind.SEAM and not each.growing]
    if not ends:
        return None
    rows = max(-((band.first_line - min(ends)) // OVERVIEW_PX), 0)
    return min(band.first_line + rows * OVERVIEW_PX, band.end_line)


def without_seam(findings: Findings, border: int, scale: Scale) -> Findings:
    """What is left of a seam beyond the border is no defect of the next roll. A hole there is one."""
    line = border + REST_OF_SEAM_MM / scale.mm_per_line
    return replace(findings, fragments=tuple(each for each in findings.fragments if each.box.end_line > line))


def progress_before(progress: Progress, line: int) -> Progress:
    band = progress.band
    first_line = min(band.first_line, line)
    band = replace(band, first_line=first_line, lines=min(band.end_line, line) - first_line, gaps=_to(band.gaps, line))
    return replace(progress, band=band, defects=_to(progress.defects, line), near=_to(progress.near, line))


def result_between(result: Result, line: int, end_line: int) -> Result:
    """The band must hold both lines."""
    band, findings = result.band, result.findings
    rows = slice(*((end - band.first_line) // OVERVIEW_PX for end in (line, end_line)))

    def between(things: tuple[Boxed, ...]) -> tuple[Boxed, ...]:
        return _to(_from(things, line), end_line)

    return Result(
        replace(band, first_line=line, lines=end_line - line, gaps=between(band.gaps)),
        replace(
            findings,
            fragments=between(findings.fragments),
            gaps=between(findings.gaps),
            openings=between(findings.openings),
        ),
        None if result.overview is None else result.overview[rows],
        result.seconds,
    )


def _to[Boxed: (Defect, Fragment, Gap)](things: tuple[Boxed, ...], line: int) -> tuple[Boxed, ...]:
    return tuple(_cut(each, each.box.line, min(each.box.end_line, line)) for each in things if each.box.line < line)


def _from[Boxed: (Defect, Fragment, Gap)](things: tuple[Boxed, ...], line: int) -> tuple[Boxed, ...]:
    later = (each for each in things if each.box.end_line > line or each.box.line == line)  # a gap may have no lines
    return tuple(_cut(each, max(each.box.line, line), each.box.end_line) for each in later)


def _cut[Boxed: (Defect, Fragment, Gap)](thing: Boxed, line: int, end_line: int) -> Boxed:
    return replace(thing, box=Box(thing.box.x, line, thing.box.width, end_line - line))
