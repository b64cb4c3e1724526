"""From what the user typed to a source of strips."""

from pathlib import Path

from drivers.camera import Scale, Source
from drivers.checked import refusing
from drivers.errors import InputError
from drivers.recording import Recording, is_recording
from simulators.spec import MM_PER_PX, PREFIX, RollSpec


def open_source(text: str, mm_per_px: float | None = None, mm_per_line: float | None = None) -> Source:
    """A recording, an image, a folder of images or a `sim:` roll. Only images take their scale from the caller."""
    if text.startswith(PREFIX):
        from simulators.roll import SimulatedRoll

        return SimulatedRoll(RollSpec.parse(text))
    with refusing(text):
        if is_recording(Path(text)):
            return Recording(Path(text))
    from drivers.images import ImageSource

    for name, pitch in (("--mm-per-px", mm_per_px), ("--mm-per-line", mm_per_line)):
        if pitch is not None and not 0.001 <= pitch <= 10:
            raise InputError(f"{name} {pitch:g}: must be from 0.001 to 10")
    across = mm_per_px or MM_PER_PX
    return ImageSource(Path(text), Scale(across, mm_per_line or across))


def replayed(
    source: str,
    speed_m_per_min: float | None,
    loops: int = 1,
    through: str | None = None,
    faults: Path | None = None,
    first_line: int = 0,
) -> Source:
    """A source as a line would deliver it. No speed means as fast as it is taken, and 0 loops for ever."""
    from simulators.replay import Looped, Paced

    return Paced(Looped(open_source(source), loops or None, first_line), speed_m_per_min)
