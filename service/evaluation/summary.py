"""The figures of one fabric, or of several together, as `evaluate --json` prints them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import gammaincinv

from weftscan.service.evaluation.entries import ranked
from weftscan.service.evaluation.evaluate import ALL_GOOD, RCCR, SETTINGS, Judged
from weftscan.service.evaluation.papers import PAPERS_DEFECTIVE_SHARE
from weftscan.service.evaluation.units import rates, tune

CONFIDENCE = 0.95

Fabrics = Sequence[Sequence[Judged]]


def summarise(fabrics: Fabrics) -> dict[str, Any]:
    """Thresholds for ranking and the papers' settings are chosen within each fabric."""
    images = [judged for fabric in fabrics for judged in fabric]
    outcomes = [judged.outcome for judged in images]
    return {
        "images": len(images),
        "defects": sum(outcome.marks > 0 for outcome in outcomes),
        "found": sum(outcome.found for outcome in outcomes),
        "ranked": sum(ranked([judged.outcome for judged in fabric]) for fabric in fabrics),
        "long": sum(outcome.long for outcome in outcomes),
        "whole": sum(outcome.whole for outcome in outcomes),
        "marks": sum(outcome.marks for outcome in outcomes),
        "marks_found": sum(outcome.marks_found for outcome in outcomes),
        "false_entries": sum(outcome.false for outcome in outcomes),
        "false_images": sum(outcome.false > 0 for outcome in outcomes),
        "unseen": sum(judged.unseen for judged in images),
        **_on_clean_cloth([judged for judged in images if not judged.outcome.marks]),
        "missed_in": [str(judged.image) for judged in images if judged.outcome.marks and not judged.outcome.found],
        "false_in": [str(judged.image) for judged in images if judged.outcome.false],
        "unseen_in": [str(judged.image) for judged in images if judged.unseen],
        "units": sum(int(judged.tallies[ALL_GOOD].sum()) for judged in images),
        "methods": {method: _method(method, fabrics) for method in images[0].tallies},
    }


def poisson_interval(count: int) -> tuple[float, float]:
    """Garwood's exact limits for the mean of a count."""
    tail = (1 - CONFIDENCE) / 2
    return float(gammaincinv(count, tail)) if count else 0.0, float(gammaincinv(count + 1, 1 - tail))


def _on_clean_cloth(clean: list[Judged]) -> dict[str, Any]:
    false, length_m = sum(judged.outcome.false for judged in clean), sum(judged.inspected_m for judged in clean)
    area_m2 = sum(judged.inspected_m * judged.width_mm / 1000 for judged in clean)
    figures: dict[str, Any] = {
        "clean": len(clean),
        "false_on_clean": false,
        "clean_m": round(length_m, 4),
        "clean_width_mm": round(1000 * area_m2 / length_m, 1) if length_m else None,
    }
    for key, amount in (("false_per_100m", length_m), ("false_per_100m2", area_m2)):
        figures[key] = round(100 * false / amount, 2) if amount else None
        figures[f"{key}_interval"] = [round(100 * n / amount, 2) for n in poisson_interval(false)] if amount else None
    return figures


def _method(method: str, fabrics: Fabrics) -> dict[str, Any]:
    tallies = [[judged.tallies[method] for judged in fabric] for fabric in fabrics]
    tuned = [tune(own) for own in tallies]
    figures: dict[str, Any] = rates(np.sum([each.counts for each in tuned], axis=0))
    if method in SETTINGS and len(fabrics) == 1:
        figures |= SETTINGS[method][tuned[0].setting]
    if method == RCCR:
        figures["at_papers_mix"] = rates(np.sum([tune(own, PAPERS_DEFECTIVE_SHARE).counts for own in tallies], axis=0))
    return figures
