"""A roll as the command line, the HTTP API, certificates and Python all give it.

Positions are metres from the roll's start and millimetres from the first camera's first pixel.
"""

import json
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from weftscan.service.grading.grade import Quality, Verdict
from weftscan.service.grading.marks import Excuse
from weftscan.service.grading.roll import Closed, Review


def _if_any(default: Any = None, description: str | None = None) -> Any:
    """A field that the JSON leaves out while it has its default."""
    return Field(default=default, description=description, exclude_if=lambda value: value == default)


class Report(BaseModel):
    model_config = ConfigDict(frozen=True, serialize_by_alias=True, validate_by_name=True, defer_build=True)

    def to_json(self) -> str:
        """One line, as `--json` prints it."""
        return json.dumps(self.model_dump())


class ClosureReport(Report):
    """What a person did about a gap."""

    closed: Closed
    name: str
    time: str = Field(description="ISO 8601.")
    note: str


class GapReport(Report):
    """Cloth that the cameras did not inspect."""

    start_m: float
    end_m: float
    from_mm: float
    to_mm: float
    length_known: bool
    cause: str
    closure: ClosureReport | None = _if_any()


class DefectReport(Report):
    number: int = Field(description="Unique in its roll; negative for one that a person added.")
    label: str = Field(description="The number as people see it; A1 for the first that a person added.")
    position_m: float = Field(description="Of its start.")
    across_mm: float = Field(description="Of its centre.")
    length_mm: float
    width_mm: float
    from_end_m: float
    from_left_edge_mm: float
    box_px: list[int] = Field(description="Column, line, width and lines.")
    peak_px: list[int]
    score: float = Field(description="1 at the style's default threshold.")
    detectors: list[str]
    class_: str = Field(validation_alias="class", serialization_alias="class", description="The class in force.")
    harmless: bool = Field(description="It is listed, but neither scores nor raises an alarm.")
    counts: bool = Field(description="Whether it is graded.")
    growing: bool
    confidence: float | None = Field(description="The classifier's.")
    review: Review | None
    reviewer: str
    machine_class: str | None = Field(description="The machine's verdict, once a person gave one.")
    plain_class: str | None = _if_any(description="Its class by shape alone, if a classifier has named it.")
    points: int | None = _if_any(description="Under four-point rules, before the cap for each metre.")
    severity: str | None = _if_any(description="Under major-minor rules.")
    excused: Excuse | None = _if_any(description="Why it scores nothing, though it is a defect.")
    running: bool = _if_any(False, "It is longer than a metre or yard.")
    family: int | None = _if_any(description="The repeat that it belongs to.")
    file: str = _if_any("", "The image that shows it.")


class GradeReport(Report):
    points: int = Field(description="In the major-minor scheme, major defects.")
    points_per_100: float = Field(description="Per 100 m² or 100 yd², following `units`.")
    points_per_100_linear: float = Field(description="Per 100 m or 100 yd of length.")
    verdict: Verdict
    quality: Quality | None = Field(description="Null while the verdict is incomplete.")
    seams: int = Field(description="Within the roll. A length that was cut out leaves one.")
    reasons: list[str] = Field(description="Why it is not a pass.")
    rules: str
    scheme: str
    units: str
    minors: int | None
    minors_per_100: float | None


class OverrideReport(Report):
    """A review without which, and its like, the roll would be of a lower quality."""

    defect: int
    review: Review
    machine_class: str
    class_: str = Field(validation_alias="class", serialization_alias="class")
    name: str = Field(description="Empty until somebody signs, if there are no logins.")
    time: str | None = Field(description="ISO 8601.")


class PieceReport(Report):
    """The cloth between two seams."""

    start_m: float
    end_m: float
    grade: GradeReport


class RepeatReport(Report):
    """Like defects that come at a steady period."""

    family: int
    period_m: float
    start_m: float
    end_m: float
    across_mm: float
    defects: list[int]


class MetreReport(Report):
    """One metre of cloth. A value that could not be measured is null."""

    start_m: float
    length_m: float
    width_mm: float | None
    shade: list[float] | None = Field(
        description="The grey of the left, middle and right thirds, as shares of what was taught. Not colour."
    )
    lamp: float | None = Field(description="The light, likewise, by the background. If known, `shade` is free of it.")
    shade_graded: bool = Field(description="Whether the rules for shade and barré apply to it.")
    barre_percent: float | None = Field(description="By how much light and dark bars across the cloth differ.")
    skew_percent: float | None = Field(description="How much further along a pick's right end lies than its left.")
    bow_percent: float | None = Field(description="How much further along its middle lies than its ends' mean.")
    picks_per_cm: float | None
    ends_per_cm: float | None
    off_limits: list[str] = _if_any([], "The measurements that are beyond the rules' limits.")


class RunStats(Report):
    """What inspecting the roll took."""

    pixels: int
    seconds: float
    cpu_seconds: float
    latency_p99_ms: float | None
    peak_rss_mb: int


class RollReport(Report):
    source: str
    style: str
    length_m: float
    inspected_m: float = Field(description="The length seen across the cloth's full width.")
    no_cloth_m: float
    by_hand_m: float = _if_any(0, "The length of the gaps that were inspected by hand.")
    cut_out_m: float = _if_any(0, "The length that was cut out. It is still in `length_m` and in positions.")
    width_mm: float = Field(description="The cloth's mean width.")
    selvedges_mm: list[float | None] = Field(
        description="How much beside the left and the right edge was searched only for holes. 0: that edge was not "
        "always in view. Null: not recorded."
    )
    gaps: list[GapReport]
    defects: list[DefectReport]
    families: list[RepeatReport]
    pieces: list[PieceReport]
    metres: list[MetreReport] = Field(default=[], description="Empty if nothing was measured.")
    grade: GradeReport
    overrides: list[OverrideReport] = _if_any([])
    notes: list[str] = Field(default=[], description="What was assumed, or could not be judged.")
    stats: RunStats | None = _if_any()
