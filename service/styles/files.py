"""A style as bytes."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from weftscan.drivers.source import Scale
from weftscan.errors import InputError
from weftscan.service.model import Look, Yarns
from weftscan.service.styles.quiet_marks import QuietMarks
from weftscan.service.styles.style import State, Style, Tail
from weftscan.service.versions import pack, unpacking

FORMAT = 2  # raise it when a change to a detector makes taught numbers wrong


def style_to_bytes(style: Style) -> bytes:
    facts: dict[str, Any] = asdict(style) | {"format": FORMAT}
    arrays = {f"{name}/{key}": array for name, state in style.states.items() for key, array in state.items()}
    del facts["quiet_marks"]
    arrays |= style.quiet_marks.arrays() if style.quiet_marks else {}
    arrays |= {"tones": facts["look"]["pattern"].pop("tones")} if style.look.pattern else {}
    sample = facts.pop("sample")
    return pack(facts | {"states": list(style.states)}, arrays | {"sample": sample})


def style_from_bytes(content: bytes, origin: object = "style") -> Style:
    with unpacking(content, origin, "style") as (facts, arrays):
        return _style(facts, arrays, origin)


def style_to_list(path: Path) -> Style:
    """With its pictures and its detectors' states left unread, so it can be shown but cannot inspect or be saved."""
    with unpacking(path, path, "style") as (facts, arrays):
        unread = dict.fromkeys(("sample", "tones"), np.empty(0, np.uint8))
        return _style(facts | {"states": ()}, ChainMap[str, Any](unread, arrays), path)  # type: ignore[arg-type]


def _style(facts: dict[str, Any], arrays: Mapping[str, Any], origin: object) -> Style:
    if facts.pop("format") != FORMAT:
        raise InputError(f"{origin}: it was saved by a newer weftscan")
    parts = {
        "states": _states(facts["states"], arrays),
        "scale": Scale(**facts["scale"]),
        "yarns": msgspec.convert(facts.get("yarns"), Yarns | None),
        "look": msgspec.convert(with_tones(facts, arrays)["look"], Look),
        "tails": {name: Tail(**tail) for name, tail in facts["tails"].items()},
        "sample": arrays["sample"],
        "quiet_marks": QuietMarks.among(arrays),
    }
    return Style(**facts | parts)


def with_tones(facts: dict[str, Any], arrays: Mapping[str, Any]) -> dict[str, Any]:
    """A pattern's picture is stored among the arrays, and is put back in its place."""
    if pattern := facts["look"].get("pattern"):
        pattern["tones"] = arrays["tones"]
    return facts


def _states(names: tuple[str, ...], arrays: Mapping[str, Any]) -> dict[str, State]:
    return {
        name: {key.removeprefix(f"{name}/"): arrays[key] for key in arrays if key.startswith(f"{name}/")}
        for name in names
    }
