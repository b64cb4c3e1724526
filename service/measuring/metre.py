"""Sums the readings of a metre's tiles up."""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial import legendre

from weftscan.drivers.source import Scale
from weftscan.kernels.jit import F64
from weftscan.service.measuring.tone import bar_contrast
from weftscan.service.model import Band, Metre, Reading

LEAST_GRADED_M = 0.5  # less than this may be one part of a print
LAMP_SLACK = 0.04  # by which allowing for the lamp may make the shade worse, before the background is doubted
THIRDS = np.array([1, 3, 5]) / 6
LEAST_PATCHES = 3  # for a density; and they must be half of those that were tried
LEAST_SLOPES = 10
LEAST_SPAN = 0.6  # of the width, that the slopes must cover
MOST_SCATTER = 0.03  # of the slopes about their fit
CURVE_DEGREE = 3  # of the slope across the width, which allows for a double bow
TUKEY = 7.0  # median residuals, at which a slope no longer counts

Sample = tuple[Band, Reading]


def summed_up(start_m: float, length_m: float, samples: Sequence[Sample], scale: Scale) -> Metre:
    readings = [reading for _, reading in samples]
    in_view = [(reading.width_px, band.lines) for band, reading in samples if reading.width_px]
    width_px = sum(px * lines for px, lines in in_view) / sum(lines for _, lines in in_view) if in_view else np.nan
    toned = [(band, reading) for band, reading in samples if reading.greys and all(reading.greys)]
    shade, lamp = _shade(toned) if toned else (None, None)
    toned_m = sum(band.lines for band, _ in toned) * scale.mm_per_line / 1000
    place, slopes, picks, ends = np.concatenate([reading.patches for reading in readings]).T.astype(float)
    skew, bow = 100 * _lie(place, slopes * scale.mm_per_line / scale.mm_per_px)
    return Metre(
        start_m=start_m,
        length_m=length_m,
        width_mm=_rounded(width_px * scale.mm_per_px, 1),
        shade=shade,
        lamp=lamp,
        shade_graded=toned_m >= LEAST_GRADED_M and all(reading.calibrated for _, reading in toned),
        barre_percent=_barre_percent(readings),
        skew_percent=_rounded(skew, 2),
        bow_percent=_rounded(bow, 2),
        picks_per_cm=_rounded(10 * _usual(picks) / scale.mm_per_line, 2),
        ends_per_cm=_rounded(10 * _usual(ends) / scale.mm_per_px, 2),
    )


def _rounded(value: float, digits: int) -> float | None:
    return round(float(value), digits) + 0.0 if np.isfinite(value) else None


def _shade(samples: Sequence[Sample]) -> tuple[tuple[float, float, float], float | None]:
    """With the lamp, if the background tells it. One that has changed while the cloth has not tells nothing."""
    lines = np.array([band.lines for band, _ in samples], float)
    greys = np.array([reading.greys for _, reading in samples], float)
    lamps = np.array([reading.lamps for _, reading in samples], float)
    lamps = np.where(np.isnan(lamps), lamps[:, ::-1], lamps)  # one side stands for both
    shade, lamp = np.average(greys, axis=0, weights=lines), None
    if 2 * (known := (lamps > 0).all(axis=1)).sum() > len(known):
        lights = lamps[known, :1] * (1 - THIRDS) + lamps[known, 1:] * THIRDS
        freed = np.average(greys[known] / lights, axis=0, weights=lines[known])
        if (_faults(freed) <= _faults(shade) + LAMP_SLACK).all():
            shade, lamp = freed, _rounded(lights.mean(), 3)
    left, middle, right = shade.round(3).tolist()
    return (left, middle, right), lamp


def _faults(shade: F64) -> F64:
    return np.array([abs(shade.mean() - 1), np.ptp(shade) / shade.mean()])


def _barre_percent(readings: Sequence[Reading]) -> float | None:
    """Barré and the cloth's own unevenness are unrelated, so their squares add."""
    rows = [reading.bar_rows for reading in readings if reading.bar_rows is not None]
    if not rows or (contrast := bar_contrast(rows)) is None:
        return None
    return _rounded(100 * np.sqrt(max(contrast**2 - readings[-1].own_bars ** 2, 0)), 1)


def _usual(values: F64) -> float:
    """The mean of the middle half."""
    known = np.sort(values[np.isfinite(values)])
    if len(known) < max(LEAST_PATCHES, len(values) / 2):
        return np.nan
    return float(known[len(known) // 4 : len(known) - len(known) // 4].mean())


def _lie(place: F64, slopes: F64) -> F64:
    """Skew and bow, as shares of the width, by integrating a robust fit of the picks' slope from edge to edge."""
    known = np.isfinite(slopes) & np.isfinite(place)
    if known.sum() < max(LEAST_SLOPES, len(slopes) / 2) or np.ptp(place[known]) < LEAST_SPAN:
        return np.full(2, np.nan)
    terms, slopes = legendre.legvander(2 * place[known] - 1, CURVE_DEGREE), slopes[known]
    weights = np.ones(len(slopes))
    for _ in range(5):
        curve = np.linalg.lstsq(terms * weights[:, None], slopes * weights)[0]
        residuals = np.abs(slopes - terms @ curve)
        scatter = np.sort(residuals)[len(residuals) // 2] + 1e-4
        weights = np.maximum(1 - (residuals / (TUKEY * scatter)) ** 2, 0)
    left, middle, right = legendre.legval(np.array([-1, 0, 1]), legendre.legint(curve)) / 2
    return np.array([right - left, middle - (left + right) / 2]) if scatter <= MOST_SCATTER else np.full(2, np.nan)
