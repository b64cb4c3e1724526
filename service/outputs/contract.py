"""What an output is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from weftscan.service.ipc.control import KeeperLink, LiveState
from weftscan.service.outputs.alarms import Alarms


@dataclass(frozen=True)
class Feedback:
    """What an output knows of the machine that it talks to."""

    warnings: tuple[str, ...] = ()
    supervises_encoder: bool = False
    encoder_fault: str = ""


class Output(ABC):
    """Tells a machine or a program what the line is doing. `registry.OUTPUTS` lists those that can be opened."""

    section = ""  # of the settings file, which turns it on; with none it is always on

    def __init__(self, settings: Any, alarms: Alarms, link: KeeperLink, data: Path) -> None:
        """`link` takes commands, but only from the output's own threads: the keeper cannot answer itself."""
        self._alarms, self._link = alarms, link

    @abstractmethod
    def publish(self, state: LiveState) -> Feedback:
        """The keeper calls this ten times a second, and at once when a gap begins. It must not wait."""

    def alarm_raised(self) -> None:  # noqa: B027
        """The alarms have just changed, and the next `publish` may be a tenth of a second away. It must not wait."""

    def close(self) -> None:  # noqa: B027
        """Release what it holds."""
