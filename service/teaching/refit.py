"""Fits today's detectors to a style of an older format, from the sample of cloth that it kept."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import msgspec

from weftscan.drivers.source import Scale
from weftscan.kernels.jit import U8
from weftscan.service.model import Look
from weftscan.service.styles.style import Style
from weftscan.service.teaching.fit_detectors import as_area
from weftscan.service.teaching.teach import fit_style

SETTINGS = ("version", "sensitivity", "least_mm", "classifier")


def refit(facts: Mapping[str, Any], sample: U8) -> Style:
    look, cloth = msgspec.convert(facts["look"], Look), [as_area(block) for block in sample]
    lesson = fit_style(facts["name"], Scale(**facts["scale"]), look, cloth, [], facts["false_per_100m"])
    return replace(lesson.style, sample=sample, **{name: facts[name] for name in SETTINGS})
