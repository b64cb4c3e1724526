"""The steps of commissioning. Each takes a picture from every camera and returns a better calibration."""

from dataclasses import dataclass, replace

import numpy as np

from weftscan.drivers.source import Calibration, Scale
from weftscan.errors import InputError
from weftscan.kernels.jit import F64, U8
from weftscan.kernels.shading import measure_cells
from weftscan.service.acquisition.background import BLACK, ROUGHEST, measure_surface
from weftscan.service.commissioning.target import find_sheets

MOST_DARK = 30  # grey levels
LEAST_BRIGHT = 80
SATURATED = 254
MOST_GAIN = 4.0  # beyond this a column is mostly noise
MOST_BRIGHT_TEXTURE = 0.06  # a bright field that varies more along the web is cloth, not a plain surface
MOST_SCALE_SPREAD = 0.01
MOST_LENGTH_CHANGE = 0.1
DIM_GREY, MOST_SATURATED_SHARE, LEAST_FOCUS_SHARE = 40, 0.25, 0.6


def with_dark(calibration: Calibration, pictures: list[U8]) -> Calibration:
    cameras = []
    for number, (camera, picture) in enumerate(zip(calibration.cameras, pictures, strict=True)):
        dark = picture.mean(axis=0).astype(np.float32)
        if np.median(dark) > MOST_DARK:
            raise InputError(f"camera {number} reads {np.median(dark):.0f}, which is not dark: cap its lens")
        cameras.append(replace(camera, dark=dark))
    return replace(calibration, cameras=tuple(cameras))


def with_bright(calibration: Calibration, pictures: list[U8]) -> Calibration:
    """Gains that bring every column of every camera to the level of the best-lit ones."""
    responses = []
    for number, (camera, picture) in enumerate(zip(calibration.cameras, pictures, strict=True)):
        if camera.dark is None:
            raise InputError("the dark field comes first: run `weftscan calibrate dark`")
        level = float(picture.mean())
        if (picture >= SATURATED).mean() > 0.01:
            raise InputError(f"camera {number} is saturated: use a greyer surface")
        if level < LEAST_BRIGHT:
            raise InputError(f"camera {number} reads only {level:.0f}: uncap it, light the lamp, use a whiter surface")
        if np.median(picture.std(axis=0)) > MOST_BRIGHT_TEXTURE * level:
            raise InputError(f"camera {number} sees texture: a bright field needs a plain surface, never cloth")
        responses.append(picture.mean(axis=0) - camera.dark)
    best = float(np.percentile(np.concatenate(responses), 99))
    cameras = []
    for number, (camera, response) in enumerate(zip(calibration.cameras, responses, strict=True)):
        if response.min() * MOST_GAIN < best:
            share = max(response.min() / best, 0)
            raise InputError(f"camera {number}, column {response.argmin()} gets {share:.0%} of the best light")
        cameras.append(replace(camera, gain=(best / response).astype(np.float32)))
    return replace(calibration, cameras=tuple(cameras))


def with_target(calibration: Calibration, pictures: list[U8], printed_scale: float = 1.0) -> Calibration:
    """Overlaps, offsets and scale. `printed_scale` is the sheets' real size over their intended one."""
    seen = [find_sheets(picture) for picture in pictures]
    pitches = []
    for number, sheets in enumerate(seen):
        if not sheets:
            raise InputError(f"camera {number} saw no flat target sheet: check focus, light and `mirrored`")
        # One pixel across and one line along, as lengths on the sheet.
        pitches.append(np.mean([np.linalg.norm(np.linalg.inv(m[:2]), axis=1) for m in sheets.values()], axis=0))
    across = np.array(pitches)[:, 0]
    if np.ptp(across) > MOST_SCALE_SPREAD * across.mean():
        listed = ", ".join(f"{pitch:.4f}" for pitch in across)
        raise InputError(f"the cameras see {listed} mm a pixel: set their heights to agree within 1%")
    places = [np.zeros(2)]
    for number, camera in enumerate(calibration.cameras[:-1]):
        shared = seen[number].keys() & seen[number + 1].keys()
        steps = [_step(seen[number][sheet], seen[number + 1][sheet], camera.width_px) for sheet in shared]
        if not steps or steps[0][0] <= 0:
            raise InputError(
                f"no sheet runs from camera {number} on into camera {number + 1}: are the cameras in order?"
            )
        places.append(places[-1] + np.round(np.mean(steps, axis=0)))
    earliest = min(line for _, line in places)
    cameras = tuple(
        replace(camera, x_px=int(x), offset_lines=int(line - earliest))
        for camera, (x, line) in zip(calibration.cameras, places, strict=True)
    )
    return Calibration(Scale(*(printed_scale * np.mean(pitches, axis=0)).tolist()), cameras, calibration.background)


