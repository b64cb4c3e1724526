"""Parts one band's results at a detected seam, between the roll that ends with it and the roll that follows."""

from dataclasses import replace
from typing import TypeVar

from weftscan.service.ipc.messages import Result
from weftscan.service.model import OVERVIEW_PX, Box, Defect, DefectKind, Fragment, Gap, Progress

Boxed = TypeVar("Boxed", Defect, Fragment, Gap)


def seam_border(progress: Progress) -> int | None:
    """The line after the seam that this band has shown to be complete, if there is one.

    A seam is complete once 64 clean lines follow it. Those of them that were in the band before are stored already.
    """
    ends = [each.box.end_line for each in progress.defects if each.name == DefectKind.SEAM and not each.growing]
    return max(min(ends), progress.band.first_line) if ends else None


def before(progress: Progress, line: int) -> Progress:
    band = progress.band
    first_line = min(band.first_line, line)
    band = replace(band, first_line=first_line, lines=min(band.end_line, line) - first_line, gaps=_to(band.gaps, line))
    return replace(progress, band=band, defects=_to(progress.defects, line), near=_to(progress.near, line))


def after(result: Result, line: int) -> Result:
    band, findings = result.band, result.findings
    return replace(
        result,
        band=replace(band, first_line=line, lines=band.end_line - line, gaps=_from(band.gaps, line)),
        findings=replace(
            findings,
            fragments=_from(findings.fragments, line),
            gaps=_from(findings.gaps, line),
            openings=_from(findings.openings, line),
        ),
        overview=None if result.overview is None else result.overview[(line - band.first_line) // OVERVIEW_PX :],
    )


def _to(things: tuple[Boxed, ...], line: int) -> tuple[Boxed, ...]:
    return tuple(_cut(each, each.box.line, min(each.box.end_line, line)) for each in things if each.box.line < line)


def _from(things: tuple[Boxed, ...], line: int) -> tuple[Boxed, ...]:
    later = (each for each in things if each.box.end_line > line or each.box.line == line)  # a gap may have no lines
    return tuple(_cut(each, max(each.box.line, line), each.box.end_line) for each in later)


def _cut(thing: Boxed, line: int, end_line: int) -> Boxed:
    return replace(thing, box=Box(thing.box.x, line, thing.box.width, end_line - line))
