"""Holds each camera's newest strips and renders any stretch of the web from them."""

from collections import deque
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from weftscan.drivers.source import Calibration, CameraCalibration, Loss, LossCause, Strip
from weftscan.drivers.spans import end_line as end_of
from weftscan.drivers.spans import from_line
from weftscan.kernels.jit import U8, U16
from weftscan.kernels.shading import DARK_ONE, GAIN_ONE, shade
from weftscan.service.model import Box, Gap, GapCause


def shares(calibration: Calibration) -> list[tuple[int, int]]:
    """The web columns that each camera supplies. Neighbours meet in the middle of their overlap."""
    cameras = calibration.cameras
    camera_borders = [(a.x_px + a.width_px + b.x_px) // 2 for a, b in pairwise(cameras)]
    lefts, rights = [0, *camera_borders], [*camera_borders, calibration.width_px]
    return [
        (max(left, camera.x_px), min(right, camera.x_px + camera.width_px))
        for camera, left, right in zip(cameras, lefts, rights, strict=True)
    ]


def _fixed_point(values: np.ndarray | None, default: float, one: int, columns: slice, width: int) -> U16:
    exact = np.full(width, default) if values is None else values
    return np.asarray(np.clip(np.rint(exact[columns] * one), 0, 0xFFFF), np.uint16)


@dataclass
class Canvas:
    """Shaded lines of the web, and the parts of them that no camera supplied."""

    pixels: U8
    missing: list[Box]
    gaps: list[Gap]


class _CameraColumns:
    """One camera's share of the web."""

    def __init__(self, camera: CameraCalibration, share: tuple[int, int], first_line: int) -> None:
        self.x, self.width = share[0], share[1] - share[0]
        self.offset = camera.offset_lines
        self.first_px = self.x - camera.x_px
        self.events: deque[Strip | Loss] = deque()
        self.next_line = first_line  # in the camera's own count
        columns = slice(self.first_px, self.first_px + self.width)
        self.dark = _fixed_point(camera.dark, 0, DARK_ONE, columns, camera.width_px)
        self.gain = _fixed_point(camera.gain, 1, GAIN_ONE, columns, camera.width_px)

    def render(self, first_line: int, stretch: Canvas) -> None:
        end_line = first_line + len(stretch.pixels)
        line = first_line
        for event in self.events:
            start = event.first_line + self.offset
            low, high = max(start, first_line), min(end_of(event) + self.offset, end_line)
            if isinstance(event, Loss):
                if low < high or first_line <= start < end_line:
                    lost = Box(self.x, low, self.width, high - low)
                    stretch.gaps.append(Gap(lost, event.cause, event.length_known))
                    if low == high:
                        stretch.missing.append(lost)
            elif low < high:
                self._blank(line, low, first_line, stretch)
                rows = stretch.pixels[low - first_line : high - first_line]
                shade(event.pixels[low - start : high - start], self.first_px, self.dark, self.gain, rows, self.x)
                line = max(line, high)
        self._blank(line, end_line, first_line, stretch)

    def _blank(self, low: int, high: int, first_line: int, stretch: Canvas) -> None:
        if low < high:
            stretch.pixels[low - first_line : high - first_line, self.x : self.x + self.width] = 0
            stretch.missing.append(Box(self.x, low, self.width, high - low))


class Stitcher:
    def __init__(self, calibration: Calibration, first_line: int) -> None:
        self.width_px = calibration.width_px
        self._lanes = [
            _CameraColumns(camera, share, first_line)
            for camera, share in zip(calibration.cameras, shares(calibration), strict=True)
        ]
        ends = [0, *(lane.x + lane.width for lane in self._lanes[:-1])]
        self._uncovered = [(end, lane.x) for end, lane in zip(ends, self._lanes, strict=True) if end < lane.x]

    @property
    def complete_line(self) -> int:
        """The web is known up to here, from every camera."""
        return min(lane.next_line + lane.offset for lane in self._lanes)

    @property
    def newest_line(self) -> int:
        return max(lane.next_line for lane in self._lanes)

    def add(self, event: Strip | Loss) -> None:
        self._give_up(event.camera, event.first_line)
        lane = self._lanes[event.camera]
        lane.events.append(event)
        lane.next_line = max(lane.next_line, end_of(event))

    def give_up(self, line: int) -> None:
        """Stop waiting for any camera's lines before `line`."""
        for camera in range(len(self._lanes)):
            self._give_up(camera, line)

    def _give_up(self, camera: int, line: int) -> None:
        lane = self._lanes[camera]
        if lane.next_line < line:
            lane.events.append(Loss(camera, lane.next_line, line - lane.next_line, LossCause.SILENT))
            lane.next_line = line

    def forget(self, line: int) -> None:
        """Drop the strips that end before this web line."""
        for lane in self._lanes:
            while lane.events and end_of(lane.events[0]) + lane.offset < line:
                lane.events.popleft()

    def last_strips(self, web_line: int) -> list[Strip]:
        """Each camera's lines from about `web_line` on, as one strip. Empty if any is lost or yet to come."""
        if not all(lane.events and lane.next_line == self.newest_line for lane in self._lanes):
            return []
        wanted = web_line - max(lane.offset for lane in self._lanes)
        first_line = max(wanted, *(lane.events[0].first_line for lane in self._lanes))
        strips = []
        for camera, lane in enumerate(self._lanes):
            events = [part for event in lane.events if (part := from_line(event, first_line))]
            pictures = [event.pixels for event in events if isinstance(event, Strip)]
            if not pictures or len(pictures) < len(events):
                return []
            strips.append(Strip(camera, first_line, np.concatenate(pictures)))
        return strips

    def arrival(self, line: int) -> float:
        """When the first strip that holds this web line came."""
        times = (
            event.arrived
            for lane in self._lanes
            for event in lane.events
            if isinstance(event, Strip) and line < event.first_line + lane.offset + len(event.pixels)
        )
        return min(times, default=0.0)

    def render(self, first_line: int, canvas: U8) -> Canvas:
        """Fill `canvas`, which is as wide as the web."""
        stretch, lines = Canvas(canvas, [], []), len(canvas)
        for lane in self._lanes:
            lane.render(first_line, stretch)
        for low, high in self._uncovered:
            stretch.pixels[:, low:high] = 0
            stretch.missing.append(Box(low, first_line, high - low, lines))
            if low:
                stretch.gaps.append(Gap(stretch.missing[-1], GapCause.BETWEEN_CAMERAS))
        return stretch