def _step(left: F64, right: F64, width_px: int) -> F64:
    """The right camera's origin in the left one's columns and lines, taken at the left one's last pixel."""
    line = (np.array([140, 90, 1]) @ left)[1]  # the sheet's middle, where both fits are at their best
    meeting = np.array([width_px, line])
    on_sheet = (meeting - left[2]) @ np.linalg.inv(left[:2])
    return np.asarray(meeting - (on_sheet @ right[:2] + right[2]))


def with_background(calibration: Calibration, pictures: list[U8]) -> Calibration:
    """What shows through a hole, for styles that were taught with none of it in view."""
    if not calibration.calibrated:
        raise InputError("the flat field comes first: run `weftscan calibrate dark` and `bright`")
    # Judged before shading, since a gain below 1 would hide it.
    if any(np.median(picture) >= SATURATED for picture in pictures):
        raise InputError("the background saturates the cameras, as glare would")
    shaded = [
        np.clip(
            (picture - (0 if camera.dark is None else camera.dark)) * (1 if camera.gain is None else camera.gain),
            0,
            255,
        )
        for camera, picture in zip(calibration.cameras, pictures, strict=True)
    ]
    surface = measure_surface(*measure_cells(np.hstack(shaded).astype(np.uint8)))
    if surface.detail > ROUGHEST:
        raise InputError("the cameras see texture: take the cloth away")
    if not BLACK <= surface.grey < SATURATED:
        raise InputError(
            f"the background reads {surface.grey:.0f}, as {'darkness' if surface.grey < BLACK else 'glare'} would"
        )
    return replace(calibration, background=surface)


def with_length(calibration: Calibration, measured_m: float, reported_m: float) -> Calibration:
    if not (reported_m > 0 and abs(measured_m / reported_m - 1) <= MOST_LENGTH_CHANGE):
        raise InputError(f"{measured_m:g} m against {reported_m:g} m is over 10% out: check both, and the encoder")
    scale = calibration.scale
    return replace(calibration, scale=replace(scale, mm_per_line=scale.mm_per_line * measured_m / reported_m))


@dataclass(frozen=True)
class Checkup:
    grey: float
    saturated_share: float
    focus: tuple[float, ...]  # left, middle and right: mean step between neighbouring pixels, in % of the grey
    advice: tuple[str, ...]


def check_up(pictures: list[U8]) -> list[Checkup]:
    """Light and focus on whatever lies under the cameras. Focus has no absolute scale, so cameras are compared."""
    focuses = [
        tuple(
            float(100 * np.abs(np.diff(third.astype(np.int16))).mean() / max(third.mean(), 1))
            for third in np.array_split(picture, 3, axis=1)
        )
        for picture in pictures
    ]
    lit = [max(focus) for picture, focus in zip(pictures, focuses, strict=True) if picture.mean() >= DIM_GREY]
    checkups = []
    for picture, focus in zip(pictures, focuses, strict=True):
        grey, saturated = float(picture.mean()), float((picture >= SATURATED).mean())
        faults = {
            "too dark": grey < DIM_GREY,
            "saturated": saturated > MOST_SATURATED_SHARE,
            "less sharp than the others": max(focus) < LEAST_FOCUS_SHARE * max(lit, default=0),
        }
        checkups.append(Checkup(grey, saturated, focus, tuple(fault for fault, found in faults.items() if found)))
    return checkups
