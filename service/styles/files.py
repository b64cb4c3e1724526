"""A style as bytes, and the styles in a data folder."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from weftscan.drivers.source import Scale
from weftscan.errors import InputError
from weftscan.service.model import Look
from weftscan.service.styles.quiet_marks import QuietMarks
from weftscan.service.styles.style import State, Style, Tail
from weftscan.service.versions import VersionedFolder, pack, unpacking

FORMAT = 2  # raise it when a change to a detector makes taught numbers wrong


def style_to_bytes(style: Style) -> bytes:
    facts: dict[str, Any] = asdict(style) | {"format": FORMAT}
    arrays = {f"{name}/{key}": array for name, state in style.states.items() for key, array in state.items()}
    del facts["quiet_marks"]
    arrays |= style.quiet_marks.arrays() if style.quiet_marks else {}
    sample = facts.pop("sample")
    return pack(facts | {"states": list(style.states)}, arrays | {"sample": sample})


def style_from_bytes(content: bytes, origin: object = "style") -> Style:
    with unpacking(content, origin, "style") as (facts, arrays):
        if (version := facts.pop("format")) > FORMAT:
            raise InputError(f"{origin}: it was saved by a newer weftscan")
        parts = {
            "states": _states_of_format_1(facts, arrays) if version == 1 else _states(facts["states"], arrays),
            "scale": Scale(**facts["scale"]),
            "look": msgspec.convert(facts["look"], Look),
            "tails": {name: Tail(**tail) for name, tail in facts["tails"].items()},
            "sample": arrays["sample"],
            "quiet_marks": QuietMarks.among(arrays),
        }
        return Style(**facts | parts)


def _states(names: tuple[str, ...], arrays: Mapping[str, Any]) -> dict[str, State]:
    return {
        name: {key.removeprefix(f"{name}/"): arrays[key] for key in arrays if key.startswith(f"{name}/")}
        for name in names
    }


def _states_of_format_1(facts: dict[str, Any], arrays: Mapping[str, Any]) -> dict[str, State]:
    """Also turns `facts` into those of the present format."""
    del facts["detector_version"]
    texture = facts.pop("texture")
    facts |= {"repeat_px": texture["repeat_px"], "slants": (texture["slant"],) * 2}
    states: dict[str, State] = defaultdict(dict)
    states["contrast"]["pitch_px"], states["rccr"]["unit_px"] = (
        np.array(texture["pitch_px"]),
        np.array(texture["unit_px"]),
    )
    for channel in set(arrays) - {"facts", "sample"}:
        states[channel.split()[0]][channel] = arrays[channel]
    return dict(states)


class Styles(VersionedFolder[Style]):
    kind, command = "style", "teach"

    def save(self, style: Style) -> Style:
        """Store it as the next version, and return it with that number."""
        saved = replace(style, version=self.newest(style.name) + 1)
        self._write(saved.name, saved.version, style_to_bytes(saved))
        return saved

    def save_taught(self, style: Style) -> Style:
        """Save a style that was just taught. It keeps the least size and the classifier of the version before."""
        if self.newest(style.name):
            before = self.load(style.name)
            style = replace(
                style, classifier=style.classifier or before.classifier, least_mm=style.least_mm or before.least_mm
            )
            if before.scale.matches(style.scale):  # at another scale, marks look different
                style = replace(style, quiet_marks=before.quiet_marks)
        return self.save(style)

    def _read(self, content: bytes, path: Path) -> Style:
        return style_from_bytes(content, path)
