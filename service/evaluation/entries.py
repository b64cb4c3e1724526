"""Holds the entries of an image against its mask."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from weftscan.kernels.jit import U8
from weftscan.service.reports.schema import DefectReport

ON_PX = 16  # an entry whose peak is this near the mask finds the defect
OFF_PX = 64  # one further off than this is false; parts of a mask this close are one mark
LONG_PX = 200
WHOLE_OVERLAP = 0.6  # of the union of the true and the listed extent
IMAGES_TO_ONE_FALSE = 10  # masks miss some real blemishes, so ranking allows a few images a false entry


@dataclass(frozen=True)
class Outcome:
    marks: int
    marks_found: int
    found: bool
    false: int
    long: bool
    whole: bool
    # The highest scores at the lowest threshold, or 0.
    best_on_mark: float
    best_false: float


def match(mask: U8, listed: Sequence[DefectReport], faint: Sequence[DefectReport]) -> Outcome:
    """`listed` are the entries at the threshold that is scored, and `faint` those at the lowest."""
    count, marks = cv2.connectedComponents(cv2.dilate(mask, np.ones((OFF_PX + 1, OFF_PX + 1), np.uint8)))
    distances = cv2.distanceTransform(1 - mask, cv2.DIST_L2, 5) if count > 1 else np.full(mask.shape, np.inf, "f4")

    def peak(entry: DefectReport) -> tuple[int, int]:
        return min(entry.peak_px[1], len(mask) - 1), min(entry.peak_px[0], mask.shape[1] - 1)

    hits = [entry for entry in listed if distances[peak(entry)] <= ON_PX]
    boxes = (cv2.boundingRect(mask * (marks == number)) for number in range(1, count))
    length, start, axis = max(((box[axis + 2], box[axis], axis) for box in boxes for axis in (0, 1)), default=(0, 0, 0))
    long = length >= LONG_PX
    return Outcome(
        marks=count - 1,
        marks_found=len({marks[peak(entry)] for entry in hits}),
        found=bool(hits),
        false=sum(bool(distances[peak(entry)] > OFF_PX) for entry in listed),
        long=long,
        whole=long and len(hits) == 1 and _overlap(start, length, *hits[0].box_px[axis::2]) >= WHOLE_OVERLAP,
        best_on_mark=max((entry.score for entry in faint if distances[peak(entry)] <= ON_PX), default=0.0),
        best_false=max((entry.score for entry in faint if distances[peak(entry)] > OFF_PX), default=0.0),
    )


def _overlap(start: int, length: int, other_start: int, other_length: int) -> float:
    shared = max(min(start + length, other_start + other_length) - max(start, other_start), 0)
    return shared / (length + other_length - shared)


def ranked(outcomes: Sequence[Outcome]) -> int:
    """The defects found at the lowest threshold that leaves nine in ten of a fabric's images without a false entry."""
    allowed = max(round(len(outcomes) / IMAGES_TO_ONE_FALSE), 1)
    beyond_allowance = sorted((outcome.best_false for outcome in outcomes), reverse=True)[allowed:]
    return sum(outcome.best_on_mark > max(beyond_allowance, default=0.0) for outcome in outcomes)
